"""The V4 recordings, in the stored format."""

from typing import Any

from integrated_reliability.datasets.files.responses import import_responses
from integrated_reliability.datasets.v4.release import FILES, verify
from integrated_reliability.storage.atomic import FilePath


def import_v4(settings: dict[str, Any], output: FilePath) -> None:
    """Verify both files, then read them as any lab's are read."""
    for key in FILES:
        verify(key, settings[key])
    import_responses(settings, output)
