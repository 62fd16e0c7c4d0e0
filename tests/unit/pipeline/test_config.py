import pytest
import yaml

from integrated_reliability import InputError
from integrated_reliability.pipeline.config import resolve
from tests.support.workflow import ROOT

DEMO = yaml.safe_load((ROOT / "config.yaml").read_text())


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda p: p.name)
def test_each_shipped_config_is_valid_and_leaves_out_the_demo(path):
    config = resolve(DEMO | yaml.safe_load(path.read_text()))
    assert not any(entry.get("synthetic") for entry in config["datasets"] + config["populations"])
    assert "demo" not in [dataset["kind"] for dataset in config["datasets"]]


def test_defaults_are_filled_in_beside_what_is_given():
    analysis = resolve(DEMO | {"analysis": {"folds": 3}})["analysis"]
    assert (analysis["folds"], analysis["control"]) == (3, True)


def test_all_problems_are_named_at_once():
    broken = {
        "datasets": [{"name": 7, "kind": "demo"}, {"name": "../up", "kind": "nds"}],
        "populations": [{"name": "a", "layer": ["x"]}, {"name": "A"}],
        "bases": ["chanel"],
    }
    with pytest.raises(InputError) as raised:
        resolve(broken)
    for part in (
        "in quotes",
        "'../up'",
        "mean 'nsd'",
        "mean 'layers'",
        "named 'a'",
        "mean 'channel'",
    ):
        assert part in str(raised.value)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "workflow/schemas").iterdir()), ids=lambda p: p.name
)
def test_every_key_is_described_and_unknown_ones_are_refused(path):
    def walk(rules, top):
        # The top level only routes datasets and populations to their own schemas.
        if "properties" in rules and (top or path.name != "config.schema.yaml"):
            assert rules["additionalProperties"] is False
        for key, rule in rules.get("properties", {}).items():
            assert rule["description"], key
            walk(rule.get("items", rule), False)

    walk(yaml.safe_load(path.read_text()), True)
