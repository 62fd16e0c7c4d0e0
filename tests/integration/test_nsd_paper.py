"""configs/paper.yaml, changed only in its sources and sizes, against synthetic stand-ins."""

import nibabel
import numpy as np
import pytest
import yaml

from integrated_reliability.storage.tables import read_table
from tests.support.networks import saved, write_zip, zoo_member, zoo_network
from tests.support.nsd import MockNsd
from tests.support.server import serve
from tests.support.workflow import ROOT, planned, run

pytestmark = pytest.mark.slow


def shipped(name, server):
    config = yaml.safe_load((ROOT / "configs" / name).read_text())
    config["datasets"][0]["source"] = server.url
    for population in config["populations"]:
        if population["name"] == "resnet18":
            population["zoo"] = {"source": f"{server.url}/zoo.zip"}
    return config


@pytest.mark.parametrize(("name", "sessions"), [("paper.yaml", 284), ("nsd-quick.yaml", 5)])
def test_a_full_size_dry_run_needs_neither_terms_nor_network(tmp_path, name, sessions):
    with serve(tmp_path) as server:
        jobs = planned(tmp_path, shipped(name, server))
    assert jobs["download_nsd_session"] == sessions
    assert server.count() == 0


def test_the_papers_config_runs_to_its_figures(tmp_path):
    sizes = {"own": 40, "shared": 30, "trials": 210, "side": 16}
    mock = MockNsd(tmp_path / "served", sessions={1: 1, 2: 1}, signal=True, **sizes)
    seeds = [1, 6, 11]
    members = {zoo_member(seed): saved(zoo_network(seed).state_dict()) for seed in seeds}
    write_zip(mock.root / "zoo.zip", members)
    with serve(mock.root) as server:
        config = shipped("paper.yaml", server)
        config["datasets"][0] |= {"accept_terms": True, "synthetic": True}
        config["datasets"][0] |= {"subjects": [1, 2], "sessions": 1}
        trained, untrained = config["populations"]
        trained["seeds"], untrained["seeds"] = seeds, seeds[:2]
        untrained["layers"] = untrained["layers"][:2]
        for population in (trained, untrained):
            population["preprocess"] = population.get("preprocess", {}) | {"size": 32}
        config["analysis"] |= {"components": 8, "reference_seeds": 1}
        run(tmp_path, config, "download")
        server.requests.clear()
        run(tmp_path, config, cores=2)
        assert server.count() == 0
    results = tmp_path / "results" / "nsd"
    table = read_table(results / "reliability.tsv")
    assert table["synthetic"].all()
    assert set(table["layer"]) == set(trained["layers"])
    assert set(table["population"]) == {"resnet18", "untrained"}
    assert set(table["replicates"]) == {"trials", "subjects"}
    voxels = table.query("basis == 'channel' and subject == 'subj02' and layer == 'relu'")
    voxels = voxels.query("population == 'resnet18'")
    volume = nibabel.load(results / "maps/subj02/resnet18/synthetic_relu_r_yy.nii.gz").get_fdata()
    places = np.array([name.split("_") for name in voxels["dimension"]], int)
    np.testing.assert_allclose(volume[tuple(places.T)], voxels["r_yy"], atol=1e-6)
    assert (results / "figures/slices/subj02/resnet18.pdf").is_file()
    assert (results / "figures/figure1.pdf").is_file()
    drawn = read_table(results / "figures/universality.tsv").query("population == 'resnet18'")
    assert drawn.query("mark == 'dimension'")["count"].sum() == 8 * len(trained["layers"])
