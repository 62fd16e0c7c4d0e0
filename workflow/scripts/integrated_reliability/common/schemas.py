"""Check options against the schemas in workflow/schemas/, and fill in their defaults."""

import copy
import functools
import json
from collections.abc import Iterator, Mapping
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from integrated_reliability.common.inspection import refuse
from integrated_reliability.common.layout import WORKFLOW_ROOT
from integrated_reliability.errors import suggestion

# A config, a part of one or a schema, as plain JSON values.
Config = dict[str, Any]
# Keys that every kind of dataset has. They shape the analysis, and no reader sees them.
DESIGN_KEYS = ("twins", "drift")


@functools.cache
def schema(name: str) -> Config:
    """Load the schema of the `config`, a section, a `population` or a kind of dataset."""
    path = WORKFLOW_ROOT / "workflow" / "schemas" / f"{name}.schema.yaml"
    rules = dict(yaml.safe_load(path.read_text(encoding="utf-8")))
    if "kind" in rules.get("required", ()):
        common = schema("config")["properties"]["datasets"]["items"]["properties"]
        rules["properties"] |= {key: common[key] for key in DESIGN_KEYS}
    return rules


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


def resolve_options(given: Mapping[str, Any]) -> Config:
    """Validate and fill in only the keys that shape an analysis in memory."""
    keys = ("bases", "analysis", "verdicts", "planner")
    properties = {key: schema("config")["properties"][key] for key in keys}
    rules = {"additionalProperties": False, "properties": properties}
    options = json.loads(json.dumps(dict(given), default=str))
    errors = Draft202012Validator(rules).iter_errors(options)
    refuse([sentence for error in errors for sentence in _sentences(error, "")])
    return dict(with_defaults(options, rules))
