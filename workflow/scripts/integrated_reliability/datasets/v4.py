"""Macaque V4 recordings of Cowley, Stan, Pillow and Smith (2023): a preset of kind `files`."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from integrated_reliability.datasets.base import (
    Download,
    ImportedDataset,
    ImportJob,
    InputFile,
    Needs,
    Reader,
    RecordingSize,
    is_url,
)
from integrated_reliability.datasets.files.dataset import FilesDataset
from integrated_reliability.datasets.files.subject import SubjectFiles
from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.fingerprint import file_sha256
from integrated_reliability.pipeline.inspection import Inspection


class PublishedFile(NamedTuple):
    """A file of the authors' repository."""

    folder: str
    name: str
    sha256: str

    def verify(self, path: str) -> None:
        """Refuse a copy that is absent, or is not the published file."""
        if not os.path.isfile(path):
            raise InputError(
                f"There is no file {path}. Set `source` to a folder that holds {self.name}, or "
                "remove `source` to download it."
            )
        if (found := file_sha256(path)) != self.sha256:
            raise InputError(
                f"{path} is not the published file: its SHA-256 is {found}, and should be "
                f"{self.sha256}. Fetch it again, or read changed data with `kind: files`."
            )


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
class V4(ImportedDataset):
    """The recordings at `source`, a folder or a URL. Downloads go to `download_folder`."""

    kind = "v4"
    source: str
    download_folder: str

    @classmethod
    def parse(cls, entry: Mapping[str, Any], downloads: str) -> "V4":
        """Build it from its one key."""
        return cls(entry["name"], False, entry["source"], downloads)

    @property
    def subjects(self) -> list[str]:
        """There is one."""
        return ["monkey"]

    def size(self, subject: str) -> RecordingSize:
        """Give the size of the published files, which their checksums fix."""
        return RecordingSize(trials=4840, images=640, channels=50)

    def image_source(self, stimulus_set: str) -> InputFile:
        """Give the zip."""
        return self._verified(IMAGES)

    def published_files(self) -> dict[str, Download]:
        """Give both files, unless `source` is a folder."""
        if not is_url(self.source):
            return {}
        base = self.source.rstrip("/")
        return {
            f"v4/{name}": Download(f"{base}/{folder}/{name}", sha256)
            for folder, name, sha256 in FILES
        }

    def downloads(self, needs_images: bool) -> list[str]:
        """List both files: the zip is needed even without a network, since it names the images."""
        return list(map(self._path, FILES)) if is_url(self.source) else []

    @staticmethod
    def reader() -> Reader:
        """Give the reader of a lab's files."""
        from integrated_reliability.datasets.files.responses import import_responses

        return import_responses

    def import_job(self, subject: str) -> ImportJob:
        """Describe the job, which may be planned before the files are there."""
        return ImportJob(list(map(self._verified, FILES)), {"subject": asdict(self._recording)})

    def inspect(self, needs: Needs) -> Inspection:
        """Verify the checksums, then look at the files as at any lab's."""
        found = Inspection()
        at_hand = [f for f in FILES if not is_url(self.source) or os.path.isfile(self._path(f))]
        for file in at_hand:
            with found.collecting():
                file.verify(self._path(file))
        if len(at_hand) < len(FILES):
            found.findings.append(f"4.4 MB will be downloaded from {self.source}")
        if found.problems or found.findings:
            return found
        recording = self._recording
        return FilesDataset(self.name, self.synthetic, (recording,)).inspect(needs)

    @property
    def _recording(self) -> SubjectFiles:
        return SubjectFiles(
            name=self.subjects[0],
            responses=self._path(RESPONSES),
            axes=["channels", "images", "repeats"],
            image_order="sorted",
            region="V4",
            images=self._path(IMAGES),
            zscore=False,
            sha256={file.name: file.sha256 for file in FILES},
        )

    def _path(self, file: PublishedFile) -> str:
        """Say where a file is, or will be."""
        if is_url(self.source):
            return os.path.join(self.download_folder, "v4", file.name)
        nested = os.path.join(self.source, file.folder, file.name)
        flat = os.path.join(self.source, file.name)
        return os.path.normpath(nested if os.path.isfile(nested) else flat)

    def _verified(self, file: PublishedFile) -> InputFile:
        """Give a job's input. A local copy is verified here, and a download by its own job."""
        if not is_url(self.source):
            file.verify(self._path(file))
        return InputFile(self._path(file), made=is_url(self.source))
