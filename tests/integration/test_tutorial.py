"""The tutorial's commands, on a local copy of its two files."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from integrated_reliability.storage.tables import read_table
from tests.support.workflow import ROOT, real_data

PAGE = (ROOT / "docs" / "tutorial.md").read_text()


@pytest.mark.slow
def test_its_commands_give_its_answer(tmp_path, online_environment):
    data = real_data("v4")
    start, fetch, analyse = re.findall(r"```sh\n(.*?)```", PAGE, re.S)
    (config,) = re.findall(r"```yaml\n(.*?)```", PAGE, re.S)
    # The network is needed for ResNet-18's weights alone.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"env": online_environment | {"PATH": path}, "check": True}

    subprocess.run(["bash", "-ec", start], cwd=tmp_path, **options)
    project = tmp_path / "v4-study"
    for name in re.findall(r"-O \S+/(\S+)", fetch):
        shutil.copy(data / name, project)
    (project / "config.yaml").write_text(config)
    subprocess.run(["bash", "-ec", analyse], cwd=project, **options)

    ranking, pooled, added = (
        read_table(project / "results" / "v4" / f"{name}.tsv")
        for name in ("ranking", "pooled", "added")
    )
    assert ranking["population"].tolist()[:2] == ["resnet18", "gabor"]
    assert ranking["standing"][0] == "winner"
    assert ranking["brain_corrected"][:2].tolist() == pytest.approx([0.67, 0.55], abs=0.01)
    best = pooled.set_index("layer").loc[["layer3", "gabor"]]
    assert best["verdict"].tolist() == ["undetermined", "network_mismatch"]
    assert best["brain_asymptote_floor"]["layer3"] == pytest.approx(0.73, abs=0.01)
    gain = added.query("population == 'resnet18' and beyond == 'gabor'")["added"].item()
    assert gain == pytest.approx(0.16, abs=0.01)
    for name in re.findall(r"results/v4/\S+\.(?:png|html)", PAGE):
        assert (project / name).is_file()
