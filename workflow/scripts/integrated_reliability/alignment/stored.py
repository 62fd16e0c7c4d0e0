"""Subjects and populations from the workflow's stored files."""

from collections.abc import Mapping, Sequence
from typing import Any

from integrated_reliability.alignment.population import Population
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.storage.activations import SeedActivations
from integrated_reliability.storage.atomic import FilePath
from integrated_reliability.storage.responses import read_responses


def stored_subject(
    path: FilePath, first: FilePath, split: Mapping[str, Any], *, with_values: bool = True
) -> Subject:
    """Load a subject; `split` has the subject's `name`, and its `folds`, `seed` and `twins`."""
    responses = read_responses(path, with_values=with_values)
    return Subject.prepare(
        responses=responses, first=read_responses(first, with_values=False), **split
    )


def stored_population(seeds: Sequence[str], paths: Sequence[FilePath]) -> Population:
    """Open activations lazily. `paths` has the same number of files for each seed, seed by seed."""
    each = len(paths) // len(seeds)
    return lambda images: {
        seed: SeedActivations(paths[position * each : (position + 1) * each], images)
        for position, seed in enumerate(seeds)
    }
