"""Write the config reference from the schemas: `make docs`."""

import json
from collections.abc import Iterator
from pathlib import Path

from integrated_reliability.pipeline.config import SECTIONS, Config, dataset_kinds, schema

INTRODUCTION = """\
# Config reference

Pass a config with `--configfile`. Its lists replace those of `config.yaml`, unknown keys are
refused, and relative paths start at the working directory (`-d`). `make docs` writes this page
from `workflow/schemas/`.
"""
# These are described once, under `datasets`.
_OF_EVERY_DATASET = ("twins", "drift")


def _rows(rules: Config, prefix: str = "") -> Iterator[str]:
    for key, rule in rules.get("properties", {}).items():
        if not prefix and key in _OF_EVERY_DATASET:
            continue
        inner = rule.get("items", rule)
        nested = "properties" in inner
        default = "required" if key in rules.get("required", []) else ""
        if "default" in rule and not nested and rule["default"] != {}:
            default = f"`{json.dumps(rule['default'])}`".replace('"', "")
        choices = ", ".join(f"`{choice}`" for choice in inner.get("enum", []))
        text = " ".join(rule["description"].split()) + (f" Choices: {choices}." if choices else "")
        yield f"| `{prefix}{key}` | {default} | {text.replace('|', '&#124;')} |"
        yield from _rows(inner, f"{prefix}{key}{'' if inner is rule else '[]'}.")


def config_reference() -> str:
    """Give the page, with a table for each schema."""
    kinds = dataset_kinds()
    titles = {"config": "Top level"} | {kind: f"A dataset of `kind: {kind}`" for kind in kinds}
    titles |= {"population": "A population"} | {name: f"`{name}`" for name in SECTIONS}
    head = "| Key | Default | Meaning |\n|---|---|---|"
    tables = (
        "\n".join([f"## {t}\n", head, *_rows(schema(name)), ""]) for name, t in titles.items()
    )
    return "\n".join([INTRODUCTION, *tables])


if __name__ == "__main__":
    Path(__file__).with_name("config.md").write_text(config_reference(), encoding="utf-8")
