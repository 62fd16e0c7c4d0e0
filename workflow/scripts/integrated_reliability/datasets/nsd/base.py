"""A dataset in NSD's layout: NSD itself, on disk or on a server, and the demo."""

import os
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from integrated_reliability.datasets.base import (
    Dataset,
    ImportJob,
    InputFile,
    Needs,
    Params,
    RecordingSize,
)
from integrated_reliability.datasets.nsd import release
from integrated_reliability.datasets.nsd.release import SHARED, StimulusSet, SubjectRegions


@dataclass(frozen=True)
class NsdLayout(Dataset):
    """What the rules of nsd.smk ask. `entry` has the config's keys of kind `nsd`."""

    entry: Mapping[str, Any] = field(hash=False)
    download_folder: str
    # The shared images.
    has_test_set = True

    @property
    def subjects(self) -> list[str]:
        """The subjects, as `subj01` and so on."""
        return list(dict.fromkeys(map(release.subject_name, self.entry["subjects"])))

    def stimulus_sets(self, subject: str) -> list[str]:
        """Name the shared images and the subject's own."""
        return [SHARED, subject]

    def image_source(self, stimulus_set: str) -> InputFile:
        """Give a set's stored stimuli."""
        return InputFile(f"results/{self.name}/stimuli/{stimulus_set}.h5", made=True)

    def extra_targets(self, needs: Needs) -> list[str]:
        """List the quality pages, and the maps and slice figures of channel results."""
        targets, is_volume = [], self.entry["space"] != release.SURFACE
        for subject in self.subjects:
            targets.append(f"results/{self.name}/quality/{subject}.html")
            targets += self.map_targets(subject, needs, is_volume=is_volume)
        return targets

    @abstractmethod
    def released_sessions(self, subject: str) -> int:
        """Count the sessions that exist."""

    def session_limit(self, name: str) -> int | None:
        """Count the sessions to use for a subject or the shared images. None means all."""
        return None

    def sessions(self, subject: str) -> range:
        """Number the sessions to use."""
        return range(1, (self.session_limit(subject) or self.released_sessions(subject)) + 1)

    def session_files(self, subject: str) -> list[str]:
        """List the stored sessions, in order."""
        folder = f"results/{self.name}/sessions/{subject}"
        return [f"{folder}/session{session:02d}.h5" for session in self.sessions(subject)]

    def path(self, key: str) -> str:
        """Give a file's place on disk."""
        return os.path.normpath(os.path.join(os.path.expanduser(self.entry["source"]), key))

    def where(self, subject: str) -> SubjectRegions:
        """Say which of a subject's voxels are read."""
        keys = {key: self.entry[key] for key in ("space", "betas", "regions")}
        return {"folder": self.path(""), "subject": subject, **keys}  # type: ignore[typeddict-item]

    def region_keys(self, subject: str) -> list[str]:
        """Name the atlases and label tables behind the regions."""
        keys = []
        for atlas, labels in map(release.region_of, sorted(self.entry["regions"])):
            keys += release.atlas(self.where(subject), atlas)
            keys += [release.label_table(subject, atlas)] if labels else []
        return list(dict.fromkeys(keys))

    def betas_keys(self, subject: str, session: int) -> list[str]:
        """Name a session's betas."""
        return release.betas(self.where(subject), session)

    def first_betas_key(self, stimulus_set: str) -> str:
        """Name the file whose header tells a stimulus set how long a session is."""
        return self.betas_keys(self.subjects[0] if stimulus_set == SHARED else stimulus_set, 1)[0]

    def stimulus_set(self, name: str) -> StimulusSet:
        """Describe a set, in the same way whichever other subjects are configured."""
        return {"folder": self.path(""), "name": name, "sessions": self.session_limit(name)}

    def _job(self, keys: list[str], *stored: str, **params: object) -> ImportJob:
        """Describe a job that reads some of NSD's files, and some `stored` by earlier jobs."""
        paths = [*map(self.path, keys), *stored]
        return ImportJob([InputFile(path, made=True) for path in paths], {"stamps": {}, **params})

    def session_job(self, subject: str, session: int) -> ImportJob:
        """Describe `extract_session`, which the order of the regions leaves alone."""
        betas = self.betas_keys(subject, session)
        where = self.where(subject) | {"regions": sorted(self.entry["regions"])}
        return self._job([*self.region_keys(subject), *betas], where=where, betas=betas)

    def stimuli_job(self, stimulus_set: str) -> ImportJob:
        """Describe `link_stimuli`."""
        return self._job([release.DESIGN, release.STIMULI], wanted=self.stimulus_set(stimulus_set))

    def check_job(self, subject: str) -> ImportJob:
        """Describe `check_subject`."""
        where, sessions = self.where(subject), self.session_files(subject)
        keys = [*self.region_keys(subject), release.DESIGN, *release.ncsnr(where)]
        return self._job(keys, *sessions, where=where, sessions=sessions)

    def responses_job(self, subject: str) -> ImportJob:
        """Describe `assemble_responses`, which reads all that the check reads, and the check."""
        check = f"results/{self.name}/quality/{subject}.h5"
        inputs, params = self.check_job(subject)
        own = {key: self.entry[key] for key in ("source", "zscore", "synthetic")}
        return ImportJob([*inputs, InputFile(check, made=True)], params | own | {"check": check})

    def page_params(self, subject: str) -> Params:
        """Give what a quality page says beyond the check itself."""
        shown = {key: self.entry[key] for key in ("space", "betas", "synthetic")}
        released = self.released_sessions(subject)
        return shown | {"dataset": self.name, "subject": subject, "released_sessions": released}

    def reading_cost(self, subject: str, size: RecordingSize | None = None) -> tuple[float, float]:
        """Forecast the MB to hold one session or 1,024 voxels, and the minutes to read all."""
        trials, _, channels = size or self.size(subject)
        session_values = trials / len(self.sessions(subject)) * channels
        return 400 + (30 * session_values + 16 * 1024 * trials) / 1e6, 15 + trials * channels / 5e7
