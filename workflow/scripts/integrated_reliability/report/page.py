"""A dataset's findings, figures, tables and methods as one HTML page that needs no network."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from integrated_reliability.analysis.scored import ALL_RANKS, ALL_SUBJECTS
from integrated_reliability.figures.selection import (
    CASE,
    VIEW,
    by_layer,
    groups,
    leading_view,
    region_name,
    view_name,
)
from integrated_reliability.report import wording
from integrated_reliability.report.findings import findings_table
from integrated_reliability.report.methods import population_methods, recording_methods
from integrated_reliability.report.provenance import read_provenance
from integrated_reliability.report.summary import summary
from integrated_reliability.storage.atomic import FilePath, write_text
from integrated_reliability.storage.tables import read_table, write_table
from integrated_reliability.tables.groups import FEWEST_SUBJECTS
from integrated_reliability.tables.ranking import ALL_REGIONS, ALONE

_TEMPLATES = Path(__file__).with_name("templates")
_LARGEST_ATTACHED = 2_000_000
_MAX_ROWS = 300
Rows = list[dict[str, Any]]


def _embedded(path: FilePath, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(Path(path).read_bytes()).decode()}"


def _attachment(path: Path) -> dict[str, Any]:
    """Offer a small file for download, and only name a large one."""
    size = path.stat().st_size
    address = _embedded(path, "application/octet-stream") if size <= _LARGEST_ATTACHED else None
    return {"name": path.name, "path": path.as_posix(), "size": size, "address": address}


def _figure(png: Path) -> dict[str, Any]:
    return {
        "name": png.stem,
        "address": _embedded(png, "image/png"),
        "caption": png.with_suffix(".caption.html").read_text(encoding="utf-8"),
        "files": [_attachment(png.with_suffix(ending)) for ending in (".pdf", ".tsv")],
    }


def _records_by(table: pd.DataFrame, keys: list[str]) -> dict[tuple[str, ...], Rows]:
    found: dict[tuple[str, ...], Rows] = {}
    for row in table.to_dict("records"):
        found.setdefault(tuple(row[key] for key in keys), []).append(row)
    return found


def _cases(findings: pd.DataFrame, pooled: pd.DataFrame) -> Rows:
    """For each model and region: the leading basis, all bases, and each subject's own row."""
    regions = groups(findings, ["region"])
    cases = [rows for region in regions for rows in groups(region, CASE)]
    leads = pd.concat(map(leading_view, cases))
    own = pooled[(pooled["subject"] != ALL_SUBJECTS) & (pooled["ranks"] == ALL_RANKS)]
    subjects = _records_by(own.merge(leads[[*CASE, "layer", "basis"]]), CASE)
    return [
        {
            "lead": lead,
            "rows": rows.to_dict("records"),
            "subjects": subjects.get((lead["region"], lead["population"]), []),
        }
        for rows, lead in zip(cases, leads.to_dict("records"), strict=True)
    ]


def _rankings(ranking: pd.DataFrame, findings: pd.DataFrame) -> list[Rows]:
    """List the rankings, the leading one first. Each row gets the `findings` of its regions.

    A lone model has nothing to be ranked against, so its regions share one table.
    """
    of_model = _records_by(findings, ["population", *VIEW])
    alone = (ranking["standing"] == ALONE).all()
    if alone:
        ranking = ranking[ranking["region"] != ALL_REGIONS]
    tables = list(_records_by(ranking, VIEW if alone else [*VIEW, "region"]).values())
    for row in (row for rows in tables for row in rows):
        own = of_model[row["population"], row["basis"], row["replicates"]]
        row["findings"] = [one for one in own if row["region"] in (ALL_REGIONS, one["region"])]
    lead = leading_view(findings)[VIEW].iloc[0].tolist()
    return sorted(tables, key=lambda rows: [rows[0][key] for key in VIEW] != lead)


def write_findings(
    outputs: Mapping[str, str], tables: Mapping[str, str], figures: Sequence[str], provenance: str
) -> None:
    """Write the findings as a page, as a table and as one sentence.

    Args:
        outputs: the paths of the `page`, the `table` and the `sentence`.
        tables: the path of each result table, by its name.
        figures: PNG files, each with its PDF, numbers and caption beside it. The first is shown
            at the top.
        provenance: the path of provenance.json.
    """
    names = ("pooled", "gap", "plan", "ranking")
    pooled, gap, plan, ranking = (read_table(tables[name]) for name in names)
    findings, record = findings_table(pooled, gap, plan, ranking), read_provenance(provenance)
    margin, layers = record["settings"]["verdicts"]["margin"], by_layer(pooled)
    sentence = summary(findings, ranking, margin)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["grouped"] = "{:,}".format
    environment.globals |= {
        "say": wording,
        "view_name": view_name,
        "region_name": region_name,
        "population_methods": population_methods,
        "recording_methods": recording_methods,
        "margin": margin,
        "fewest_subjects": FEWEST_SUBJECTS,
    }
    text = environment.get_template("page.html").render(
        sentence=sentence,
        synthetic=list(pooled.loc[pooled["synthetic"], "population"].unique()),
        rankings=_rankings(ranking, findings),
        cases=_cases(findings, pooled),
        figures=[_figure(Path(png)) for png in figures],
        layers=layers.head(_MAX_ROWS).to_dict("records"),
        layer_count=len(layers),
        files=[_attachment(Path(path)) for path in [*tables.values(), provenance]],
        record=record,
        done=_done(pooled, ranking),
    )
    write_table(outputs["table"], findings)
    write_text(outputs["sentence"], sentence + "\n")
    write_text(outputs["page"], text)


def _done(pooled: pd.DataFrame, ranking: pd.DataFrame) -> dict[str, Any]:
    """Say which parts of the method these results really went through."""
    scored = pooled[pooled["r_xy"].notna()]
    return {
        "bases": set(scored["basis"]),
        "between_subjects": set(scored.loc[scored["replicates"] == "subjects", "basis"]),
        "group": (scored["subject"] == ALL_SUBJECTS).any(),
        **{
            name: scored[name].notna().any()
            for name in ("brain_corrected", "corrected", "brain_asymptote", "asymptote")
        },
        "new_subjects": scored["new_subjects_low"].notna().any(),
        "layer_choice": (ranking["n_layers"] > 1).any(),
        "comparisons": int(
            np.max(ranking["n_comparisons"][ranking["rank"] > 1].tolist(), initial=0)
        ),
        "drift": "drift" in scored and (scored["drift"] > 0).any(),
    }
