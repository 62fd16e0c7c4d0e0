"""Save arrays as a lab would, and run the commands that users type on them."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

ROOT = Path(__file__).resolve().parents[1]
SNAKEMAKE = (sys.executable, "-m", "snakemake", "-c1", "-s", ROOT / "Snakefile")
CLI = (Path(sys.executable).with_name("integrated-reliability"),)
DATASET = "synthetic"


def write_project(
    folder: Path,
    populations: Mapping[str, Sequence[Mapping[str, np.ndarray]]],
    responses: Mapping[str, np.ndarray],
    images: np.ndarray,
    regions: np.ndarray | None = None,
) -> None:
    """Write what `analyse_all` takes as files and a config."""
    for name, seeds in populations.items():
        (folder / name).mkdir(parents=True)
        for number, layers in enumerate(seeds):
            np.savez(folder / name / f"seed{number}.npz", **layers)
    tables = {"trials": {"image": images}}
    if regions is not None:
        tables["channels"] = {"region": regions}
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)
    for name, values in responses.items():
        np.save(folder / f"{name}.npy", values)
    files = {name: f"{name}.csv" for name in tables}
    subjects = [{"name": name, "responses": f"{name}.npy", **files} for name in responses]
    config = {
        "datasets": [{"name": DATASET, "kind": "files", "synthetic": True, "subjects": subjects}],
        "populations": [{"name": name, "features": f"{name}/seed*.npz"} for name in populations],
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))


def run(folder: Path, *command: str | Path) -> None:
    """Run a command in a project on one thread, and keep what it prints there."""
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    with (folder / "printed.txt").open("a") as printed:
        subprocess.run(
            command, cwd=folder, env=environment, stdout=printed, stderr=printed, check=True
        )
