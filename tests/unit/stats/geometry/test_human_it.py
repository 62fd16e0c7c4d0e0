"""The 92-image dataset, from local copies."""

import numpy as np
import pytest
import yaml

from integrated_reliability.analysis.population import Population, SeedArrays
from integrated_reliability.analysis.score import score
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.datasets.human_it import RDMS, import_pictures
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.study import Study
from integrated_reliability.storage.stimuli import open_stimuli
from tests.support.workflow import ROOT, real_data


def configured(source, **keys):
    config = yaml.safe_load((ROOT / "configs/human-it.yaml").read_text()) | keys
    config["datasets"][0]["source"] = str(source)
    study = Study.of(resolve(config))
    return study, study.datasets["human-it"]


def test_the_sessions_agree_as_the_published_matrices_do(tmp_path):
    study, dataset = configured(real_data("92"))
    assert dataset.inspect(study.needs).problems == []
    import_pictures(dataset.pictures.path, tmp_path / "pictures.h5")
    with open_stimuli(tmp_path / "pictures.h5") as (names, pixels):
        assert pixels.shape == (92, 175, 175, 3)
        features = pixels[:, ::5, ::5].reshape(92, -1).astype(np.float32)
    population = Population.in_memory("pixels", [SeedArrays("pixels", names, {"all": features})])
    found = {}
    for name in dataset.subjects:
        path = tmp_path / f"{name}.h5"
        dataset.reader()(dataset.import_job(name).params, path)
        subject = Subject.stored(path, path, name=name, folds=5, split_seed=0)
        (scored,), _ = score("rsa", subject, population, study.options.analysis)
        found[name] = scored.estimates.values[0, 2]
    assert found == pytest.approx({"BE": 0.291, "KO": 0.098, "SN": 0.398, "TI": 0.118}, abs=5e-4)


def test_a_changed_copy_and_other_bases_are_refused(tmp_path):
    (tmp_path / RDMS.name).write_text("other")
    study, dataset = configured(tmp_path, bases=["channel"])
    changed, absent, basis = dataset.inspect(study.needs).problems
    assert "is not the published file" in changed
    assert "There is no file" in absent
    assert "`bases: [rsa]`" in basis


def test_a_server_is_asked_for_both_files():
    _, dataset = configured("http://127.0.0.1:9/demos/")
    downloads = dataset.published_files()
    assert len(downloads) == 2
    assert downloads[f"human_it/{RDMS.name}"] == (
        f"http://127.0.0.1:9/demos/92imageData/{RDMS.name}",
        RDMS.sha256,
    )
