"""A new dataset, model source or basis is one module, its registration and its schema."""

import shutil

import pytest
import yaml

from integrated_reliability.storage.tables import read_table
from tests.support.projects import FEATURES, copy_workflow, lab_config, write_lab
from tests.support.reruns import pretend_finished, reruns
from tests.support.workflow import ROOT, run

pytestmark = pytest.mark.slow
LIBRARY = "workflow/scripts/integrated_reliability"
REGISTRATIONS = {
    "datasets/toy_dataset.py": """
from integrated_reliability.datasets.toy_dataset import ToyDataset
KINDS["toy"] = ToyDataset
""",
    "networks/sources/toy_source.py": """
from integrated_reliability.networks.sources.toy_source import ToySource
SOURCES["toy"] = ToySource
""",
    "analysis/toy_basis.py": """
def _mean_activity():
    from integrated_reliability.analysis.toy_basis import MeanActivity
    return MeanActivity
BASES["toy"] = BasisEntry(
    "score_toy", "Mean activity", "Means over channels and units were correlated.",
    _mean_activity, costs.score_channels, _mean_activity, fits=False,
)
""",
}
DATASET_SCHEMA = {
    "additionalProperties": False,
    "properties": {"name": {}, "kind": {}, "channels": {"type": "integer", "default": 6}},
}
CONFIG = {
    "datasets": [{"name": "brain", "kind": "toy"}],
    "populations": [{"name": "nets", "toy_seeds": 3}],
    "bases": ["toy"],
    "simulation": {"stimuli": 50, "dimensions": 10},
    "figures": {"dpi": 50},
}


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    root = copy_workflow(tmp_path_factory.mktemp("checkout"))
    for name, registration in REGISTRATIONS.items():
        module = root / LIBRARY / name
        shutil.copy(ROOT / "tests" / "support" / module.name, module)
        with module.with_name("registry.py").open("a") as registry:
            registry.write(registration)
    schemas = root / "workflow" / "schemas"
    (schemas / "toy.schema.yaml").write_text(yaml.safe_dump(DATASET_SCHEMA))
    replace(schemas / "config.schema.yaml", "enum: [files,", "enum: [toy, files,")
    replace(schemas / "config.schema.yaml", "enum: [channel,", "enum: [toy, channel,")
    key = "  toy_seeds: {type: integer}\n"
    replace(schemas / "population.schema.yaml", "\nproperties:\n", f"\nproperties:\n{key}")
    return root


@pytest.fixture(scope="module")
def finished(tmp_path_factory, checkout):
    folder = tmp_path_factory.mktemp("toys")
    assert "6 toy channels." in run(folder, CONFIG, root=checkout)
    return folder


def test_the_toys_run_to_the_findings_and_recover_their_shared_signal(finished):
    table = read_table(finished / "results/brain/reliability.tsv")
    assert table["replicates"].tolist() == ["trials", "trials", "subjects"]
    assert table["corrected"].between(0.95, 1.05).all()
    # The mean of four units, each as noisy as the signal is strong.
    assert table["r_xx"].to_numpy() == pytest.approx(4 / 5, abs=0.05)
    assert "SYNTHETIC" in (finished / "results/brain/findings.html").read_text()


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("datasets/toy_dataset.py", {"import_responses", "score"}),
        ("networks/sources/toy_source.py", {"import_features", "score"}),
        ("analysis/toy_basis.py", {"score"}),
    ],
)
def test_an_edit_to_a_toy_reruns_its_job(finished, checkout, tmp_path, module, expected):
    edited = shutil.copytree(checkout, tmp_path / "edited")
    with (edited / LIBRARY / module).open("a") as file:
        file.write("x = 1\n")
    jobs = set(reruns(finished, CONFIG, root=edited))
    assert jobs & {"import_responses", "import_features", "score"} == expected


def test_adding_the_toys_reruns_nothing_of_another_project(checkout, tmp_path):
    pretend_finished(write_lab(tmp_path), lab_config(FEATURES))
    assert reruns(tmp_path, lab_config(FEATURES), root=checkout) == {}
