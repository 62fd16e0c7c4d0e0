"""A synthetic session of subject 1's real size and chunking, fetched by the real script."""

import json
import os
import subprocess
import sys
from typing import NamedTuple

import h5py
import numpy as np
from scipy.ndimage import gaussian_filter

from tests.support.nsd import save_volume
from tests.support.server import serve
from tests.support.workflow import ROOT

SHAPE, TRIALS, VOXELS = (81, 104, 83), 750, 15_724
# A process inherits its parent's peak memory, so the job gets a small parent.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss, used.ru_utime + used.ru_stime)
"""


class Transfer(NamedTuple):
    share_of_file: float
    moved_per_kept: float
    requests: int
    peak_mb: float
    cpu_seconds: float
    wrong_values: int


def posterior_ribbon():
    """A folded sheet in the back of an ellipsoid, over some 45 slices."""
    x, y, z = np.indices(SHAPE)
    brain = ((x - 40) / 37) ** 2 + ((y - 52) / 47) ** 2 + ((z - 40) / 34) ** 2 < 1
    folds = np.abs(gaussian_filter(np.random.default_rng(0).normal(size=SHAPE), 2))
    folds[~(brain & (y < 42 - 0.5 * np.maximum(z - 30, 0)) & (z > 18))] = np.inf
    return folds <= np.sort(folds, axis=None)[VOXELS - 1]


def stored(x, y, z, trial):
    return ((x + 81 * y + 8429 * z + 7 * trial) % 30011).astype(np.int16)


def write_session(folder):
    y, x, trial = np.indices((SHAPE[1], SHAPE[0], TRIALS), np.int32, sparse=True)
    with h5py.File(folder / "betas.hdf5", "w") as file:
        betas = file.create_dataset("betas", (TRIALS, *SHAPE[::-1]), "i2", chunks=(TRIALS, 1, 1, 1))
        for z in range(SHAPE[2]):
            values = stored(x, y, z, trial)
            for voxel in np.ndindex(values.shape[:2]):
                betas.id.write_direct_chunk((0, z, *voxel), values[voxel])
    atlas = folder / "nsddata/ppdata/subj01/func1pt8mm/roi/nsdgeneral.nii.gz"
    save_volume(atlas, posterior_ribbon().astype(np.int16), np.eye(4))


def fetch_full_size_session(folder):
    if not (folder / "betas.hdf5").exists():
        write_session(folder)
    output = folder / "out" / "nsdgeneral" / "session01.h5"
    where = {"subject": "subj01", "space": "func1pt8mm", "regions": ["nsdgeneral"]}
    with serve(folder) as server:
        request = {
            "accept_terms": True,
            "urls": [f"{server.url}/betas.hdf5"],
            "where": {"folder": str(folder), **where},
        }
        script = ROOT / "workflow" / "scripts" / "download_nsd.py"
        command = [sys.executable, script, json.dumps(request), output, os.devnull]
        peak, seconds = subprocess.check_output([sys.executable, "-c", MEASURE, *command]).split()
    with h5py.File(output) as file:
        values = file["values"][()]
    expected = stored(*np.argwhere(posterior_ribbon()).T[..., None], np.arange(TRIALS))
    return Transfer(
        share_of_file=server.bytes_sent() / (folder / "betas.hdf5").stat().st_size,
        moved_per_kept=server.bytes_sent() / values.nbytes,
        requests=server.count(),
        peak_mb=int(peak) / (1e6 if sys.platform == "darwin" else 1e3),
        cpu_seconds=float(seconds),
        wrong_values=int((values != expected).sum()),
    )
