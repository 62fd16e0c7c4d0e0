import os
import signal
import subprocess
import time

import numpy as np
import pytest

from integrated_reliability.storage.responses import read_responses
from tests.support.nsd import MockNsd
from tests.support.nsd_steps import UNTRAINED
from tests.support.server import serve
from tests.support.workflow import command, planned, run

pytestmark = pytest.mark.slow
FIRST, SECOND = (f"results/mock/responses/subj0{number}.h5" for number in (1, 2))
PICTURES = "results/mock/resized/nets/shared.h5"


@pytest.fixture
def mock(tmp_path):
    sizes = {"own": 40, "shared": 20, "trials": 90}
    return MockNsd(tmp_path / "lab copy", sessions={1: 2, 2: 1}, signal=True, **sizes)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "my project").mkdir()
    return tmp_path / "my project"


def config_of(entry, **more):
    return {"datasets": [entry], "populations": [UNTRAINED], **more}


def test_nothing_is_fetched_until_the_terms_are_accepted(mock, project):
    with serve(mock.root) as server:
        config = config_of(mock.entry(source=server.url, accept_terms=False))
        assert planned(project, config, FIRST)["download_nsd_session"] == 2
        assert "https://forms.gle/" in run(project, config, FIRST, succeeds=False)
    assert server.count() == 0


def test_a_killed_run_resumes_and_nothing_is_ever_fetched_twice(mock, project, tmp_path):
    with serve(mock.root) as server:

        def config(**changes):
            entry = mock.entry(**{"source": server.url, "subjects": [1], "sessions": 2, **changes})
            return config_of(entry, downloads=str(tmp_path / "lab downloads"))

        run(project, config(sessions=1), FIRST)
        server.fail("betas_session02", None, None, "stall")
        arguments = command(project, config(), FIRST)
        with subprocess.Popen(arguments, start_new_session=True, stderr=subprocess.DEVNULL) as job:
            stalled = server.stalled.wait(120)
            os.killpg(job.pid, signal.SIGKILL)
        assert stalled
        server.requests.clear()
        run(project, config(), "--unlock")
        run(project, config(), FIRST)
        assert server.count("betas_session01") == 0
        run(project, config(), PICTURES)
        responses = read_responses(project / FIRST)
        raw = mock.values[1][tuple(responses.coordinates.T)][:, 90:].T
        np.testing.assert_allclose(
            responses.values[90:], (raw - raw.mean(0)) / raw.std(0), atol=1e-5
        )

        server.requests.clear()
        assert planned(project, config(zscore=False), FIRST) == {"assemble_nsd_responses": 1}
        assert not planned(project, config(accept_terms=False), FIRST, PICTURES)
        assert not planned(project, config(subjects=[2, 1]), FIRST, PICTURES)
        (tmp_path / "colleague").mkdir()
        theirs = planned(tmp_path / "colleague", config(), FIRST, PICTURES)
        assert theirs
        assert not any(rule.startswith("download") for rule in theirs)
        forced = ["download_nsd_file", "download_nsd_session"]
        run(project, config(), "results/mock/quality/subj01.h5", "--forcerun", *forced)
        assert server.count() == 0


def test_a_local_copy_is_only_read_and_tracked_file_by_file(mock, project):
    def listing():
        return {path: path.stat().st_mtime_ns for path in mock.root.rglob("*")}

    before = listing()
    alone = config_of(mock.entry(subjects=[2], sessions=1))
    run(project, alone, SECOND, PICTURES)
    assert listing() == before
    assert not planned(project, config_of(mock.entry(sessions=1)), SECOND, PICTURES)
    os.utime(mock.betas_folder(2) / "betas_session01.hdf5", (time.time() + 9,) * 2)
    assert not planned(project, alone, SECOND)
    mock.write_session(2, 1, -mock.values[2])
    assert planned(project, alone, SECOND)["extract_nsd_session"] == 1
    lacking = run(project, config_of(mock.entry(sessions=3)), SECOND, succeeds=False)
    assert "subj02 lacks 2 of 3 sessions" in lacking


def test_a_failed_check_leaves_its_page_and_no_responses(mock, project):
    mock.write_design(np.roll(mock.ordering, 1))
    page = "results/mock/quality/subj01.html"
    printed = run(project, config_of(mock.entry()), FIRST, page, succeeds=False)
    assert "subj01 failed the quality check" in printed
    assert "Failed" in (project / page).read_text()
    assert not (project / FIRST).exists()
