"""Score each voxel or unit."""

from collections.abc import Iterator

import numpy as np

from integrated_reliability.alignment.population import Features, Population
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.alignment.trials import filled
from integrated_reliability.analysis.encoding import control_facts, encode_with_controls
from integrated_reliability.analysis.scored import ALL_RANKS, Key, Scored, gather
from integrated_reliability.control.curve import ControlCurve
from integrated_reliability.pipeline.jobs import progress
from integrated_reliability.reliability.correlations import YY
from integrated_reliability.reliability.scoring import Aligned, Tally, tally

# Predictions and targets held at once, in values; more channels than that go in blocks.
_BLOCK = 250_000_000


def score_channels(
    subject: Subject, name: str, population: Population, *, seed: int, control: bool
) -> Iterator[Scored]:
    """Score every layer of the population called `name` in every region."""
    responses, split, trials = subject.responses, subject.split, subject.trials
    channels = np.unique(np.concatenate(list(responses.regions.values())))
    members = np.array([np.isin(channels, region) for region in responses.regions.values()])
    averages, counts = trials.averaged(channels)
    # By a power of two, which changes no digit, so that float32 can square any channel's unit.
    averages = np.ldexp(averages, -np.frexp(np.fmax.reduce(np.abs(averages)))[1], out=averages)
    noise, most = _training_noise(counts[split.training(0) if split.count == 1 else slice(None)])
    del counts
    features = Features(population(split.images))

    for layer in progress(features.layers, f"{subject.name} channels"):
        loaded = features.of(layer)
        scored, curve = _score_layer(
            subject, loaded.seeds, channels, averages, members, seed if control else None
        )
        facts = control_facts(curve, scored.estimates.values[:, YY], noise, most)
        facts.insert(0, "dimension", np.array(responses.channels, object)[channels])
        for position, region in enumerate(responses.regions):
            inside = members[position]
            yield gather(
                Key(subject.name, region, name, layer, "channel", "trials"),
                scored.select(inside),
                facts[inside].reset_index(drop=True),
                ([ALL_RANKS], np.ones((1, inside.sum()), bool)),
                split.stimuli,
                synthetic=bool(responses.metadata.get("synthetic")),
                curve=curve,
                distinct=loaded.distinct,
                first_pool=position,
            )


def _training_noise(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (images, channels) trial counts, find the arguments of `control_facts`."""
    present = counts > 0
    inverse = np.reciprocal(
        counts, where=present, out=np.zeros(counts.shape, np.float32), dtype="f"
    )
    images = np.maximum(present.sum(axis=0), 1)
    noise = np.maximum(inverse.sum(axis=0, dtype=np.float64) / images, 1e-6)
    # An image that a channel lacks trains it on the mean, which dilutes its signal.
    return noise, np.where(present.all(axis=0), np.inf, images / len(counts))


def _score_layer(
    subject: Subject,
    seeds: list[np.ndarray],
    channels: np.ndarray,
    averages: np.ndarray,
    members: np.ndarray,
    seed: int | None,
) -> tuple[Tally, ControlCurve | None]:
    split, trials = subject.split, subject.trials
    per_channel = (len(seeds) + trials.scored_repeats) * len(split.tested)
    step = max(1, _BLOCK // (per_channel + 2 * split.count * len(split.images)))
    tallies = []
    curves: list[ControlCurve | None] = []
    for start in range(0, len(channels), step):
        block = slice(start, start + step)
        targets = [filled(averages[split.training(fold), block]) for fold in range(split.count)]
        models, (curve,) = encode_with_controls(seeds, trials, targets, None if curves else seed)
        aligned = Aligned(models, trials.single(split.tested, channels[block]))
        tallies.append(tally([aligned], split.stimuli, members[:, block]))
        curves.append(curve)
        del targets, models, aligned
    return Tally.concatenate(tallies), curves[0]
