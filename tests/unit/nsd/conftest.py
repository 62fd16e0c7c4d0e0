import pytest

from integrated_reliability.download import remote
from tests.support.nsd import MockNsd
from tests.support.server import serve


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(remote, "BACKOFF_SECONDS", 0)


@pytest.fixture
def mock(tmp_path):
    return MockNsd(tmp_path / "lab copy")


@pytest.fixture
def server(tmp_path):
    with serve(tmp_path / "lab copy") as running:
        yield running
