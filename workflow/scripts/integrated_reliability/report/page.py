"""A dataset's findings, figures, tables and methods as one HTML page that needs no network."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from integrated_reliability.analysis.scored import ALL_RANKS, ALL_SUBJECTS
from integrated_reliability.figures import names
from integrated_reliability.figures.bases import primary, traits, view_name
from integrated_reliability.figures.selection import (
    CASE,
    VIEW,
    by_layer,
    groups,
    over_time,
    with_one_asymptote,
)
from integrated_reliability.report import methods, wording
from integrated_reliability.report.findings import findings_table
from integrated_reliability.report.provenance import read_provenance
from integrated_reliability.report.summary import additions, highest_model, summary
from integrated_reliability.storage.atomic import FilePath, write_text
from integrated_reliability.storage.tables import read_table, write_table
from integrated_reliability.tables.ranking import ALL_REGIONS

_TEMPLATES = Path(__file__).with_name("templates")
_LARGEST_ATTACHED = 2_000_000
_MOST_ROWS, _MOST_SLICES = 300, 8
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


def _slices(paths: Sequence[str], population: str) -> Rows:
    """Show the first subjects' slices for one model. Each is stored as subject/population.png."""
    own = [path for path in map(Path, paths) if path.stem == population][:_MOST_SLICES]
    return [{"name": "slices", "address": _embedded(path, "image/png")} for path in own]


def _cases(findings: pd.DataFrame, pooled: pd.DataFrame) -> Rows:
    """For each model and region: the primary comparison, all bases, and each subject's own row."""
    cases = [rows for region in groups(findings, ["region"]) for rows in groups(region, CASE)]
    own = pooled[pooled["subject"] != ALL_SUBJECTS]
    return [
        {
            "lead": lead.iloc[0].to_dict(),
            "rows": rows.to_dict("records"),
            "subjects": own.merge(lead[[*CASE, "layer", "basis"]].head(1)).to_dict("records"),
        }
        for rows, lead in zip(cases, map(primary, cases), strict=True)
    ]


def _rankings(ranking: pd.DataFrame, findings: pd.DataFrame) -> list[Rows]:
    """List the rankings, the primary one first. Each row gets the `findings` of its regions.

    A lone model has nothing to be ranked against, so its regions share one table.
    """
    alone = ranking["population"].nunique() == 1
    if alone:
        ranking = ranking[ranking["region"] != ALL_REGIONS]
    tables = [rows.to_dict("records") for rows in groups(ranking, VIEW + ["region"] * (not alone))]
    of_model = {
        key: rows.to_dict("records") for key, rows in findings.groupby(["population", *VIEW])
    }
    for row in (row for rows in tables for row in rows):
        own = of_model[row["population"], row["basis"], row["replicates"]]
        row["findings"] = [one for one in own if row["region"] in (ALL_REGIONS, one["region"])]
    lead = primary(findings)[VIEW].iloc[0].tolist()
    return sorted(tables, key=lambda rows: [rows[0][key] for key in VIEW] != lead)


def _drawn(folder: Path, figures: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Read the figures that show anything, and remove the empty files that stand for the rest."""
    for file in (file for name in figures for file in folder.glob(f"{name}.*")):
        if not file.stat().st_size:
            file.unlink()
    return {name: _figure(png) for name in figures if (png := folder / f"{name}.png").exists()}


def write_findings(
    outputs: Mapping[str, str],
    files: Mapping[str, Any],
    tables: Sequence[str],
    figures: Sequence[str],
) -> None:
    """Write the findings as a page, as a table and as a few sentences.

    Args:
        outputs: the paths of the `page`, the `table` and the `sentence`.
        files: the paths of each table, of the `provenance`, of the `slices`, and of the `overview`.
        tables: the names of the tables.
        figures: the names of the figures that may lie beside the overview.
    """
    pooled, gap, plan, ranking, added = (
        read_table(files[name]) for name in ("pooled", "gap", "plan", "ranking", "added")
    )
    record = read_provenance(files["provenance"])
    margin, baselines = record["settings"]["verdicts"]["margin"], record["settings"]["baselines"]
    table = findings_table(pooled, gap, plan, ranking, baselines)
    sentence, findings = summary(table, ranking, margin), with_one_asymptote(table)
    pools = with_one_asymptote(over_time(pooled[pooled["ranks"] == ALL_RANKS]))
    pools = pools.assign(is_baseline=pools["population"].isin(baselines))
    rankings, layers = _rankings(ranking, findings), by_layer(pools)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["grouped"] = "{:,}".format
    environment.tests |= {"judged": wording.verdict, "tested": wording.tested_score}
    environment.tests["tested_beyond"] = lambda row, by: wording.tested_score(row) not in (None, by)
    environment.tests["known_in"] = lambda name, rows: any(pd.notna(row[name]) for row in rows)
    environment.globals |= {"say": wording, "names": names, "methods": methods, "margin": margin}
    environment.globals |= {"traits": traits, "view_name": view_name, "baselines": baselines}
    models = [row["population"] for row in next(iter(rankings), [])] or list(table["population"])
    highest = highest_model(models, baselines)
    text = environment.get_template("page.html").render(
        sentence=sentence,
        synthetic=list(pooled.loc[pooled["synthetic"], "population"].unique()),
        rankings=rankings,
        additions=additions(added),
        cases=_cases(findings, pools),
        figures=_drawn(Path(files["overview"]).parent, figures),
        highest=highest,
        slices=_slices(files["slices"], highest),
        layers=layers.head(_MOST_ROWS).to_dict("records"),
        layer_count=len(layers),
        files=[_attachment(Path(files[name])) for name in [*tables, "provenance"]],
        record=record,
        done=methods.steps_taken(pooled, ranking),
    )
    write_table(outputs["table"], table)
    write_text(outputs["sentence"], sentence + "\n")
    write_text(outputs["page"], text)
