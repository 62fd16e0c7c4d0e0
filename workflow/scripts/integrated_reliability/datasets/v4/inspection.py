"""A quick look at the V4 recordings, where they are already on disk."""

import os

from integrated_reliability.datasets.files import inspection as files_inspection
from integrated_reliability.datasets.v4 import plan
from integrated_reliability.datasets.v4.release import verify
from integrated_reliability.pipeline.config import Settings
from integrated_reliability.pipeline.inspection import Inspection


def inspect(dataset: Settings, config: Settings) -> Inspection:
    """Verify the checksums, then look at the files as at any lab's."""
    paths = plan.paths(dataset, config["downloads"])
    if plan.is_remote(dataset) and not all(map(os.path.isfile, paths.values())):
        return Inspection(findings=[f"4.4 MB will be downloaded from {dataset['source']}"])
    found = Inspection()
    for key, path in paths.items():
        with found.collecting():
            verify(key, path)
    if found.problems:
        return found
    return files_inspection.inspect(plan.as_files(dataset, config["downloads"]), config)
