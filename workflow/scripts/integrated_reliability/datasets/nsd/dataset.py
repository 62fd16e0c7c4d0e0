"""Datasets of kind `nsd`: a local copy, or a server."""

import hashlib
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from integrated_reliability.common.fingerprint import fingerprint
from integrated_reliability.common.inspection import Inspection, refuse
from integrated_reliability.datasets.base import ImportJob, InputFile, Needs, RecordingSize, is_url
from integrated_reliability.datasets.nsd import release
from integrated_reliability.datasets.nsd.base import NsdLayout
from integrated_reliability.datasets.nsd.release import SHARED, SURFACE
from integrated_reliability.errors import InputError, listing, suggestion

_IMAGE_BYTES = 425 * 425 * 3
_SURFACE_VERTICES = 2 * 163_842
# Of subjects 1 to 8 at 1.8 mm, and on fsaverage.
_NSDGENERAL_VOXELS = (15_724, 14_278, 15_226, 13_153, 13_039, 17_907, 12_682, 14_386)
_NSDGENERAL_VERTICES = 37_984
# Other regions in units of nsdgeneral. These are generous guesses; they only size jobs.
_ATLAS_SHARE = {"nsdgeneral": 1.0, "streams": 2.0, "prf": 0.4, "floc": 0.4}
_CORTEX_SHARE, _LABEL_SHARE = 7.0, 0.25
# Bytes moved for each byte of the regions, measured on a full-size mock session.
_MOVED_PER_KEPT = 7.0
# 64 MB takes a fraction of a second to hash. A session's betas are larger, and atlases smaller.
_LARGEST_HASHED = 1 << 26
# Well inside the 255 bytes that disks allow a name.
_LONGEST_FOLDER_NAME = 80


class Nsd(NsdLayout):
    """The real experiment, wherever its files are."""

    @classmethod
    def parse(cls, entry: Mapping[str, Any], downloads: str) -> "Nsd":
        """Build a `RemoteNsd` or a `LocalNsd`, as `source` decides."""
        kind = RemoteNsd if is_url(entry["source"]) else LocalNsd
        return kind(entry["name"], entry["synthetic"], entry, downloads)

    def extra_targets(self, needs: Needs) -> list[str]:
        """Add the figure that the paper's authors published for NSD."""
        published = [f"results/{self.name}/figures/universality.png"]
        return [*super().extra_targets(needs), *(published if "model_pc" in needs.bases else [])]

    def released_sessions(self, subject: str) -> int:
        """Count the sessions that NSD published."""
        return release.RELEASED_SESSIONS[release.subject_index(subject)]

    @property
    def _limits(self) -> dict[str, int]:
        """`sessions`, for each subject that it limits. One number limits the shared images too."""
        stated = self.entry.get("sessions", {})
        if isinstance(stated, Mapping):
            return {release.subject_name(subject): count for subject, count in stated.items()}
        return dict.fromkeys([SHARED, *self.subjects], stated)

    def session_limit(self, name: str) -> int | None:
        """Count the released sessions, up to the configured limit."""
        if name == SHARED:
            return self._limits.get(name)
        released = self.released_sessions(name)
        return min(self._limits.get(name, released), released)

    def region_keys(self, subject: str) -> list[str]:
        """Name the regions' files, refusing a region that neither NSD nor the user's copy has."""
        for name in self.entry["regions"]:
            atlas = release.region_of(name).atlas
            if os.path.exists(self.path(release.atlas(self.where(subject), atlas)[0])):
                continue
            if atlas not in release.LABELS:
                raise InputError(
                    f"NSD has no region {name!r}. {suggestion(name, release.NAMED, 99)} "
                    "Any other label of an atlas is written ATLAS.LABEL, such as HCP_MMP1.MT."
                )
            if self.entry["space"] == SURFACE and atlas not in release.ON_FSAVERAGE:
                raise InputError(
                    f"NSD has no {name} on fsaverage, where its atlases are "
                    f"{listing(release.ON_FSAVERAGE)}. Use one of those, or a volume `space`."
                )
        return super().region_keys(subject)

    def size(self, subject: str) -> RecordingSize:
        """Forecast a subject's size from NSD's published counts."""
        trials = release.TRIALS_PER_SESSION * len(self.sessions(subject))
        # All 30,000 trials show 10,000 images. New ones grow rarer as sessions go by.
        images = round(10_000 * (1 - (1 - trials / 30_000) ** 2))
        voxels = _NSDGENERAL_VOXELS[release.subject_index(subject)]
        whole = {"func1pt8mm": voxels, "func1mm": 1.8**3 * voxels, SURFACE: _NSDGENERAL_VERTICES}
        share = min(sum(map(_share_of_nsdgeneral, self.entry["regions"])), _CORTEX_SHARE)
        return RecordingSize(trials, images, math.ceil(share * whole[self.entry["space"]]))

    def inspect(self, needs: Needs) -> Inspection:
        """Count what a local copy holds, or forecast it for a server, and estimate the costs."""
        found = Inspection(problems=self._missing_files(needs.images))
        is_whole, sizes = not found.problems, {}
        with found.collecting():
            release.require_accepted(self.entry["accept_terms"])
        found.problems += [
            f"`sessions` names {subject}, who is not among the `subjects` of {self.name}."
            for subject in sorted(self._limits.keys() - {SHARED, *self.subjects})
        ]
        for subject in self.subjects:
            measured = None
            with found.collecting():
                self.region_keys(subject)
                measured = self._measure(subject, needs.images, found) if is_whole else None
            size = sizes[subject] = measured or self.size(subject)
            about = "" if measured else "about "
            found.findings.append(
                f"{subject}: {len(self.sessions(subject))} of {self.released_sessions(subject)} "
                f"sessions, {size.trials:,} trials of {about}{size.images:,} images, "
                f"{about}{size.channels:,} channels."
            )
        memory_mb = max(self.reading_cost(subject, size)[0] for subject, size in sizes.items())
        values = [size.trials * size.channels for size in sizes.values()]
        # Sessions keep NSD's type, float32 on surfaces and int16 in volumes. Responses are float32.
        stored = ((4 if self.entry["space"] == SURFACE else 2) + 4) * sum(values)
        found.findings += [
            self._download_forecast(list(sizes.values()), needs.images),
            f"Disk: about {_bytes(stored)} for sessions and responses. Downloaded images, "
            "activations and results come on top.",
            f"Memory: about {_bytes(1e6 * memory_mb)} to read a subject. The largest subject's "
            f"responses, which the analysis loads, take {_bytes(4 * max(values))}.",
        ]
        return found

    def _missing_files(self, needs_images: bool) -> list[str]:
        """Say in a sentence each what is known to be lacking."""
        return []

    def _measure(self, subject: str, needs_images: bool, found: Inspection) -> RecordingSize | None:
        """Count from the files' headers, where they are at hand."""
        return None

    def _download_forecast(self, sizes: list[RecordingSize], needs_images: bool) -> str:
        return "Download: nothing; the local copy is read in place, its images too."


class LocalNsd(Nsd):
    """A copy of NSD on disk, which is read in place."""

    def _lacking(self, keys: Sequence[str]) -> list[str]:
        return [key for key in dict.fromkeys(keys) if not os.path.isfile(self.path(key))]

    def _job(self, keys: list[str], *stored: str, **params: object) -> ImportJob:
        """No rule makes the user's files, so their stamps say when they have changed."""
        if self._lacking(keys):
            self.require_files(needs_images=release.STIMULI in keys)
        given = [InputFile(self.path(key), made=False) for key in keys]
        job = super()._job([], *stored, **params, stamps={k: stamp(self.path(k)) for k in keys})
        return ImportJob([*given, *job.inputs], job.params)

    def betas_keys(self, subject: str, session: int) -> list[str]:
        """Name a session's betas; the NIfTI file stands in for a missing HDF5."""
        keys = super().betas_keys(subject, session)
        nifti = [key.replace(".hdf5", ".nii.gz") for key in keys]
        return nifti if self._lacking(keys) and not self._lacking(nifti) else keys

    def require_files(self, needs_images: bool) -> None:
        """Name all that the copy lacks, before Snakemake trips over the first file."""
        refuse(self._missing_files(needs_images))

    def _missing_files(self, needs_images: bool) -> list[str]:
        if not os.path.isdir(self.path("nsddata")):
            return [
                f"{os.path.abspath(self.path(''))} has no nsddata folder. Set `source` to the "
                "folder that holds nsddata and nsddata_betas, or to a URL with https://."
            ]
        found = Inspection()
        needed = [release.DESIGN, release.STIMULI] if needs_images else [release.DESIGN]
        for subject in self.subjects:
            needed += release.ncsnr(self.where(subject))
            with found.collecting():
                needed += self.region_keys(subject)
            sessions = self.sessions(subject)
            if gaps := [n for n in sessions if self._lacking(self.betas_keys(subject, n))]:
                fewer = f"set `sessions: {{{subject}: {gaps[0] - 1}}}` to use only the first"
                found.problems.append(
                    f"{subject} lacks {len(gaps)} of {len(sessions)} sessions in "
                    f"{os.path.dirname(self.path(self.first_betas_key(subject)))}: "
                    f"{', '.join(map(str, gaps))}. Fetch them (the last three were once withheld), "
                    f"or {fewer if gaps[0] > 1 else 'correct `space` and `betas`'}."
                )
        if absent := listing(self._lacking(needed), 10):
            found.problems.append(f"{self.path('')} lacks {absent}. Fetch them from NSD.")
        return found.problems

    def _measure(self, subject: str, needs_images: bool, found: Inspection) -> RecordingSize:
        from integrated_reliability.datasets.nsd import sessions, stimuli, voxels

        where = self.where(subject)
        selection = voxels.select(where)
        voxels.shipped_ncsnr(where, selection)
        found.findings += [
            f"{subject} has no voxels in {name}, which is left out for this subject."
            for name, inside in selection.members.items()
            if not inside.any()
        ]
        trials = sessions.count_trials(self.path(self.first_betas_key(subject)))
        shown, _ = stimuli.read_design(self.path(""), subject, trials * len(self.sessions(subject)))
        images = sorted(set(shown.tolist()))
        found.images[subject] = list(map(str, images))
        if needs_images:
            with voxels.open_hdf5(brick := self.path(release.STIMULI)) as file:
                stimuli.checked_pixels(file, images, brick)
        return RecordingSize(len(shown), len(images), len(selection.coordinates))


class NsdDownload(NamedTuple):
    """The files that a download needs first, what download_nsd.py is asked for, and its memory."""

    inputs: Sequence[InputFile]
    request: dict[str, Any]
    mem_mb: float


class RemoteNsd(Nsd):
    """NSD on a server, from which only the regions' voxels and the images shown are fetched.

    A download's path says all that decides its content, so datasets and projects can share it.
    """

    def url(self, key: str) -> str:
        """Give a file's address."""
        return f"{self.entry['source'].rstrip('/')}/{key}"

    def path(self, key: str) -> str:
        """Each server has a folder of its own, so that a mock never stands in for NSD."""
        origin = "public" if self.url("") == f"{release.PUBLIC_BUCKET}/" else _digest(self.url(""))
        return os.path.normpath(os.path.join(self.download_folder, "nsd", origin, key))

    def session_files(self, subject: str) -> list[str]:
        """List the downloaded sessions, in order."""
        regions = "+".join(sorted(self.entry["regions"]))
        regions = regions if len(regions) <= _LONGEST_FOLDER_NAME else _digest(regions)
        folder = f"voxels/{subject}/{self.entry['space']}/{self.entry['betas']}/{regions}"
        return [self.path(f"{folder}/session{number:02d}.h5") for number in self.sessions(subject)]

    def image_source(self, stimulus_set: str) -> InputFile:
        """Give a set's downloaded stimuli."""
        key = f"stimuli/{stimulus_set}/sessions-{self.session_limit(stimulus_set) or 'all'}.h5"
        return InputFile(self.path(key), made=True)

    def download_jobs(self, needs_images: bool) -> dict[str, NsdDownload]:
        """Map each download's path to its job."""

        def add(path: str, keys: list[str], mem_mb: float = 600, **request: object) -> None:
            request["accept_terms"] = self.entry["accept_terms"]
            jobs[path] = NsdDownload(self._job(keys).inputs, request, mem_mb)

        jobs: dict[str, NsdDownload] = {}
        for subject in self.subjects:
            where, regions = self.where(subject), self.region_keys(subject)
            for key in (release.DESIGN, *regions, *release.ncsnr(where)):
                add(self.path(key), [], url=self.url(key))
            for number, path in enumerate(self.session_files(subject), start=1):
                urls = list(map(self.url, self.betas_keys(subject, number)))
                add(path, regions, self.reading_cost(subject)[0], urls=urls, where=where)
        for name in (SHARED, *self.subjects) if needs_images else ():
            add(
                self.image_source(name).path,
                [release.DESIGN],
                wanted=self.stimulus_set(name),
                url=self.url(release.STIMULI),
                first_betas=self.url(self.first_betas_key(name)),
            )
        return jobs

    def downloads(self, needs_images: bool) -> list[str]:
        """List all that comes from the server."""
        return list(self.download_jobs(needs_images))

    def _download_forecast(self, sizes: list[RecordingSize], needs_images: bool) -> str:
        if self.entry["space"] == SURFACE:  # Whole files of float32.
            betas = 4.0 * _SURFACE_VERTICES * sum(size.trials for size in sizes)
        else:
            betas = _MOVED_PER_KEPT * 2 * sum(size.trials * size.channels for size in sizes)
        # A tenth of each subject's images are the shared ones.
        counts = [size.images for size in sizes]
        images = _IMAGE_BYTES * (0.9 * sum(counts) + 0.1 * max(counts)) if needs_images else 0
        return (
            f"Download: about {_bytes(betas)} of betas and {_bytes(images)} of images, less what "
            "is already there."
        )


def downloads_of(datasets: Iterable[RemoteNsd], folder: str) -> dict[str, NsdDownload]:
    """Map paths inside `folder` to jobs. Of datasets that share one, any that may fetch it wins."""
    return {
        os.path.relpath(path, folder): job
        for dataset in sorted(datasets, key=lambda each: each.entry["accept_terms"])
        for path, job in dataset.download_jobs(needs_images=True).items()
    }


def stamp(path: str) -> str:
    """Hash a small file. A whole NSD would take hours, so a large one gives its size and dates.

    Copying can keep the time of modification, but no program can set the time of the last change.
    """
    if (status := os.stat(path)).st_size > _LARGEST_HASHED:
        return f"{status.st_size} bytes, modified {status.st_mtime_ns}, {status.st_ctime_ns}"
    return fingerprint(path)


def _share_of_nsdgeneral(region: str) -> float:
    atlas, labels = release.region_of(region)
    whole = _ATLAS_SHARE.get(atlas.partition("-")[0], _CORTEX_SHARE)
    return min(whole, _ATLAS_SHARE["streams"]) * _LABEL_SHARE if labels else whole


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e8 else f"{count / 1e6:,.0f} MB"
