"""Run the real rules on one synthetic subject of NSD's size, and print what each rule cost.

`python benchmarks/rehearsal.py DIR` needs 10 GB in DIR. With `--scaling` it runs a small case
instead, and then ten times its voxels, images, seeds and layers. With `--against CHECKOUT` it also
runs another checkout of the project, such as a release, on the same files.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import h5py
import nibabel as nib
import numpy as np
import pandas as pd
import scipy.io
import yaml
from projects import ROOT
from timing import kernel, timed

SESSIONS, LATENTS, R_YY = 40, 512, 0.15


@dataclass(frozen=True)
class Size:
    """One subject, who sees each image three times. Widths and components are the paper's."""

    voxels: int = 15_724
    images: int = 10_000
    seeds: int = 20
    widths: tuple[int, ...] = (64, 64, 64, 128, 128, 256, 256, 512, 512)
    components: int = 512


def write_brain(root: Path, size: Size, latents: np.ndarray, rng: np.random.Generator) -> None:
    """Write a copy of NSD whose volume is hardly larger than its one region."""

    def at(key: str) -> Path:
        (root / key).parent.mkdir(parents=True, exist_ok=True)
        return root / key

    order, ids = rng.permutation(np.tile(np.arange(size.images), 3)), np.arange(size.images) + 1
    design = {
        "masterordering": order[None] + 1,
        "subjectim": ids[None],
        "sharedix": ids[None, : size.images // 10],
    }
    scipy.io.savemat(at("nsddata/experiments/nsd/nsd_expdesign.mat"), design)
    shape = (-(-size.voxels // 600), 24, 25)
    inside = (np.arange(np.prod(shape)) < size.voxels).reshape(shape)
    at("nsddata/freesurfer/subj01/label/nsdgeneral.mgz.ctab").write_text(
        "0 Unknown\n1 nsdgeneral\n"
    )
    folder = "nsddata_betas/ppdata/subj01/func1pt8mm/betas_fithrf_GLMdenoise_RR"
    ncsnr = np.sqrt(R_YY / (1 - R_YY)) * rng.uniform(0.2, 1.8, shape).astype(np.float32)
    for key, volume in (
        ("nsddata/ppdata/subj01/func1pt8mm/roi/nsdgeneral.nii.gz", inside),
        (f"{folder}/ncsnr.nii.gz", ncsnr),
    ):
        nib.save(nib.Nifti1Image(volume.T.astype(np.float32), np.eye(4)), at(key))
    readout = rng.standard_normal((LATENTS, inside.size), np.float32)
    readout *= ncsnr.ravel() / np.linalg.norm(latents.std(axis=0)[:, None] * readout, axis=0)
    for session, shown in enumerate(np.split(order, SESSIONS), start=1):
        betas = latents[shown] @ readout + rng.standard_normal(
            (len(shown), inside.size), np.float32
        )
        with h5py.File(at(f"{folder}/betas_session{session:02d}.hdf5"), "w") as file:
            file["betas"] = (300 * betas).astype(np.int16).reshape(-1, *shape)


def prepare(folder: Path, size: Size) -> None:
    """Write responses, features and a config."""
    rng = np.random.default_rng(0)
    scale = np.arange(1, LATENTS + 1, dtype=np.float32) ** -0.5
    latents = rng.standard_normal((size.images, LATENTS), np.float32) * scale
    write_brain(folder / "nsd", size, latents, rng)
    for seed in range(size.seeds):
        layers = {
            f"layer{depth}": (
                latents[:, :width]
                + 0.6 * scale[:width] * rng.standard_normal((size.images, width), np.float32)
            )
            @ np.linalg.qr(rng.standard_normal((width, width), np.float32))[0]
            for depth, width in enumerate(size.widths)
        }
        np.savez(folder / f"seed{seed}.npz", image=np.arange(size.images), **layers)
    dataset = {"name": "rehearsal", "kind": "nsd", "source": "nsd", "accept_terms": True}
    dataset |= {"subjects": [1], "regions": ["nsdgeneral"], "synthetic": True}
    config = {
        "datasets": [dataset],
        "populations": [{"name": "synthetic", "features": "seed*.npz"}],
        "analysis": {"components": size.components},
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))


def rehearse(
    folder: Path, inputs: Path, cores: int, *targets: str, root: Path = ROOT
) -> pd.DataFrame:
    """Run a checkout's workflow in a new folder, and read each rule's cost from the logs."""
    folder.mkdir()
    for path in inputs.iterdir():
        (folder / path.name).symlink_to(path)
    command = [sys.executable, "-m", "snakemake", *targets, "-s", root / "Snakefile", f"-c{cores}"]
    environment = os.environ | {"PYTHONPATH": str(root / "workflow" / "scripts")}
    start = time.monotonic()
    with (folder / "snakemake.log").open("w") as log:
        seconds, _ = timed(
            lambda: subprocess.run(
                command, cwd=folder, env=environment, stdout=log, stderr=log, check=True
            )
        )
    stored = sum(path.stat().st_size for path in (folder / "results").rglob("*") if path.is_file())
    print(
        f"{folder.name}: {seconds:.0f} s of CPU, {(time.monotonic() - start) / 60:.1f} minutes on "
        f"{cores} cores, {stored / 1e9:.2f} GB of results",
        flush=True,
    )
    jobs = [
        (
            path.relative_to(folder / "logs").parts[1].removesuffix(".log"),
            *map(float, found.groups()),
        )
        for path in (folder / "logs").glob("*/**/*.log")
        if (found := re.search(r"finished: (\S+) s of CPU, (\S+) MB", path.read_text()))
    ]
    costs = pd.DataFrame(jobs, columns=["rule", "cpu_s", "peak_mb"]).groupby("rule")
    return costs.agg(jobs=("cpu_s", "size"), cpu_s=("cpu_s", "sum"), peak_mb=("peak_mb", "max"))


def scaling(folder: Path) -> pd.DataFrame:
    """Give the costs of fitting a small case, and those of larger ones as ratios to it."""
    small = Size(voxels=1000, images=1000, seeds=4, widths=(64, 128, 256), components=100)
    costs = {}
    for key in ("small", "voxels", "images", "seeds", "widths"):
        size = small if key == "small" else replace(small, **{key: 10 * getattr(small, key)})
        prepare(folder / f"{key}-inputs", size)
        found = rehearse(folder / key, folder / f"{key}-inputs", 1, "tables")
        fits = found.filter(regex="^(score|decompose)", axis=0)
        costs[key] = {"cpu_s": fits["cpu_s"].sum(), "peak_mb": fits["peak_mb"].max()}
    table = pd.DataFrame(costs).T
    ratios = table.drop("small") / table.loc["small"]
    return pd.concat([table.loc[["small"]], ratios.add_prefix("10 x ", axis=0)])


def main() -> None:
    """Print the costs of each rule."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--scaling", action="store_true")
    parser.add_argument("--against", type=lambda path: Path(path).resolve(), metavar="CHECKOUT")
    for name in ("voxels", "images", "seeds"):
        parser.add_argument(f"--{name}", type=int, default=getattr(Size, name))
    parser.add_argument("--widths", type=int, nargs="+", default=Size.widths)
    parser.add_argument("--targets", nargs="+", default=[])
    arguments = parser.parse_args()
    folder = arguments.folder
    print(kernel())
    if arguments.scaling:
        print(scaling(folder).round(1).to_string())
        return
    size = Size(arguments.voxels, arguments.images, arguments.seeds, tuple(arguments.widths))
    prepare(folder / "inputs", size)
    for name, root in (("this", ROOT), ("other", arguments.against)):
        if root:
            costs = rehearse(
                folder / name, folder / "inputs", arguments.cores, *arguments.targets, root=root
            )
            print(costs.round().to_string(), flush=True)


if __name__ == "__main__":
    main()
