"""One configured copy of NSD: its subjects and sessions, and the paths that follow from them."""

import hashlib
import os
from dataclasses import dataclass

from integrated_reliability.datasets.nsd import keys
from integrated_reliability.datasets.nsd.regions import (
    LABELS,
    NAMED,
    ON_FSAVERAGE,
    region_of,
    unknown_region,
)
from integrated_reliability.errors import InputError, listing
from integrated_reliability.pipeline.config import Settings

RELEASED_SESSIONS = (40, 40, 32, 30, 40, 32, 40, 30)
SHARED = "shared"

# In the download folder, a path says all that decides the file's content.
DOWNLOADED_FILE = "nsd/{origin}/{key}"
DOWNLOADED_SESSION = "nsd/{origin}/voxels/{subject}/{space}/{betas}/{regions}/session{session}.h5"
DOWNLOADED_STIMULI = "nsd/{origin}/stimuli/{stimulus_set}/sessions-{sessions}.h5"
SESSION = "results/{dataset}/sessions/{subject}/session{session}.h5"
STIMULI = "results/{dataset}/stimuli/{stimulus_set}.h5"
CHECK = "results/{dataset}/quality/{subject}.h5"
QUALITY_PAGE = "results/{dataset}/quality/{subject}.html"
MAPS = "results/{dataset}/maps/{subject}/{population}"
SLICES = "results/{dataset}/figures/slices/{subject}/{population}"


def subject_name(subject: int | str) -> str:
    """Spell 1, "1" and "subj01" alike."""
    return f"subj{int(str(subject).removeprefix('subj')):02d}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Copy:
    """An entry of kind `nsd`. `generated` means that rules make its files."""

    dataset: Settings
    downloads: str = ""
    generated: bool = False

    @property
    def is_remote(self) -> bool:
        """Whether the source is a server."""
        return keys.is_url(self.dataset["source"])

    @property
    def subjects(self) -> list[str]:
        """The subjects' names."""
        return list(dict.fromkeys(map(subject_name, self.dataset["subjects"])))

    @property
    def origin(self) -> str:
        """The server's folder among the downloads, so that a mock never stands in for NSD."""
        return "public" if self.url("") == f"{keys.PUBLIC_BUCKET}/" else _digest(self.url(""))

    @property
    def folder(self) -> str:
        """Where the small files lie, in NSD's layout."""
        if self.is_remote:
            return os.path.normpath(self._downloaded(DOWNLOADED_FILE, key=""))
        return os.path.normpath(os.path.expanduser(self.dataset["source"]))

    @property
    def regions_key(self) -> str:
        """The regions as one folder name."""
        joined = "+".join(sorted(self.dataset["regions"]))
        return joined if len(joined) <= 80 else _digest(joined)

    def url(self, key: str) -> str:
        """Give a file's address."""
        return f"{self.dataset['source'].rstrip('/')}/{key}"

    def path(self, key: str) -> str:
        """Give a file's place on disk."""
        return os.path.join(self.folder, key)

    def released(self, subject: str) -> int:
        """Count the sessions that exist."""
        if self.generated:
            return self.dataset["sessions"][subject]
        return RELEASED_SESSIONS[int(subject.removeprefix("subj")) - 1]

    def sessions(self, subject: str) -> range:
        """Number the sessions to use."""
        limit = self.dataset.get("sessions")
        if isinstance(limit, dict):
            limit = {subject_name(key): count for key, count in limit.items()}.get(subject)
        return range(1, min(limit or self.released(subject), self.released(subject)) + 1)

    def betas_keys(self, subject: str, session: int) -> list[str]:
        """Name a session's betas; in a local copy, the NIfTI file stands in for a missing HDF5."""
        found = keys.betas(subject, self.dataset["space"], self.dataset["betas"], session)
        nifti = found[0].replace(".hdf5", ".nii.gz")
        if self.is_remote or os.path.exists(self.path(found[0])):
            return found
        return [nifti] if os.path.exists(self.path(nifti)) else found

    def ncsnr_keys(self, subject: str) -> list[str]:
        """Name the shipped ncsnr map."""
        return keys.ncsnr(subject, self.dataset["space"], self.dataset["betas"])

    def region_keys(self, subject: str) -> list[str]:
        """Name the atlases and label tables behind the regions."""
        found = []
        for name in sorted(self.dataset["regions"]):
            region = region_of(name)
            atlas = keys.atlas(subject, self.dataset["space"], region.atlas)
            found += atlas + ([keys.label_table(subject, region.atlas)] if region.labels else [])
            if self.generated or (not self.is_remote and os.path.exists(self.path(atlas[0]))):
                continue
            if name not in NAMED and region.atlas not in LABELS:
                raise unknown_region(name)
            if self.dataset["space"] == keys.SURFACE and region.atlas not in ON_FSAVERAGE:
                raise InputError(
                    f"NSD has no {name} on fsaverage, where its atlases are "
                    f"{listing(ON_FSAVERAGE)}. Use one of those, or a volume `space`."
                )
        return list(dict.fromkeys(found))

    def selection(self, subject: str) -> Settings:
        """Give the arguments of `selection.select`."""
        regions, space = self.dataset["regions"], self.dataset["space"]
        return {"folder": self.folder, "subject": subject, "space": space, "regions": regions}

    def stimulus_set(self, name: str) -> Settings:
        """Describe a set for `stimuli.images_of`, whichever other subjects are configured."""
        if name == SHARED:
            # Shared images fall on the same trials for everyone, so any subject's design will do.
            limit = self.dataset.get("sessions")
            subject, sessions = "subj01", limit if isinstance(limit, int) else None
        else:
            # All of a generated set is used, so that it need not wait for the betas.
            subject, sessions = name, None if self.generated else len(self.sessions(name))
        shared = name == SHARED
        return {"folder": self.folder, "subject": subject, "sessions": sessions, "shared": shared}

    def session_files(self, subject: str) -> list[str]:
        """List the stored sessions, in order."""
        numbers = [f"{session:02d}" for session in self.sessions(subject)]
        if self.is_remote:
            parts = {key: self.dataset[key] for key in ("space", "betas")}
            parts |= {"subject": subject, "regions": self.regions_key}
            return [self._downloaded(DOWNLOADED_SESSION, session=n, **parts) for n in numbers]
        name = self.dataset["name"]
        return [SESSION.format(dataset=name, subject=subject, session=n) for n in numbers]

    def stimuli_file(self, name: str) -> str:
        """Give the path of a stored stimulus set."""
        if self.is_remote:
            sessions = self.stimulus_set(name)["sessions"] or "all"
            return self._downloaded(DOWNLOADED_STIMULI, stimulus_set=name, sessions=sessions)
        return STIMULI.format(dataset=self.dataset["name"], stimulus_set=name)

    def _downloaded(self, pattern: str, **parts: object) -> str:
        return os.path.join(self.downloads, pattern.format(origin=self.origin, **parts))
