import hashlib
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from integrated_reliability.download import remote
from integrated_reliability.download.files import download_file
from integrated_reliability.errors import InputError
from tests.support.networks import ZOO, source
from tests.support.server import PAGE, serve
from tests.support.workflow import ROOT

DATA = random.Random(0).randbytes(2_000_000)
SCRIPT = ROOT / "workflow" / "scripts" / "download_file.py"


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "BACKOFF_SECONDS", 0)
    (tmp_path / "served").mkdir()
    (tmp_path / "served" / "data.bin").write_bytes(DATA)
    with serve(tmp_path / "served") as running:
        yield running


@pytest.fixture
def target(tmp_path):
    return tmp_path / "got here" / "data.bin"


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("faults", [[], [500, 503], ["reset"], ["drop", 503, "drop"], ["short"]])
def test_passing_faults_end_in_the_right_file_and_nothing_else(server, target, faults, ranges):
    server.ranges = ranges
    server.fail("data", *faults)
    download_file(f"{server.url}/data.bin", target)
    assert target.read_bytes() == DATA
    assert list(target.parent.iterdir()) == [target]
    assert not server.faults


def test_a_dropped_connection_resumes(server, target):
    server.fail("data", "drop", "drop")
    download_file(f"{server.url}/data.bin", target)
    assert server.bytes_sent() < 1.3 * len(DATA)


def test_waits_double_between_retries(server, target, monkeypatch):
    waits = []
    monkeypatch.setattr(remote, "BACKOFF_SECONDS", 1)
    monkeypatch.setattr(time, "sleep", waits.append)
    server.fail("data", *[503] * 4)
    download_file(f"{server.url}/data.bin", target)
    assert waits == [2, 4, 8]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([403], "403 Forbidden"),
        ([404], "404 Not Found"),
        ([500] * 20, "500 .* later"),
        ([503] * 20, "503 .* later"),
        (["reset"] * 20, "cannot be reached"),
        (["page"], "web page"),
        ([None, "page"], "web page"),
    ],
)
def test_an_error_body_is_never_stored_as_data(server, target, faults, message):
    server.fail("data", *faults)
    with pytest.raises(InputError, match=message):
        download_file(f"{server.url}/data.bin", target)
    assert not target.exists()


def test_a_page_is_refused_even_when_labelled_as_data(server, target):
    (server.folder / "data.bin").write_bytes(PAGE)
    with pytest.raises(InputError, match="web page"):
        download_file(f"{server.url}/data.bin", target)
    assert not target.exists()


def test_requests_are_anonymous(server, target, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "unused")
    download_file(f"{server.url}/data.bin", target)
    assert all("Authorization" not in request.headers for request in server.requests)


@pytest.mark.parametrize("algorithm", ["sha256", "md5"])
def test_a_checksum_is_checked_before_the_rename(server, target, algorithm):
    with pytest.raises(InputError, match="wrong checksum"):
        download_file(f"{server.url}/data.bin", target, **{algorithm: "0" * 32})
    assert not list(target.parent.iterdir())
    right = hashlib.new(algorithm, DATA).hexdigest()
    download_file(f"{server.url}/data.bin", target, **{algorithm: right})
    assert target.read_bytes() == DATA


def replace(server):
    (server.folder / "data.bin").write_bytes(DATA[::-1])
    os.utime(server.folder / "data.bin", (1, 1))


def test_a_file_that_changes_midway_is_fetched_afresh(server, target):
    server.fail("data", "drop", lambda: replace(server))
    download_file(f"{server.url}/data.bin", target)
    assert target.read_bytes() == DATA[::-1]


@pytest.mark.parametrize("changed", [False, True])
def test_a_killed_download_resumes_unless_the_file_changed(server, target, changed):
    server.fail("data", "stall")
    with subprocess.Popen([sys.executable, SCRIPT, f"{server.url}/data.bin", target]) as job:
        assert server.stalled.wait(60)
        while not any(part.stat().st_size for part in target.parent.glob(".*.part")):
            time.sleep(0.01)
        job.kill()
    assert not target.exists()
    if changed:
        replace(server)
    download_file(f"{server.url}/data.bin", target)
    assert target.read_bytes() == (DATA[::-1] if changed else DATA)
    assert (server.requests[-1].start == 0) == changed


def test_projects_that_share_a_folder_download_once(server, target):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(download_file, [f"{server.url}/data.bin"] * 4, [target] * 4))
    assert target.read_bytes() == DATA
    assert server.bytes_sent() < 1.01 * len(DATA)


def test_the_script_reports_a_sentence_on_the_terminal_and_in_the_log(server, target, tmp_path):
    log = tmp_path / "log"
    command = [sys.executable, SCRIPT, f"{server.url}/absent", target, "--log", log]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: ")
    assert done.stderr.strip() in log.read_text()


def test_requests_name_this_project(server, target):
    download_file(f"{server.url}/data.bin", target)
    agents = {request.headers["User-Agent"].partition("/")[0] for request in server.requests}
    assert agents == {"integrated-reliability"}


def test_a_zoo_that_is_refused_says_how_to_fetch_it_by_hand(server, target):
    server.fail("data", 403)
    zoo = source(architecture=ZOO, zoo={"source": f"{server.url}/data.bin"})
    command = [sys.executable, SCRIPT, *zoo.download_arguments, target]
    log = target.parent.parent / "log"
    assert subprocess.run([*command, "--log", log], check=False).returncode
    assert "403" in log.read_text()
    assert "browser, and give the file as the population's `zoo.source`" in log.read_text()
