"""The synthetic brain, written as NSD writes a real one. It shares no code with the reader."""

from collections.abc import Mapping
from typing import NamedTuple

import h5py
import nibabel
import numpy as np
from scipy.io import loadmat

from integrated_reliability.datasets.demo.design import SIMILARITY
from integrated_reliability.storage.atomic import atomic_path

_VOXEL_MM = 1.8
# Of single trials. As in NSD's visual cortex, it falls from the back of the brain to the front.
_RELIABILITY_FRONT, _RELIABILITY_BACK = 0.2, 0.5
# Voxels that lack a session, so that the demo shows how they are left out.
_DROPOUTS_PER_REGION = 2


class Anatomy(NamedTuple):
    """Volumes of (X, Y, Z): cortex, each region's mask, and the true single-trial reliability."""

    cortex: np.ndarray
    regions: dict[str, np.ndarray]
    reliability: np.ndarray


def anatomy_of(subject: int, voxels: int) -> Anatomy:
    """Shape an ellipsoid with three unequal sides, and a round region in each half."""
    side = int(np.ceil((8 * voxels) ** (1 / 3)))
    shape = (side + 2 + subject, side + 7 - subject, side - 1)
    x, y, z = np.meshgrid(*(np.linspace(-1, 1, length) for length in shape), indexing="ij")
    cortex = x**2 + y**2 + z**2 < 1.1
    regions = {}
    for name, sign in zip(SIMILARITY, (-1, 1), strict=True):
        distance = (x - 0.5 * sign) ** 2 + (y + 0.2) ** 2 + z**2
        nearest = np.argsort(np.where(cortex & (sign * x > 0), distance, np.inf), None, "stable")
        regions[name] = np.isin(np.arange(cortex.size), nearest[:voxels]).reshape(shape)
    inside = np.any(list(regions.values()), axis=0)
    ends = y[inside].min(), y[inside].max()
    graded = np.interp(y, ends, (_RELIABILITY_BACK, _RELIABILITY_FRONT))
    return Anatomy(cortex, regions, np.where(inside, graded, 0))


def write_anatomy(outputs: Mapping[str, str], *, subject: int, voxels: int) -> None:
    """Write an atlas for each region, and the true ncsnr."""
    cortex, regions, reliability = anatomy_of(subject, voxels)
    volumes = {name: np.where(cortex, mask, -1).astype(np.int16) for name, mask in regions.items()}
    ncsnr = np.sqrt(reliability / (1 - reliability))
    volumes["ncsnr"] = np.where(cortex, ncsnr, np.nan).astype(np.float32)
    affine = np.diag([_VOXEL_MM] * 3 + [1])
    affine[:3, 3] = -_VOXEL_MM * (np.array(cortex.shape) - 1) / 2
    for name, volume in volumes.items():
        image = nibabel.Nifti1Image(volume, affine)
        image.header["descrip"] = "synthetic"
        with atomic_path(outputs[name]) as partial:
            nibabel.save(image, partial)


def write_betas(
    files: Mapping[str, str], *, seed: int, voxels: int, sessions: int, subject: int, session: int
) -> None:
    """From `design` and `latents`, write `betas`: int16 (trials, Z, Y, X), in percent times 300."""
    cortex, regions, reliability = anatomy_of(subject, voxels)
    fields = loadmat(files["design"])
    trials = fields["masterordering"].size // sessions
    slots = fields["masterordering"][0, (session - 1) * trials : session * trials]
    rows = fields["subjectim"][subject - 1, slots - 1] - 1

    tuning = np.random.default_rng([seed, 4, subject])
    random = np.random.default_rng([seed, 5, subject, session])
    betas = np.sqrt(1 - reliability)[..., None] * random.normal(size=(*cortex.shape, trials))
    has_data = cortex.copy()
    with h5py.File(files["latents"], "r", locking=False) as file:
        for name, mask in regions.items():
            signals = file[name][()]
            signal = signals @ tuning.normal(size=(signals.shape[1], mask.sum()))
            betas[mask] += (np.sqrt(reliability[mask]) * signal[rows] / signal.std(axis=0)).T
            if session == 2:  # As when the head has moved, a few voxels leave the field of view.
                has_data.flat[np.flatnonzero(mask)[:_DROPOUTS_PER_REGION]] = False
    gain = random.uniform(0.7, 1.4) * random.uniform(0.9, 1.1, (*cortex.shape, 1))
    offset = random.uniform(0.5, 2) + random.normal(0, 0.5, (*cortex.shape, 1))
    stored = np.rint(300 * (gain * betas + offset) * has_data[..., None]).astype(np.int16)
    with atomic_path(files["betas"]) as partial, h5py.File(partial, "w", locking=False) as file:
        file.create_dataset("betas", data=stored.T, chunks=(trials, 1, 1, 1))
