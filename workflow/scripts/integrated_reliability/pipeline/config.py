"""Validate a whole config, and fill in its defaults."""

import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from integrated_reliability.common.inspection import refuse
from integrated_reliability.common.schemas import Config, schema, schema_problems, with_defaults

# Top-level keys that have a schema file of their own.
SECTIONS = ("figures", "simulation")
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\Z")
_HOME = re.compile(r"~([^/]*/|\Z)")


class Numeral(str):
    """Unquoted text such as 5e-4: a number, except under a key that takes text."""


def as_meant(value: Any, rules: Config) -> Any:
    """Give plain JSON values with `~` expanded, and numbers where `rules`, a schema, wants them."""
    if isinstance(value, list | tuple):
        return [as_meant(item, rules.get("items", {})) for item in value]
    if isinstance(value, Mapping):
        properties = rules.get("properties", {})
        return {str(key): as_meant(item, properties.get(key, {})) for key, item in value.items()}
    if not isinstance(value, str):
        return json.loads(json.dumps(value, default=str))
    kinds = str([each.get("type") for each in rules.get("anyOf", [rules])])
    is_number = isinstance(value, Numeral) or "number" in kinds or "integer" in kinds
    if is_number and "string" not in kinds and NUMBER.match(value) and math.isfinite(float(value)):
        whole = "integer" in kinds or value.lstrip("+-").isdigit()
        return int(float(value)) if whole and float(value).is_integer() else float(value)
    return os.path.expanduser(value) if _HOME.match(value) else str(value)


def dataset_kinds() -> list[str]:
    """Name the kinds of dataset. Each has a schema of that name."""
    return list(schema("config")["properties"]["datasets"]["items"]["properties"]["kind"]["enum"])


def _entries(config: Config, key: str) -> Iterator[tuple[int, Config, str]]:
    """Yield each dataset or population that has a schema, with its position and that schema."""
    for position, entry in enumerate(config[key] if isinstance(config.get(key), list) else []):
        if isinstance(entry, dict) and key == "populations":
            yield position, entry, "population"
        elif isinstance(entry, dict) and entry.get("kind") in dataset_kinds():
            yield position, entry, entry["kind"]


def resolve(given: Mapping[str, Any]) -> Config:
    """Return the config with every default filled in, or name all that is wrong with it."""
    config = as_meant(given, schema("config"))
    for key in set(SECTIONS) & set(given):
        config[key] = as_meant(given[key], schema(key))
    for key in ("datasets", "populations"):
        for position, entry, name in _entries(dict(given), key):
            config[key][position] = as_meant(entry, schema(name))
    problems = schema_problems(config, "config")
    for key in SECTIONS:
        problems += schema_problems(config.setdefault(key, {}), key, key)
        config[key] = with_defaults(config[key], schema(key))
    for key in ("datasets", "populations"):
        names: Counter[str] = Counter()
        for position, entry, name in _entries(config, key):
            problems += schema_problems(entry, name, f"{key}[{position}]")
            config[key][position] = with_defaults(entry, schema(name))
            # Names become folders, and some disks ignore case.
            names[str(entry.get("name")).lower()] += 1
        problems += [
            f"{count} {key} are named {name!r}. Give each its own name."
            for name, count in names.items()
            if count > 1
        ]
    refuse(problems)
    return dict(with_defaults(config, schema("config")))
