"""A synthetic miniature in NSD's layout, written from NSD's manual with none of the reader's code.

Every beta encodes its voxel and its trial, unless `signal` asks for repeats that agree.
"""

from dataclasses import dataclass, field
from pathlib import Path

import h5py
import nibabel
import numpy as np
from scipy.io import savemat

B3 = "betas_fithrf_GLMdenoise_RR"
# Deliberately not NSD's integers: a reader must take them from the table.
VISUAL_LABELS = {"Unknown": 0, "V2v": 1, "V1d": 2, "V2d": 3, "V1v": 4, "hV4": 5}


def coded(x, y, z, trial):
    """The stored integer for a voxel in a trial that is counted over all sessions."""
    return 3000 * z + 400 * y + 47 * x + trial * (1 + (x + 2 * y + 3 * z) % 5) - 12000


def picture(nsd_id, side):
    """Red is the image's row; green rises downwards and blue to the right."""
    down, right = np.indices((side, side))
    return np.stack([np.full_like(down, nsd_id % 256), down, right], axis=-1).astype(np.uint8)


def save_volume(path, values, affine):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(values, affine), path)


def save_surface(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    shaped = values.reshape(len(values), 1, 1, *values.shape[1:]).astype(np.float32)
    nibabel.save(nibabel.MGHImage(shaped, np.eye(4)), path)


@dataclass
class MockNsd:
    """Subject s has a volume of `shape` plus s - 1 in x. Each image is planned three times."""

    root: Path
    sessions: dict = field(default_factory=lambda: {1: 3, 2: 2})
    shape: tuple = (5, 7, 6)
    own: int = 14
    shared: int = 6
    trials: int = 20
    side: int = 8
    space: str = "func1pt8mm"
    version: str = B3
    nifti: bool = False
    signal: bool = False

    def __post_init__(self):
        self.root = Path(self.root)
        self.random = np.random.default_rng(7)
        people = max(self.sessions)
        ids = self.random.permutation(self.shared + people * self.own + 5) + 1
        self.sharedix = np.sort(ids[: self.shared])
        own = ids[self.shared : -5].reshape(people, self.own)
        self.subjectim = np.hstack([np.tile(self.sharedix, (people, 1)), own])
        self.ordering = self.random.permutation(np.repeat(np.arange(self.own + self.shared), 3)) + 1
        self.write_design(self.ordering)
        brick = self.root / "nsddata_stimuli/stimuli/nsd/nsd_stimuli.hdf5"
        brick.parent.mkdir(parents=True)
        with h5py.File(brick, "w") as file:
            file["imgBrick"] = np.stack([picture(row, self.side) for row in range(len(ids))])
        self.values = {}
        for subject in self.sessions:
            self._write_subject(subject)

    def entry(self, **changes):
        """The dataset's entry in a config."""
        return {
            "name": "mock",
            "kind": "nsd",
            "source": str(self.root),
            "accept_terms": True,
            "synthetic": True,
            "subjects": list(self.sessions),
            "sessions": {f"subj{subject:02d}": count for subject, count in self.sessions.items()},
            "space": self.space,
            "betas": self.version,
            **changes,
        }

    def shown(self, subject):
        """The nsdId of each trial that was run."""
        slots = self.ordering[: self.trials * self.sessions[subject]]
        return [int(self.subjectim[subject - 1][slot - 1]) - 1 for slot in slots]

    def betas_folder(self, subject):
        return self.root / f"nsddata_betas/ppdata/subj{subject:02d}/{self.space}/{self.version}"

    def shape_of(self, subject):
        return (self.shape[0] + subject - 1, *self.shape[1:])

    def affine(self, subject):
        affine = np.diag([1.8, 1.8, 1.8, 1.0])
        affine[:3, 3] = -0.9 * np.array(self.shape_of(subject))
        return affine

    def write_design(self, ordering):
        folder = self.root / "nsddata/experiments/nsd"
        folder.mkdir(parents=True, exist_ok=True)
        fields = {
            "masterordering": ordering,
            "subjectim": self.subjectim,
            "sharedix": self.sharedix,
        }
        narrow = {name: np.atleast_2d(value).astype(np.uint16) for name, value in fields.items()}
        savemat(folder / "nsd_expdesign.mat", narrow)

    def write_session(self, subject, session, values):
        """Store (X, Y, Z, trials). A surface is the flattened volume, negated on the right."""
        folder, name = self.betas_folder(subject), f"betas_session{session:02d}"
        folder.mkdir(parents=True, exist_ok=True)
        if self.space == "fsaverage":
            for side, sign in (("lh", 1), ("rh", -1)):
                flat = sign * values.reshape(-1, values.shape[3]) / 300
                save_surface(folder / f"{side}.{name}.mgh", flat)
        elif self.nifti:
            save_volume(folder / f"{name}.nii.gz", values, self.affine(subject))
        else:
            with h5py.File(folder / f"{name}.hdf5", "w") as file:
                reversed_axes = values.transpose(3, 2, 1, 0)
                file.create_dataset("betas", data=reversed_axes, chunks=(values.shape[3], 1, 1, 1))

    def _write_subject(self, subject):
        shape = self.shape if self.space == "fsaverage" else self.shape_of(subject)
        x, y, z = np.indices(shape)
        snr = self.random.uniform(0, 1.5, shape)
        shown = self.shown(subject)
        if self.signal:
            tuning = self.random.normal(size=(*shape, self.subjectim.max()))
            noise = self.random.normal(size=(*shape, len(shown)))
            values = 300 * (snr[..., None] * tuning[..., shown] + noise)
        else:
            snr = np.ones(shape)
            values = coded(x[..., None], y[..., None], z[..., None], np.arange(len(shown)))
        self.values[subject] = values.astype(np.int16)
        for session, part in enumerate(np.split(self.values[subject], self.sessions[subject], 3)):
            self.write_session(subject, session + 1, part)
        # x = 0 lies outside cortex. nsdgeneral is y < 4, and the visual label is z.
        atlases = {
            "nsdgeneral": np.where(x == 0, -1, y < 4),
            "prf-visualrois": np.where(x == 0, -1, np.where((y < 5) & (z < 5), z, 0)),
        }
        name = f"subj{subject:02d}"
        table = self.root / f"nsddata/freesurfer/{name}/label/prf-visualrois.mgz.ctab"
        table.parent.mkdir(parents=True)
        table.write_text("".join(f"{n} \t{label}\n" for label, n in VISUAL_LABELS.items()))
        if self.space == "fsaverage":
            for side in ("lh", "rh"):
                labels = self.root / f"nsddata/freesurfer/fsaverage/label/{side}.nsdgeneral.mgz"
                save_surface(labels, ((y < 4) if side == "lh" else (y < 2)).ravel())
                save_surface(self.betas_folder(subject) / f"{side}.ncsnr.mgh", snr.ravel())
            return
        for atlas, labels in atlases.items():
            path = self.root / f"nsddata/ppdata/{name}/{self.space}/roi/{atlas}.nii.gz"
            save_volume(path, labels.astype(np.float32), self.affine(subject))
        ncsnr = self.betas_folder(subject) / "ncsnr.nii.gz"
        save_volume(ncsnr, snr.astype(np.float32), self.affine(subject))
