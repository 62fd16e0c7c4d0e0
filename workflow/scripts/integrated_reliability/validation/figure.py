"""The figure of the evidence."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_BASES = ["channel", "brain_pc"]


def _strips(ax: Axes, rows: pd.DataFrame, hue: str, limits: list[float], title: str) -> None:
    """Draw a point for each case, with the target as dashed lines."""
    rows = rows.assign(position=rows.groupby("measure").cumcount())
    names = list(dict.fromkeys(rows["measure"]))
    spread = 0.7 * (rows["position"] / rows["position"].max() - 0.5)
    sns.scatterplot(
        rows.assign(x=rows["measure"].map(names.index) + spread),
        x="x",
        y="value",
        hue=hue,
        style=hue,
        s=14,
        linewidth=0,
        ax=ax,
    )
    for limit in limits:
        ax.axhline(limit, color="0.4", linestyle="--", linewidth=0.7)
    ax.set_xticks(
        range(len(names)), [name.replace("integrated_reliability", "ceiling") for name in names]
    )
    ax.set(xlabel=None, title=title)
    ax.legend(
        frameon=False, fontsize="small", ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.14)
    )


def plot_evidence(evidence: pd.DataFrame, figure: Figure) -> None:
    """Draw coverage, bias, and false and found mismatches."""
    inside = evidence["met"].notna()
    evidence = evidence.assign(scope=inside.map({True: "with a target", False: "beyond the range"}))
    study = dict(list(evidence.groupby("study")))
    (coverage, bias), (false, found) = figure.subplots(2, 2)

    pooled = study["pooled_coverage"].query("measure == 'corrected'").assign(measure="pooled")
    folds = study["fold_coverage"].assign(measure="r_xy in\n5 folds")
    geometry = study["geometry_coverage"].query("measure != 'bias'").assign(measure="CKA,\nRSA")
    _strips(
        coverage,
        pd.concat([study["coverage"], pooled, folds, geometry]),
        "scope",
        [0.93, 0.97],
        "a  95% intervals",
    )
    coverage.set(ylabel="Coverage")

    rows = study["bias"].assign(r_xx=study["bias"]["case"].str.split().str[-1].astype(float))
    names = {"brain_corrected": "brain-only correction", "corrected": "integrated correction"}
    sns.lineplot(
        rows.replace({"measure": names}), x="r_xx", y="value", hue="measure", marker="o", ax=bias
    )
    bias.set(ylabel="Bias of the corrected score", title="b  True similarity 0.8")
    bias.legend(title=None, frameon=False, fontsize="small")

    rows = study["false_mismatches"]
    plain = rows["measure"].isin(_BASES)
    rows = rows.assign(
        reading=plain.map({True: "by the asymptote", False: "by the corrected score"}),
        measure=rows["measure"].str.partition(",")[0],
    )
    _strips(false, rows, "reading", [0.05], "c  A right model")
    rows = study["found_mismatches"]
    _strips(found, rows[rows["measure"].isin(_BASES)], "scope", [0.9], "d  True similarity 0.6")
    for ax in (false, found):
        ax.set(ylabel="Share called a mismatch", ylim=(-0.04, 1.04))
    sns.despine(figure)
