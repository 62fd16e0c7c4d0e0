"""Ready-made datasets: a few published files, each known by its checksum."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from integrated_reliability.common.fingerprint import file_sha256
from integrated_reliability.common.inspection import Inspection
from integrated_reliability.datasets.base import Download, ImportedDataset, InputFile, is_url
from integrated_reliability.errors import InputError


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


@dataclass(frozen=True)
class PublishedDataset(ImportedDataset):
    """The `files` at `source`, a folder or a URL. Downloads go to `download_folder`."""

    files: ClassVar[tuple[PublishedFile, ...]]
    megabytes: ClassVar[float]
    source: str
    download_folder: str

    @classmethod
    def parse(cls, entry: Mapping[str, Any], downloads: str) -> Self:
        """Build it from its one key."""
        return cls(entry["name"], False, entry["source"], downloads)

    def published_files(self) -> dict[str, Download]:
        """Give all files, unless `source` is a folder."""
        if not is_url(self.source):
            return {}
        base = self.source.rstrip("/")
        return {
            f"{self.kind}/{name}": Download(f"{base}/{folder}/{name}", sha256)
            for folder, name, sha256 in self.files
        }

    def downloads(self, needs_images: bool) -> list[str]:
        """List all files. They are small, so the images come even without a network to see them."""
        return list(map(self.path, self.files)) if is_url(self.source) else []

    def inspect_files(self) -> Inspection:
        """Verify the checksums. The result is empty if all files are there and right."""
        found = Inspection()
        at_hand = [f for f in self.files if not is_url(self.source) or os.path.isfile(self.path(f))]
        for file in at_hand:
            with found.collecting():
                file.verify(self.path(file))
        if len(at_hand) < len(self.files):
            found.findings.append(f"{self.megabytes} MB will be downloaded from {self.source}")
        return found

    def path(self, file: PublishedFile) -> str:
        """Say where a file is, or will be."""
        if is_url(self.source):
            return os.path.join(self.download_folder, self.kind, file.name)
        nested = os.path.join(self.source, file.folder, file.name)
        flat = os.path.join(self.source, file.name)
        return os.path.normpath(nested if os.path.isfile(nested) else flat)

    def verified(self, file: PublishedFile) -> InputFile:
        """Give a job's input. A local copy is verified here, and a download by its own job."""
        if not is_url(self.source):
            file.verify(self.path(file))
        return InputFile(self.path(file), made=is_url(self.source))
