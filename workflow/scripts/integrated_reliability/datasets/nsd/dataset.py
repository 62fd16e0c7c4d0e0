"""Datasets of kind `nsd`: a local copy, or a server."""

import hashlib
import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from integrated_reliability.common.fingerprint import fingerprint
from integrated_reliability.common.inspection import Inspection, refuse
from integrated_reliability.datasets.base import InputFile, Needs, RecordingSize, is_url
from integrated_reliability.datasets.nsd import release
from integrated_reliability.datasets.nsd.base import SHARED, NsdLayout
from integrated_reliability.errors import InputError, listing

_IMAGE_BYTES = 425 * 425 * 3
_SURFACE_VERTICES = 2 * 163_842
# Of subjects 1 to 8 at 1.8 mm, and on fsaverage.
_NSDGENERAL_VOXELS = (15_724, 14_278, 15_226, 13_153, 13_039, 17_907, 12_682, 14_386)
_NSDGENERAL_VERTICES = 37_984
# Other regions in units of nsdgeneral. These are generous guesses; they only size jobs.
_ATLAS_SHARE = {"nsdgeneral": 1.0, "streams": 2.0, "prf-visualrois": 0.4, "prf-eccrois": 0.4}
_FLOC_SHARE, _CORTEX_SHARE, _LABEL_SHARE = 0.4, 7.0, 0.25
# Bytes moved for each byte of the regions, measured on a full-size mock session.
_MOVED_PER_KEPT = 7.0
# 64 MB takes a fraction of a second to hash. A session's betas are larger, and atlases smaller.
_LARGEST_HASHED = 1 << 26
# Well inside the 255 bytes that disks allow a name.
_LONGEST_FOLDER_NAME = 80


@dataclass(frozen=True)
class Nsd(NsdLayout):
    """The real experiment, wherever its files are.

    Attributes:
        accept_terms: whether the user has accepted NSD's terms.
        session_limit: `sessions`, if it is one number for all.
        subject_limits: `sessions`, if it gives numbers for some subjects.
        download_folder: the config's `downloads`.
    """

    accept_terms: bool
    session_limit: int | None
    subject_limits: tuple[tuple[str, int], ...]
    download_folder: str

    @classmethod
    def parse(cls, entry: Mapping[str, Any], downloads: str) -> "Nsd":
        """Build a `RemoteNsd` or a `LocalNsd`, as `source` decides."""
        sessions = entry.get("sessions")
        by_subject = sessions if isinstance(sessions, Mapping) else {}
        return (RemoteNsd if is_url(entry["source"]) else LocalNsd)(
            name=entry["name"],
            synthetic=entry["synthetic"],
            source=entry["source"],
            subject_names=tuple(dict.fromkeys(map(release.subject_name, entry["subjects"]))),
            regions=tuple(entry["regions"]),
            space=entry["space"],
            betas=entry["betas"],
            zscore=entry["zscore"],
            accept_terms=entry["accept_terms"],
            session_limit=sessions if isinstance(sessions, int) else None,
            subject_limits=tuple((release.subject_name(who), n) for who, n in by_subject.items()),
            download_folder=downloads,
        )

    def extra_targets(self, needs: Needs) -> list[str]:
        """Add the figure that the paper's authors published for NSD."""
        published = [f"results/{self.name}/figures/universality.png"]
        return [*super().extra_targets(needs), *(published if "model_pc" in needs.bases else [])]

    def released_sessions(self, subject: str) -> int:
        """Count the sessions that NSD published."""
        return release.RELEASED_SESSIONS[release.subject_index(subject)]

    def sessions(self, subject: str) -> range:
        """Number the released sessions, up to the configured limit."""
        return super().sessions(subject)[
            : dict(self.subject_limits).get(subject, self.session_limit)
        ]

    def _sessions_in_set(self, name: str) -> int | None:
        return self.session_limit if name == SHARED else len(self.sessions(name))

    def region_keys(self, subject: str) -> list[str]:
        """Name the regions' files, refusing a region that NSD does not have."""
        for name in sorted(self.regions):
            atlas = release.region_of(name).atlas
            if self._is_at_hand(release.atlas(subject, self.space, atlas)[0]):
                continue
            if name not in release.NAMED and atlas not in release.LABELS:
                raise release.unknown_region(name)
            if self.space == release.SURFACE and atlas not in release.ON_FSAVERAGE:
                raise InputError(
                    f"NSD has no {name} on fsaverage, where its atlases are "
                    f"{listing(release.ON_FSAVERAGE)}. Use one of those, or a volume `space`."
                )
        return super().region_keys(subject)

    def _is_at_hand(self, key: str) -> bool:
        """Whether the user has a file, which may be an atlas of their own."""
        return False

    def size(self, subject: str) -> RecordingSize:
        """Forecast a subject's size from NSD's published counts."""
        trials = release.TRIALS_PER_SESSION * len(self.sessions(subject))
        # All 30,000 trials show 10,000 images. New ones grow rarer as sessions go by.
        images = round(10_000 * (1 - (1 - trials / 30_000) ** 2))
        voxels = _NSDGENERAL_VOXELS[release.subject_index(subject)]
        nsdgeneral = {
            "func1pt8mm": voxels,
            "func1mm": 1.8**3 * voxels,
            release.SURFACE: _NSDGENERAL_VERTICES,
        }
        share = min(sum(map(_share_of_nsdgeneral, self.regions)), _CORTEX_SHARE)
        return RecordingSize(trials, images, math.ceil(share * nsdgeneral[self.space]))

    def inspect(self, needs: Needs) -> Inspection:
        """Count what a local copy holds, or forecast it for a server, and estimate the costs."""
        found = Inspection()
        with found.collecting():
            release.require_accepted(self.accept_terms)
        found.problems += [
            f"`sessions` names {subject}, who is not among the `subjects` of {self.name}."
            for subject, _ in self.subject_limits
            if subject not in self.subjects
        ]
        missing = self.missing_files(needs.images)
        found.problems += missing
        sizes = {}
        for subject in self.subjects:
            measured = None
            with found.collecting():
                self.region_keys(subject)
                measured = None if missing else self._measure(subject, needs.images, found)
            size = sizes[subject] = measured or self.size(subject)
            about = "" if measured else "about "
            found.findings.append(
                f"{subject}: {len(self.sessions(subject))} of {self.released_sessions(subject)} "
                f"sessions, {size.trials:,} trials of {about}{size.images:,} images, "
                f"{about}{size.channels:,} channels."
            )
        memory_mb = max(self.reading_memory_mb(subject, size) for subject, size in sizes.items())
        values = [size.trials * size.channels for size in sizes.values()]
        # Sessions keep NSD's type, float32 on surfaces and int16 in volumes. Responses are float32.
        stored = ((4 if self.space == release.SURFACE else 2) + 4) * sum(values)
        download, image_bytes = self._download(list(sizes.values()), needs.images)
        images = f", and {_bytes(image_bytes)} for the images at full size" if image_bytes else ""
        found.findings += [
            f"Download: {download}.",
            f"Disk: about {_bytes(stored)} for sessions and responses{images}. "
            "Activations and results come on top.",
            f"Memory: about {_bytes(1e6 * memory_mb)} to read a subject. The largest subject's "
            f"responses, which the analysis loads, take {_bytes(4 * max(values))}.",
        ]
        return found

    def missing_files(self, needs_images: bool) -> list[str]:
        """Say in a sentence each what is known to be lacking."""
        return []

    def _measure(self, subject: str, needs_images: bool, found: Inspection) -> RecordingSize | None:
        """Count from the files' headers, where they are at hand."""
        return None

    def _download(self, sizes: list[RecordingSize], needs_images: bool) -> tuple[str, float]:
        """Forecast the download in words, and the bytes of its images."""
        return "nothing; the local copy is read in place, its images too", 0


@dataclass(frozen=True)
class LocalNsd(Nsd):
    """A copy of NSD on disk, which is read in place."""

    def files(self, keys: list[str]) -> list[InputFile]:
        """Give the user's files, which no rule makes. If one is missing, name all that are."""
        if not all(map(self._is_at_hand, keys)):
            self.require_files(needs_images=release.STIMULI in keys)
        return [InputFile(self.path(key), made=False) for key in keys]

    def stamps(self, keys: Iterable[str]) -> dict[str, str]:
        """Identify the content of the user's files."""
        return {key: stamp(self.path(key)) for key in keys}

    def _is_at_hand(self, key: str) -> bool:
        return os.path.exists(self.path(key))

    def betas_keys(self, subject: str, session: int) -> list[str]:
        """Name a session's betas; the NIfTI file stands in for a missing HDF5."""
        keys = super().betas_keys(subject, session)
        nifti = keys[0].replace(".hdf5", ".nii.gz")
        return [nifti] if not self._is_at_hand(keys[0]) and self._is_at_hand(nifti) else keys

    def require_files(self, needs_images: bool) -> None:
        """Name all that the copy lacks, before Snakemake trips over the first file."""
        refuse(self.missing_files(needs_images))

    def missing_files(self, needs_images: bool) -> list[str]:
        """Say in a sentence each what the copy lacks."""
        if not os.path.isdir(self.path("nsddata")):
            return [
                f"{os.path.abspath(self.folder)} has no nsddata folder. Set `source` to the folder "
                "that holds nsddata and nsddata_betas, or to a URL that starts with https://."
            ]
        problems = []
        needed = [release.DESIGN, release.STIMULI] if needs_images else [release.DESIGN]
        for subject in self.subjects:
            needed += self.ncsnr_keys(subject)
            try:
                needed += self.region_keys(subject)
            except InputError as error:
                problems.append(str(error))
            problems += self._missing_sessions(subject)
        if absent := [key for key in dict.fromkeys(needed) if not os.path.isfile(self.path(key))]:
            problems.append(f"{self.folder} lacks {listing(absent, 10)}. Fetch them from NSD.")
        return problems

    def _missing_sessions(self, subject: str) -> list[str]:
        lacking = [
            session
            for session in self.sessions(subject)
            if not all(os.path.isfile(self.path(key)) for key in self.betas_keys(subject, session))
        ]
        if not lacking:
            return []
        if lacking[0] > 1:
            remedy = f"set `sessions: {{{subject}: {lacking[0] - 1}}}` to use only the first"
        else:
            remedy = "correct `space` and `betas`"
        return [
            f"{subject} lacks {len(lacking)} of {len(self.sessions(subject))} sessions in "
            f"{os.path.dirname(self.path(self.first_betas_key(subject)))}: "
            f"{', '.join(map(str, lacking))}. Fetch them (the last three were once withheld), "
            f"or {remedy}."
        ]

    def _measure(self, subject: str, needs_images: bool, found: Inspection) -> RecordingSize:
        from integrated_reliability.datasets.nsd import design, sessions, stimuli, voxels

        selection = voxels.select(self.subject_regions(subject))
        shipped = [self.path(key) for key in self.ncsnr_keys(subject)]
        selection.grid.require(voxels.read_map(shipped)[1], shipped[0])
        found.findings += [
            f"{subject} has no voxels in {name}, which is left out for this subject."
            for name, inside in selection.members.items()
            if not inside.any()
        ]
        trials = sessions.count_trials(Path(self.path(self.first_betas_key(subject))))
        shown = design.read_design(self.folder, subject).shown(trials * len(self.sessions(subject)))
        images = sorted(set(shown.tolist()))
        found.images[subject] = list(map(str, images))
        if needs_images:
            stimuli.require_pictures(self.path(release.STIMULI), images)
        return RecordingSize(len(shown), len(images), len(selection.coordinates))


@dataclass(frozen=True)
class RemoteNsd(Nsd):
    """NSD on a server, from which only the regions' voxels and the images shown are fetched.

    A download's path says all that decides its content, so datasets and projects can share it.
    """

    def url(self, key: str) -> str:
        """Give a file's address."""
        return f"{self.source.rstrip('/')}/{key}"

    @property
    def origin(self) -> str:
        """The server's folder among the downloads, so that a mock never stands in for NSD."""
        return "public" if self.url("") == f"{release.PUBLIC_BUCKET}/" else _digest(self.url(""))

    @property
    def folder(self) -> str:
        """Where the small files are kept, in NSD's layout."""
        return os.path.normpath(self._downloaded(""))

    def _downloaded(self, path: str) -> str:
        return os.path.join(self.download_folder, "nsd", self.origin, path)

    @property
    def _regions_folder(self) -> str:
        joined = "+".join(sorted(self.regions))
        return joined if len(joined) <= _LONGEST_FOLDER_NAME else _digest(joined)

    def session_files(self, subject: str) -> list[str]:
        """List the downloaded sessions, in order."""
        folder = f"voxels/{subject}/{self.space}/{self.betas}/{self._regions_folder}"
        return [self._downloaded(f"{folder}/session{n:02d}.h5") for n in self.sessions(subject)]

    def image_source(self, stimulus_set: str) -> InputFile:
        """Give a set's downloaded stimuli."""
        path = f"stimuli/{stimulus_set}/sessions-{self._sessions_in_set(stimulus_set) or 'all'}.h5"
        return InputFile(self._downloaded(path), made=True)

    def downloads(self, needs_images: bool) -> list[str]:
        """List all that comes from the server."""
        paths = [self.path(release.DESIGN)]
        for subject in self.subjects:
            paths += map(self.path, self.region_keys(subject) + self.ncsnr_keys(subject))
            paths += self.session_files(subject)
        if needs_images:
            paths += [self.image_source(name).path for name in (SHARED, *self.subjects)]
        return list(dict.fromkeys(paths))

    def wants(self, wildcards: Mapping[str, str]) -> bool:
        """Whether a download, given by the parts of its path, is one of this dataset's."""
        own = {
            "origin": self.origin,
            "space": self.space,
            "betas": self.betas,
            "regions": self._regions_folder,
        }
        if "stimulus_set" in wildcards:
            own["sessions"] = str(self._sessions_in_set(wildcards["stimulus_set"]) or "all")
        return all(wildcards.get(key, value) == value for key, value in own.items())

    def file_request(self, key: str) -> str:
        """Describe the download of a small file, as JSON."""
        return self._request(url=self.url(key))

    def session_request(self, subject: str, session: int) -> str:
        """Give the arguments of `download_session`, as JSON."""
        urls = [self.url(key) for key in self.betas_keys(subject, session)]
        return self._request(urls=urls, where=self.subject_regions(subject))

    def stimuli_request(self, stimulus_set: str) -> str:
        """Give the arguments of `download_stimuli`, as JSON."""
        return self._request(
            wanted=self.stimulus_set(stimulus_set),
            url=self.url(release.STIMULI),
            first_betas=self.url(self.first_betas_key(stimulus_set)),
            whole_file=self.path(release.STIMULI),
        )

    def _request(self, **arguments: object) -> str:
        return json.dumps({"accept_terms": self.accept_terms, **arguments})

    def _download(self, sizes: list[RecordingSize], needs_images: bool) -> tuple[str, float]:
        if self.space == release.SURFACE:  # Whole files of float32.
            betas = 4.0 * _SURFACE_VERTICES * sum(size.trials for size in sizes)
        else:
            betas = _MOVED_PER_KEPT * 2 * sum(size.trials * size.channels for size in sizes)
        # A tenth of each subject's images are the shared ones.
        counts = [size.images for size in sizes]
        images = _IMAGE_BYTES * (0.9 * sum(counts) + 0.1 * max(counts)) if needs_images else 0
        total = f"about {_bytes(betas)} of betas and {_bytes(images)} of images"
        return f"{total}, less what is already there", images


def downloader(datasets: Iterable[RemoteNsd], wildcards: Mapping[str, str]) -> RemoteNsd:
    """Find a dataset that wants a download, whose path names none; if any, one that may fetch."""
    parts = dict(wildcards.items())
    wanting = [dataset for dataset in datasets if dataset.wants(parts)]
    return max(wanting, key=lambda dataset: dataset.accept_terms)


def stamp(path: str) -> str:
    """Hash a small file. A whole NSD would take hours, so a large one gives its size and dates.

    Copying can keep the time of modification, but no program can set the time of the last change.
    """
    if os.path.isfile(path) and (status := os.stat(path)).st_size > _LARGEST_HASHED:
        return f"{status.st_size} bytes, modified {status.st_mtime_ns}, {status.st_ctime_ns}"
    return fingerprint(path)


def _share_of_nsdgeneral(region: str) -> float:
    atlas, labels = release.region_of(region)
    whole = _ATLAS_SHARE.get(atlas, _FLOC_SHARE if atlas.startswith("floc") else _CORTEX_SHARE)
    return min(whole, _ATLAS_SHARE["streams"]) * _LABEL_SHARE if labels else whole


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e8 else f"{count / 1e6:,.0f} MB"
