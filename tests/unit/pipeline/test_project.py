import pytest

from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.cli import init_project


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_init_adds_what_is_missing_and_overwrites_nothing(tmp_path):
    assert init_project(tmp_path) == []
    (tmp_path / "results").mkdir()
    for name in ("config.yaml", "profiles/slurm/partitions.yaml", "results/table.tsv"):
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    (tmp_path / "Snakefile").unlink()
    kept = init_project(tmp_path)
    assert list(map(str, kept)) == ["config.yaml", "profiles/slurm/partitions.yaml"]
    assert contents(tmp_path) == before


def test_init_keeps_a_link_to_a_disk_that_is_not_mounted(tmp_path):
    (tmp_path / "config.yaml").symlink_to(tmp_path / "absent" / "config.yaml")
    init_project(tmp_path)
    assert (tmp_path / "config.yaml").is_symlink()


def test_a_file_cannot_become_a_project(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot become a project"):
        init_project(tmp_path / "file")
