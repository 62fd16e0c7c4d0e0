"""Validate a config against the schemas, and fill in their defaults."""

import copy
import functools
import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from integrated_reliability.errors import InputError, suggestion
from integrated_reliability.pipeline.layout import WORKFLOW_ROOT

# A config, a part of one or a schema, as plain JSON values. `study.Study` is the typed form.
Config = dict[str, Any]
# Top-level keys that have a schema file of their own.
SECTIONS = ("figures", "simulation")
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\Z")
_HOME = re.compile(r"~([^/]*/|\Z)")


class Numeral(str):
    """Unquoted text such as 5e-4: a number, except under a key that takes text."""


@functools.cache
def schema(name: str) -> Config:
    """Load the schema of the `config`, a section, a `population` or a kind of dataset."""
    path = WORKFLOW_ROOT / "workflow" / "schemas" / f"{name}.schema.yaml"
    return dict(yaml.safe_load(path.read_text(encoding="utf-8")))


def with_defaults(value: Any, rules: Config) -> Any:
    """Fill in what `rules`, a schema, gives as defaults, at every depth."""
    if isinstance(value, list):
        return [with_defaults(item, rules.get("items", {})) for item in value]
    if not isinstance(value, dict):
        return value
    properties = rules.get("properties", {})
    defaults = {key: rule["default"] for key, rule in properties.items() if "default" in rule}
    return {
        key: with_defaults(item, properties.get(key, {}))
        for key, item in {**copy.deepcopy(defaults), **value}.items()
    }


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


def _sentences(error: ValidationError, prefix: str) -> Iterator[str]:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.absolute_path)
    where = (prefix + "".join(steps)).lstrip(".") or "the top level"
    rules: Any = error.schema
    value: Any = error.instance
    if error.validator == "additionalProperties":
        for key in sorted(set(value) - set(rules["properties"])):
            yield f"Unknown key {key!r} at {where}. {suggestion(key, rules['properties'])}"
    elif error.validator == "enum":
        yield f"{where} cannot be {value!r}. {suggestion(str(value), map(str, rules['enum']))}"
    elif error.validator == "pattern":
        yield f"{where} cannot be {value!r}. {' '.join(rules.get('description', '').split())}"
    elif error.validator == "type" and rules["type"] == "string" and isinstance(value, int | float):
        yield f"{where} must be text, but YAML read it as {value!r}. Put it in quotes."
    else:
        yield f"{where}: {error.message}. {' '.join(rules.get('description', '').split())}".strip()


def schema_problems(value: Any, name: str, prefix: str = "") -> list[str]:
    """Say in a sentence each what keeps `value` from fitting the named schema."""
    errors = Draft202012Validator(schema(name)).iter_errors(value)
    return [sentence for error in errors for sentence in _sentences(error, prefix)]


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


def refuse(problems: list[str]) -> None:
    """Raise one error that lists all the problems, if there are any."""
    distinct = list(dict.fromkeys(problems))
    if len(distinct) == 1:
        raise InputError(distinct[0])
    if distinct:
        raise InputError("\n- ".join([f"There are {len(distinct)} problems:", *distinct]))


def resolve_options(given: Mapping[str, Any]) -> Config:
    """Validate and fill in only the keys that shape an analysis in memory."""
    keys = ("bases", "analysis", "verdicts", "planner")
    properties = {key: schema("config")["properties"][key] for key in keys}
    rules = {"additionalProperties": False, "properties": properties}
    options = json.loads(json.dumps(dict(given), default=str))
    errors = Draft202012Validator(rules).iter_errors(options)
    refuse([sentence for error in errors for sentence in _sentences(error, "")])
    return dict(with_defaults(options, rules))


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
