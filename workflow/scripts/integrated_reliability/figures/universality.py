"""Brain similarity against universality, as the paper's authors plot them for each model PC."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from integrated_reliability.figures import marks
from integrated_reliability.figures.frame import Drawing, Plot, Target
from integrated_reliability.figures.names import counted
from integrated_reliability.figures.selection import CASE, VIEW, groups, joined
from integrated_reliability.figures.similarity import draw_points, total
from integrated_reliability.figures.style import GREY, INK, RED

# For NSD and the zoo's seeds: read off Figure 2 in github.com/zche377/universal_dimensions at
# commit e15c027, to about 0.02.
PUBLISHED = {0.2: 0.03, 0.4: 0.06, 0.6: 0.10, 0.8: 0.21, 0.9: 0.35, 0.97: 0.53}
_PC = [*CASE, *VIEW, "layer", "dimension"]
NEEDED = [*_PC, "universality", "r_xy_averaged", "synthetic"]
_AXES = ["universality", "brain_similarity"]
# A mean is over the PCs whose universality is this near to a published one. The last are closer.
_REACH = (0.05, 0.05, 0.05, 0.05, 0.04, 0.03)


def _panel_numbers(pcs: pd.DataFrame, points: int) -> pd.DataFrame:
    means = []
    for (level, published), reach in zip(PUBLISHED.items(), _REACH, strict=True):
        near = pcs.loc[(pcs["universality"] - level).abs() <= reach, _AXES]
        means += [
            {"mark": "mean", "count": len(near), **near.mean()},
            {"mark": "published", "universality": level, "brain_similarity": published},
        ]
    sample = pcs.sample(min(points, len(pcs)), random_state=0)
    return pd.concat(
        [sample.assign(mark="dimension", count=len(pcs) / len(sample)), pd.DataFrame(means)]
    ).assign(**pcs[[*CASE, *VIEW, "synthetic"]].iloc[0])


def _draw(drawing: Drawing, rows: pd.DataFrame, axes: Axes) -> None:
    pcs, means, published = (
        rows[rows["mark"] == mark].dropna(subset=_AXES)
        for mark in ("dimension", "mean", "published")
    )
    draw_points(axes, pcs, GREY, *_AXES)
    (drawing.legend["Mean of this run"],) = axes.plot(
        *means[_AXES].to_numpy().T, "o-", color=INK, ms=2.5
    )
    (drawing.legend["Published: trained seeds in NSD"],) = axes.plot(
        *published[_AXES].to_numpy().T, "D", color=RED, mfc="none"
    )
    axes.set(xlim=marks.limits(rows[_AXES[0]]), ylim=marks.limits(rows[_AXES[1]], top=0.8))
    marks.label(axes, "Universality", "Brain similarity")
    marks.remark(axes, f"{counted(total(rows, 'dimension'), 'PC')} of all layers")


def plot_universality(reliability: pd.DataFrame, figure: Target = None, **options: Any) -> Plot:
    """Plot each model PC's brain similarity against its universality, with the authors' values."""
    drawing = Drawing(figure, options)
    table = drawing.read(reliability, "reliability", NEEDED)
    own = table.query("basis == 'model_pc' and replicates == 'trials'")
    pcs = (
        drawing.at_one_time(own, "r_xy_averaged")
        .groupby(_PC, sort=False, as_index=False)
        .agg(
            universality=("universality", "mean"),
            brain_similarity=("r_xy_averaged", "mean"),
            synthetic=("synthetic", "any"),
        )
    )
    pcs = drawing.leading(pcs.dropna(subset=_AXES), CASE, _AXES[0])
    numbers = joined(
        (_panel_numbers(rows, drawing.style.points) for rows in groups(pcs, CASE)), pcs
    )
    words = (
        "A point is one principal component of one layer, averaged over subjects. Universality is "
        "how well other seeds predict it. Brain similarity is how well its decoding from "
        "trial-averaged responses agrees with those predictions. The line joins the means of the "
        "PCs near each published universality. The published values were read off Figure 2 of "
        "Chen and Bonner's universal_dimensions repository, to about 0.02. They are for the zoo's "
        "trained seeds in the real NSD, so no other run need match them."
    )
    empty = "Universality is unknown: it takes the model_pc basis and several seeds."
    return drawing.grid(numbers, CASE, _draw, [words], empty)
