"""The one sentence that the findings open on, and that a run ends with."""

import math
from collections.abc import Sequence

import pandas as pd

from integrated_reliability.figures.selection import (
    DECODING,
    GEOMETRY,
    leading_ranking,
    leading_view,
    region_name,
)
from integrated_reliability.report import wording
from integrated_reliability.report.wording import SCORE_NAMES, Row, interval, listed, number
from integrated_reliability.stats.inference.verdicts import RELIABILITY_LIMITED, UNDETERMINED
from integrated_reliability.tables.ranking import ALL_DATASETS, ALONE, TIED, WINNER

_GIVEN = {
    "asymptote": "with unlimited images and seeds",
    "brain_asymptote": "with unlimited images",
    "corrected": "without brain noise or seed variation",
    "brain_corrected": "without brain noise",
}


def _standing(ranking: pd.DataFrame) -> str:
    """Say which model of one ranking scores highest, and whether that makes it the winner."""
    first = ranking.iloc[0]
    by, name = first["ranked_by"], first["population"]
    measure = f"{first['basis'].upper()} " if first["basis"] in GEOMETRY else ""
    score = f"a {SCORE_NAMES[by].replace('score', f'{measure}score')} of {number(first[by])}"
    if first["standing"] == ALONE:
        return f"model {name} has {score}"
    if first["standing"] == WINNER:
        lead = interval(first, f"{by}_difference", margin=0)
        return f"model {name} wins with {score}, which is {lead} above {first['compared_with']}"
    others = ranking.loc[ranking["standing"] == TIED, "population"].tolist()[1:]
    return f"no model wins: {name} leads with {score}, but cannot be told from {listed(others)}"


def _outcome(row: Row) -> str:
    if row["verdict"] == RELIABILITY_LIMITED:
        return "cannot be told from a right model"
    if row["verdict"] == UNDETERMINED:
        return "gets no verdict from these data"
    return "differs from the brain" if row["basis"] in GEOMETRY else "falls short of the brain"


def _verdicts(rows: Sequence[Row], margin: float) -> str:
    """Say how one model's best layer fares, given its findings in each region."""
    first = rows[0]
    if first["basis"] == DECODING:
        return "that is how well its PCs are decoded, which gives no verdict"
    if len(rows) > 1:
        regions: dict[str, list[str]] = {}
        for row in rows:
            regions.setdefault(_outcome(row), []).append(row["region"])
        parts = [f"{outcome} in {listed(names)}" for outcome, names in regions.items()]
        return f"its best layer for each region {', and '.join(parts)}"
    text = f"its best layer ({first['layer']}; {first['features']}) {_outcome(first)}"
    if agreeing := wording.agreement(first):
        text += f" ({agreeing})"
    name = wording.tested_score(first)
    if name is None:
        return f"{text}: {wording.short_reason(first)}"
    text += f": {_GIVEN[name]} it would score {interval(first, name, margin)} out of 1"
    looks_decided = first[f"{name}_high"] < margin or first[f"{name}_low"] > margin
    if looks_decided and first["verdict"] == UNDETERMINED:
        text += f", but {wording.short_reason(first)}"
    return text


def _marked(table: pd.DataFrame, sentence: str) -> str:
    return f"Synthetic data: {sentence}" if table["synthetic"].any() else sentence


def summary(findings: pd.DataFrame, ranking: pd.DataFrame, margin: float) -> str:
    """Say which model scores highest in the leading basis, and what its verdict is."""
    view = leading_view(findings)
    models = leading_ranking(ranking, findings)
    if models.empty:
        scored = not math.isnan(view["r_xy"].max())
        reason = (
            "the models share no scores that can be compared" if scored else view["reason"].iloc[0]
        )
        return _marked(findings, f"There is no ranking: {reason}.")
    first = models.iloc[0]
    rows = view[view["population"] == first["population"]].to_dict("records")
    place = (
        f"In {region_name(rows[0]['region'])}" if len(rows) == 1 else f"Over {len(rows)} regions"
    )
    verdicts = _verdicts(rows, margin)
    if first["standing"] == TIED:
        verdicts = verdicts.replace("its", f"{first['population']}'s", 1)
    return _marked(findings, f"{place}, {_standing(models)}; {verdicts}.")


def summary_across(ranking: pd.DataFrame) -> str:
    """Say which model scores highest in the mean over datasets."""
    overall = ranking[ranking["dataset"] == ALL_DATASETS]
    if overall.empty:
        return _marked(ranking, "The datasets share no basis in which the models can be ranked.")
    return _marked(ranking, f"Across datasets, {_standing(leading_view(overall))}.")
