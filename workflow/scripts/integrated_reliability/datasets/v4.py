"""Macaque V4 recordings of Cowley, Stan, Pillow and Smith (2023): a preset of kind `files`."""

from dataclasses import asdict, dataclass

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.datasets.base import ImportJob, InputFile, Needs, RecordingSize
from integrated_reliability.datasets.files.dataset import FilesDataset
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.datasets.published import PublishedDataset, PublishedFile

IMAGES = PublishedFile(
    "images",
    "images_210325.zip",
    "992774eca3508a2ad01accb1a31f5f3e3d90248c49f4eec314f2a915a263e454",
)
RESPONSES = PublishedFile(
    "responses_raw",
    "responses_210325.npy",
    "4008dbbf31a47d9b1b8d8da609f4a7a3433c7071f0e45c611c220b217dd75b76",
)
FILES = (IMAGES, RESPONSES)


@dataclass(frozen=True)
class V4(PublishedDataset):
    """The spike counts, and the zip whose sorted names label them."""

    kind = "v4"
    files = FILES
    megabytes = 4.4
    reader = staticmethod(FilesDataset.reader)

    @property
    def subjects(self) -> list[str]:
        """There is one."""
        return ["monkey"]

    def size(self, subject: str) -> RecordingSize:
        """Give the size of the published files, which their checksums fix."""
        return RecordingSize(trials=4840, images=640, channels=50)

    def image_source(self, stimulus_set: str) -> InputFile:
        """Give the zip."""
        return self.verified(IMAGES)

    def import_job(self, subject: str) -> ImportJob:
        """Describe the job, which may be planned before the files are there."""
        return ImportJob(list(map(self.verified, FILES)), {"subject": asdict(self._recording)})

    def inspect(self, needs: Needs) -> Inspection:
        """Verify the checksums, then look at the files as at any lab's."""
        found = self.inspect_files()
        if found.problems or found.findings:
            return found
        return FilesDataset(self.name, self.synthetic, (self._recording,)).inspect(needs)

    @property
    def _recording(self) -> SubjectFiles:
        return SubjectFiles(
            name=self.subjects[0],
            responses=self.path(RESPONSES),
            axes=["channels", "images", "repeats"],
            image_order="sorted",
            region="V4",
            images=self.path(IMAGES),
            zscore=False,
            sha256={file.name: file.sha256 for file in FILES},
        )
