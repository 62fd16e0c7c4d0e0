"""The two or three sentences that the findings open on, and that a run ends with."""

import math
from collections.abc import Collection, Sequence

import pandas as pd

from integrated_reliability.figures.bases import primary, primary_ranking, traits, view_name
from integrated_reliability.figures.names import region_name, when
from integrated_reliability.figures.selection import VIEW, groups, over_subjects, with_one_asymptote
from integrated_reliability.report import wording
from integrated_reliability.report.wording import SCORE_NAMES, Row, interval, listed, number
from integrated_reliability.stats.inference.verdicts import (
    RELIABILITY_LIMITED,
    UNDETERMINED,
    Reason,
)
from integrated_reliability.tables.ranking import ALL_DATASETS, TIED, WINNER

# A sentence on what models add names this many of them, for this many regions.
_NAMED = 3
_UNTESTED = (
    "Only the models' PCs were decoded from the brain, which tests no model. For a winner and a "
    "verdict, add channel to the bases."
)


def _standing(ranking: pd.DataFrame, baselines: Collection[str]) -> str:
    """Say which model of one ranking scores highest, and whether that makes it the winner."""
    first = ranking.iloc[0]
    by, basis, name = first["ranked_by"], traits(first["basis"]), first["population"]
    measure = SCORE_NAMES[by].replace("score", when(not basis.fits, f"{basis.heading} ") + "score")
    score = f"a {measure} of {number(first[by])}"
    name = f"the baseline {name}" if name in baselines else f"model {name}"
    if first["standing"] == WINNER:
        return f"{name} wins, with {score}."
    if first["standing"] == TIED:
        others = ranking.loc[ranking["standing"] == TIED, "population"].tolist()[1:]
        return f"{name} leads with {score}, but is tied with {listed(others)}."
    return f"{name} has {score}."


def _outcome(row: Row) -> str:
    if row["verdict"] == RELIABILITY_LIMITED:
        return "is as good as these data can show"
    if row["verdict"] == UNDETERMINED:
        wide = row["reason_code"] == Reason.EXTRAPOLATED
        return "is too wide for a verdict" if wide else "gets no verdict from these data"
    return "falls short of the brain" if traits(row["basis"]).fits else "differs from the brain"


def _verdicts(rows: Sequence[Row], margin: float, ranked_by: str, *, is_first: bool) -> list[str]:
    """Say how one model's best layer fares, given its findings in each region."""
    first = rows[0]
    if all(row["reason_code"] == Reason.NO_REPEATS for row in rows):
        return ["Without repeats the brain's noise is unknown, so there is no verdict."]
    what = "It" if is_first else f"The highest model, {first['population']},"
    if len(rows) > 1:
        regions: dict[str, list[str]] = {}
        for row in rows:
            regions.setdefault(_outcome(row), []).append(row["region"])
        parts = [f"{outcome} in {listed(names)}" for outcome, names in regions.items()]
        return [f"{what} {', and '.join(parts)}."]
    if not first["is_baseline"]:
        whose = "Its" if is_first else f"Model {first['population']}'s"
        what = f"{whose} best layer, {first['layer']},"
    if first["reason_code"] == Reason.EXTRAPOLATED:
        score = interval(first, "asymptote", margin)
        text = f"{what} {_outcome(first)}: its asymptote of {score} is partly extrapolated."
        return [text, wording.settling(first)]
    agreeing = wording.agreement(first)
    text = f"{what} {_outcome(first)}{when(bool(agreeing), f' ({agreeing})')}."
    # The ranking has given that score, less the luck of choosing a layer.
    if wording.tested_score(first) == ranked_by:
        return [text, wording.reason(first)]
    return [text, wording.tested(first, margin) or wording.reason(first)]


def highest_model(names: Sequence[str], baselines: Collection[str]) -> str:
    """Give the first of these names that is no baseline's, if there is one."""
    return min(names, key=lambda name: name in baselines)


def _joined(table: pd.DataFrame, *sentences: str) -> str:
    text = " ".join(filter(None, sentences))
    return when(table["synthetic"], "Synthetic data: ") + text[0].upper() + text[1:]


def summary(findings: pd.DataFrame, ranking: pd.DataFrame, margin: float) -> str:
    """Say which model scores highest in the primary comparison, and what its verdict is."""
    view, models = primary(with_one_asymptote(findings)), primary_ranking(ranking, findings)
    if not traits(view["basis"].iloc[0]).tests_model:
        return _joined(findings, _UNTESTED)
    if models.empty:
        unfair = "the models share no scores that can be compared"
        reason = unfair if view["r_xy"].notna().any() else view["reason"].iloc[0]
        return _joined(findings, f"There is no ranking: {reason}.")
    names, baselines = list(models["population"]), set(view["population"][view["is_baseline"]])
    name = highest_model(names, baselines)
    # A region without any score has no part in the ranking.
    rows = view[(view["population"] == name) & view["r_xy"].notna()].to_dict("records")
    region, window, time = (rows[0][key] for key in ("region", "window", "time"))
    opening = [
        f"over {len(rows)} regions"
        if len(rows) > 1
        else when(region != "all", f"in {region_name(region)}"),
        when(isinstance(window, str) and bool(window), f"from {window}"),
        when(pd.notna(time), f"at {time:g} ms"),
        _standing(models, baselines),
    ]
    verdicts = _verdicts(rows, margin, models["ranked_by"].iloc[0], is_first=name == names[0])
    return _joined(findings, ", ".join(filter(None, opening)), *verdicts)


def summary_across(ranking: pd.DataFrame, baselines: Collection[str] = ()) -> str:
    """Say which model scores highest in the mean over datasets."""
    overall = primary(ranking[ranking["dataset"] == ALL_DATASETS])
    if overall.empty:
        return _joined(ranking, "The datasets share no basis in which the models can be ranked.")
    if not traits(overall["basis"].iloc[0]).tests_model:
        return _joined(ranking, _UNTESTED)
    return _joined(ranking, f"Across datasets, {_standing(overall, baselines)}")


def _at_most(high: float) -> str:
    return f"at most {number(max(math.ceil(100 * high), 1) / 100)}"


def _amount(row: Row) -> str:
    return interval(row, "added", 0) if row["added_low"] > 0 else _at_most(row["added_high"])


def _addition(rows: pd.DataFrame) -> str:
    """Say what one region's best model adds to the others, and they to it."""
    to_best = rows[rows["beyond_is_best"]].sort_values("added", ascending=False)
    if to_best.empty:
        return ""
    best, region = to_best["beyond"].iloc[0], to_best["region"].iloc[0]
    own = rows[rows["population"] == best].sort_values(["beyond_is_baseline", "added"])
    gives = [f"{_amount(row)} to {row['beyond']}" for row in own.tail(_NAMED).to_dict("records")]
    where = when(region != "all", f" in {region_name(region)}")
    basis, replicates = to_best[VIEW].iloc[0]
    where += when(not traits(basis).fits, f" ({view_name(basis, replicates)})")
    text = when(
        bool(gives), f"As a share of the reliable variance{where}, {best} adds {listed(gives)}. "
    )
    credible = to_best[to_best["added_low"] > 0].head(_NAMED).to_dict("records")
    if not credible:
        most = _at_most(to_best["added_high"].max())
        return f"{text}No other model is shown to add to {best}: each adds {most}."
    takes = listed([f"{row['population']} adds {_amount(row)}" for row in credible])
    single = credible[0]["n_models_beyond"] == 1 and not credible[0]["beyond_is_baseline"]
    caveat = f" Another seed of {best}, which is a single network, would add something too."
    return f"{text}To {best}, {takes}.{when(single, caveat)}"


def additions(added: pd.DataFrame) -> list[str]:
    """Say for the first regions what the best model adds, in the first basis that can tell."""
    known = added[added["added"].notna()].astype({"beyond_is_best": bool})
    rows = over_subjects(known.merge(known[VIEW].head(1)))
    return list(filter(None, map(_addition, groups(rows, ["region"])[:_NAMED])))
