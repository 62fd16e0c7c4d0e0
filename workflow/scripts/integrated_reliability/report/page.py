"""A dataset's findings, figures, tables and methods as one HTML page that needs no network."""

import base64
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from integrated_reliability.figures.selection import CASE, DECODING, by_layer, groups, view_name
from integrated_reliability.report import wording
from integrated_reliability.report.findings import findings_table
from integrated_reliability.report.provenance import read_provenance
from integrated_reliability.storage.atomic import FilePath, write_text
from integrated_reliability.storage.tables import read_table, write_table

_TEMPLATES = Path(__file__).with_name("templates")
_LARGEST_ATTACHED = 2_000_000
_MAX_ROWS = 300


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


def _case(findings: pd.DataFrame) -> dict[str, Any]:
    """Lead with the first basis that tests the model, whatever its verdict."""
    rows = findings.to_dict("records")
    lead = min(rows, key=lambda row: (row["basis"] == DECODING, math.isnan(row["brain_corrected"])))
    others = [row for row in rows if row["verdict"] != lead["verdict"]]
    return {"lead": lead, "rows": rows, "others": others}


def write_findings(
    page: FilePath,
    table: FilePath,
    tables: Mapping[str, str],
    figures: Sequence[str],
    provenance: str,
) -> None:
    """Write the findings as a table, and the page.

    Args:
        page: the HTML file.
        table: the TSV file.
        tables: the path of each result table, by its name.
        figures: PNG files, each with its PDF, numbers and caption beside it.
        provenance: the path of provenance.json.
    """
    pooled, gap, plan = (read_table(tables[name]) for name in ("pooled", "gap", "plan"))
    findings = findings_table(pooled, gap, plan)
    layers = by_layer(pooled)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["grouped"] = "{:,}".format
    text = environment.get_template("page.html").render(
        say=wording,
        view_name=view_name,
        synthetic=list(pooled.loc[pooled["synthetic"], "population"].unique()),
        cases=[_case(rows) for part in groups(findings, ["region"]) for rows in groups(part, CASE)],
        figures=[_figure(Path(png)) for png in figures],
        layers=layers.head(_MAX_ROWS).to_dict("records"),
        layer_count=len(layers),
        files=[_attachment(Path(path)) for path in [*tables.values(), provenance]],
        record=read_provenance(provenance),
    )
    write_table(table, findings)
    write_text(page, text)
