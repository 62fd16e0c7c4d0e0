import os
import time

import pytest
import yaml

from integrated_reliability.datasets.nsd.dataset import stamp
from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.study import Study
from tests.support.nsd_steps import dataset_of, study_of
from tests.support.workflow import ROOT


def inspected(entry):
    study = study_of(entry)
    return study.datasets[entry["name"]].inspect(study.needs)


@pytest.mark.parametrize(
    ("sessions", "expected"),
    [
        ({}, [40, 32, 30]),
        ({"sessions": 31}, [31, 31, 30]),
        ({"sessions": {1: 2, "subj04": 27}}, [2, 32, 27]),
    ],
)
def test_subjects_who_stopped_early_are_asked_only_for_what_they_have(mock, sessions, expected):
    entry = {"name": "n", "kind": "nsd", "source": str(mock.root), "subjects": [1, "subj03", 4]}
    dataset = dataset_of(entry | sessions)
    assert [len(dataset.sessions(subject)) for subject in dataset.subjects] == expected


def test_a_copy_without_the_last_sessions_is_used_only_on_request(mock):
    (problem,) = inspected(mock.entry(subjects=[1], sessions=5)).problems
    assert "subj01 lacks 2 of 5 sessions" in problem
    assert ": 4, 5." in problem
    assert "`sessions: {subj01: 3}`" in problem
    found = inspected(mock.entry())
    assert not found.problems
    assert "subj01: 3 of 40 sessions, 60 trials of 20 images, 96 channels." in found.findings
    assert set(found.images["subj02"]) == set(map(str, mock.shown(2)))


def test_all_problems_are_named_at_once(mock):
    (mock.betas_folder(2) / "ncsnr.nii.gz").unlink()
    problems = inspected(mock.entry(accept_terms=False, regions=["V11"])).problems
    for part in ("forms.gle", "no region 'V11'", "subj02/func1pt8mm"):
        assert any(part in problem for problem in problems)


def test_the_estimate_comes_before_the_terms_and_needs_no_network(server):
    config = yaml.safe_load((ROOT / "configs" / "paper.yaml").read_text())
    config["datasets"][0]["source"] = server.url
    study = Study.of(resolve(config))
    (dataset,) = study.datasets.values()
    found = dataset.inspect(study.needs)
    (problem,) = found.problems
    assert "accept_terms" in problem
    download, disk, memory = found.findings[-3:]
    # NSD has 70,566 images of 541,875 bytes, and 6.2 GB of int16 in nsdgeneral.
    assert "38." in download
    assert "18.5 GB for sessions and responses" in disk
    assert memory.startswith("Memory")
    assert server.count() == 0


def test_images_are_planned_only_if_a_population_needs_them(mock, server):
    dataset = dataset_of(mock.entry(source=server.url))
    assert not any("stimuli" in path for path in dataset.downloads(needs_images=False))
    assert sum("stimuli" in path for path in dataset.downloads(needs_images=True)) == 3


def test_downloads_of_other_content_have_other_paths(mock, server):
    changes = [
        {},
        {"source": f"{server.url}/other"},
        {"betas": "betas_fithrf"},
        {"space": "func1mm"},
        {"regions": ["V1"]},
    ]
    entries = [mock.entry(**{"source": server.url, **change}) for change in changes]
    assert len({dataset_of(entry).session_files("subj01")[0] for entry in entries}) == len(changes)


def test_fsaverage_has_no_regions_that_were_drawn_by_subject(mock, server):
    with pytest.raises(InputError, match="no V1 on fsaverage"):
        dataset_of(mock.entry(source=server.url, space="fsaverage", regions=["V1"])).region_keys(
            "subj01"
        )


def test_a_large_file_is_stamped_without_being_read(tmp_path):
    with open("large", "wb") as file:
        file.truncate(1 << 27)
    assert stamp("large").startswith(f"{1 << 27} bytes, modified")


def test_a_large_file_replaced_under_its_size_and_date_counts_as_changed(tmp_path):
    path = tmp_path / "betas.hdf5"
    stamps = []
    for content in (b"a", b"b"):
        path.write_bytes(content)
        os.truncate(path, 1 << 27)
        os.utime(path, (1e9, 1e9))
        stamps.append(stamp(str(path)))
        assert stamp(str(path)) == stamps[-1]
        time.sleep(0.05)  # Longer than a tick of the disk's clock.
    assert stamps[0] != stamps[1]
