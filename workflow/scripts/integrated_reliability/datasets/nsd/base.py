"""A dataset in NSD's layout: NSD itself, on disk or on a server, and the demo."""

import os
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from integrated_reliability.datasets.base import Dataset, InputFile, Needs, Params, RecordingSize
from integrated_reliability.datasets.nsd import release
from integrated_reliability.datasets.nsd.release import StimulusSet, SubjectRegions

# The stimulus set of the images that all subjects saw. The other sets bear a subject's name.
SHARED = "shared"


@dataclass(frozen=True)
class NsdLayout(Dataset):
    """What the rules that read NSD's layout ask. The fields are the config's keys of kind `nsd`."""

    source: str
    subject_names: tuple[str, ...]
    regions: tuple[str, ...]
    space: str
    betas: str
    zscore: bool

    @property
    def subjects(self) -> list[str]:
        """The subjects, as `subj01` and so on."""
        return list(self.subject_names)

    @property
    def has_test_set(self) -> bool:
        """The shared images are the test set."""
        return True

    def stimulus_sets(self, subject: str) -> list[str]:
        """Name the shared images and the subject's own."""
        return [SHARED, subject]

    def image_source(self, stimulus_set: str) -> InputFile:
        """Give a set's stored stimuli."""
        return InputFile(f"results/{self.name}/stimuli/{stimulus_set}.h5", made=True)

    def extra_targets(self, needs: Needs) -> list[str]:
        """List the quality pages, and the maps and slice figures of channel results."""
        targets = []
        for subject in self.subjects:
            targets.append(f"results/{self.name}/quality/{subject}.html")
            targets += self.map_targets(subject, needs, is_volume=self.space != release.SURFACE)
        return targets

    @abstractmethod
    def released_sessions(self, subject: str) -> int:
        """Count the sessions that exist."""

    def sessions(self, subject: str) -> range:
        """Number the sessions to use."""
        return range(1, self.released_sessions(subject) + 1)

    def session_files(self, subject: str) -> list[str]:
        """List the stored sessions, in order."""
        folder = f"results/{self.name}/sessions/{subject}"
        return [f"{folder}/session{session:02d}.h5" for session in self.sessions(subject)]

    @property
    def folder(self) -> str:
        """Where the files lie on disk."""
        return os.path.normpath(os.path.expanduser(self.source))

    def path(self, key: str) -> str:
        """Give a file's place on disk."""
        return os.path.join(self.folder, key)

    def files(self, keys: list[str]) -> list[InputFile]:
        """Give files as a job's inputs."""
        return [InputFile(self.path(key), made=True) for key in keys]

    def betas_files(self, subject: str, session: int) -> list[InputFile]:
        """Give a session's betas."""
        return self.files(self.betas_keys(subject, session))

    def ncsnr_files(self, subject: str) -> list[InputFile]:
        """Give the shipped ncsnr map."""
        return self.files(self.ncsnr_keys(subject))

    def region_files(self, subject: str) -> list[InputFile]:
        """Give the atlases and label tables."""
        return self.files(self.region_keys(subject))

    def stamps(self, keys: Iterable[str]) -> dict[str, str]:
        """Identify the content of a user's files. Snakemake tracks those that rules make."""
        return {}

    def betas_keys(self, subject: str, session: int) -> list[str]:
        """Name a session's betas."""
        return release.betas(subject, self.space, self.betas, session)

    def first_betas_key(self, stimulus_set: str) -> str:
        """Name the file whose header tells a stimulus set how long a session is."""
        return self.betas_keys(self.subjects[0] if stimulus_set == SHARED else stimulus_set, 1)[0]

    def ncsnr_keys(self, subject: str) -> list[str]:
        """Name the shipped ncsnr map."""
        return release.ncsnr(subject, self.space, self.betas)

    def region_keys(self, subject: str) -> list[str]:
        """Name the atlases and label tables behind the regions."""
        keys = []
        for atlas, labels in map(release.region_of, sorted(self.regions)):
            keys += release.atlas(subject, self.space, atlas)
            if labels:
                keys.append(release.label_table(subject, atlas))
        return list(dict.fromkeys(keys))

    def subject_regions(self, subject: str) -> SubjectRegions:
        """Say which of a subject's voxels are read."""
        return SubjectRegions(
            folder=self.folder, subject=subject, space=self.space, regions=list(self.regions)
        )

    def stimulus_set(self, name: str) -> StimulusSet:
        """Describe a set, in the same way whichever other subjects are configured."""
        # Shared images fall on the same trials for everyone, so any subject's design will do.
        subject = "subj01" if name == SHARED else name
        return StimulusSet(
            folder=self.folder,
            subject=subject,
            sessions=self._sessions_in_set(name),
            shared=name == SHARED,
        )

    def _sessions_in_set(self, name: str) -> int | None:
        """Count the sessions whose images a set holds. With None, it need not wait for betas."""
        return None

    def subject_stamps(self, subject: str, *more_keys: str) -> dict[str, str]:
        """Identify the files behind a subject's regions, and some others."""
        return self.stamps([*self.region_keys(subject), *more_keys])

    def session_params(self, subject: str, session: int) -> Params:
        """Give the arguments of `extract_session`, which the order of the regions leaves alone."""
        return {
            "where": self.subject_regions(subject) | {"regions": sorted(self.regions)},
            "stamps": self.subject_stamps(subject, *self.betas_keys(subject, session)),
        }

    def stimuli_params(self, stimulus_set: str) -> Params:
        """Give the arguments of `link_stimuli`."""
        stamps = self.stamps([release.DESIGN, release.STIMULI])
        return {"wanted": self.stimulus_set(stimulus_set), "stamps": stamps}

    def responses_params(self, subject: str) -> Params:
        """Give the arguments of `assemble_responses`."""
        record = {"source": self.source, "betas": self.betas, "synthetic": self.synthetic}
        return {"where": self.subject_regions(subject), "zscore": self.zscore, "record": record}

    def page_params(self, subject: str) -> Params:
        """Give what a quality page says beyond the check itself."""
        return {
            "dataset": self.name,
            "subject": subject,
            "space": self.space,
            "betas": self.betas,
            "synthetic": self.synthetic,
            "released_sessions": self.released_sessions(subject),
        }

    def reading_memory_mb(self, subject: str, size: RecordingSize | None = None) -> float:
        """Forecast the peak of a job that holds one session, or all trials of 1,024 voxels."""
        trials, _, channels = size or self.size(subject)
        session_values = trials / len(self.sessions(subject)) * channels
        return 400 + (30 * session_values + 16 * 1024 * trials) / 1e6

    def reading_minutes(self, subject: str) -> float:
        """Forecast the time of a job that reads all of a subject's sessions."""
        trials, _, channels = self.size(subject)
        return 10 + trials * channels / 5e7
