"""Score the model's PCs with subjects, not trials, as the brain's instances."""

from collections.abc import Iterator, Sequence

import numpy as np

from integrated_reliability.alignment.model_components import model_components
from integrated_reliability.alignment.population import Features, Population
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.analysis.decodings import Decoded, SubjectDecodings
from integrated_reliability.analysis.model_pc import score_decoded, tested_images
from integrated_reliability.analysis.scored import ALL_SUBJECTS, Key, Scored
from integrated_reliability.reliability.standardise import FEWEST_STIMULI


def score_between_subjects(
    subjects: Sequence[SubjectDecodings],
    first: Subject,
    name: str,
    population: Population,
    *,
    components: int,
    reference_seeds: int,
) -> Iterator[Scored]:
    """Score each region that two subjects have, on the first's test images that two saw."""
    anchor, synthetic = first.split, bool(first.responses.metadata.get("synthetic"))
    features = Features(population(anchor.images))
    tested = tested_images(features, anchor)
    regions = dict.fromkeys(region for subject in subjects for region, _ in subject.decoded)
    for layer in features.layers:
        loaded = features.of(layer)
        seeds = loaded.seeds
        model = model_components(seeds, seeds, anchor, anchor, reference_seeds, components)
        for region in regions:
            having = [subject for subject in subjects if (region, layer) in subject.decoded]
            rows = np.array([_positions(tested, subject.images) for subject in having])
            rows[:, (rows >= 0).sum(axis=0) < 2] = -1
            if (rows >= 0).any(axis=0).sum() < FEWEST_STIMULI:
                continue
            each = [subject.decoded[region, layer] for subject in having]
            planted = [one.planted for one in each if one.planted is not None]
            decoded = Decoded(
                _stack([one.real for one in each], rows), _stack(planted, rows) if planted else None
            )
            key = Key(ALL_SUBJECTS, region, name, layer, "model_pc", "subjects")
            yield score_decoded(key, model, decoded, anchor.stimuli, synthetic, loaded.distinct)


def _positions(wanted: Sequence[str], images: Sequence[str]) -> list[int]:
    position = {image: row for row, image in enumerate(images)}
    return [position.get(image, -1) for image in wanted]


def _stack(decodings: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """Join (references, 1, images, PCs) arrays by (subjects, images) `rows`; -1 is missing."""
    stacked = np.hstack([values[:, :, own] for values, own in zip(decodings, rows, strict=True)])
    stacked[:, rows < 0] = np.nan
    return stacked
