"""Check the planner on a subject's own data: forecast from a part, then measure the whole."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from integrated_reliability.alignment.encoding import encode
from integrated_reliability.alignment.population import Features, Population
from integrated_reliability.alignment.ridge import Targets
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.alignment.trials import filled
from integrated_reliability.analysis.channel import score_channels
from integrated_reliability.errors import InputError
from integrated_reliability.reliability.correlations import XY
from integrated_reliability.reliability.scoring import Aligned, tally
from integrated_reliability.tables.plan import plan_table

_PILOT_SEEDS = 2


def _first_repeats(subject: Subject, count: int) -> Subject:
    """Mark all later trials as missing."""
    values, later = subject.responses.values.copy(), subject.trials.rows[count:]
    values[later[later >= 0]] = np.nan
    return replace(subject, responses=replace(subject.responses, values=values))


def _measured(subject: Subject, seeds: list[np.ndarray], channels: np.ndarray) -> float:
    """Correlate the mean of the seeds' predictions with the mean of the trials."""
    split, (averages, _) = subject.split, subject.trials.averaged(channels)
    targets = [Targets(filled(averages[split.training(fold)])) for fold in range(split.count)]
    aligned = Aligned(
        encode(seeds, split, targets).mean(axis=0)[None], averages[None, split.tested]
    )
    scored = tally([aligned], split.stimuli, np.zeros((0, len(channels)), bool))
    return float(np.nanmean(scored.estimates.values[:, XY]))


def backtest(subject: Subject, name: str, population: Population, *, seed: int) -> pd.DataFrame:
    """Forecast from two seeds and half of the trials that every image has, in the channel basis."""
    features = Features(population(subject.split.images))
    trials = int((subject.trials.rows >= 0).all(axis=1).sum())
    if trials < 3 or len(features.seeds) <= _PILOT_SEEDS:
        raise InputError(
            f"The planner's check needs 3 seeds, and 3 trials of every image; {name!r} has "
            f"{len(features.seeds)} and {subject.name!r} has {trials}. Run it on other data."
        )
    pilot_trials, whole = max(2, trials // 2), _first_repeats(subject, trials)
    pilot = score_channels(
        _first_repeats(subject, pilot_trials),
        name,
        lambda images: dict(islice(population(images).items(), _PILOT_SEEDS)),
        seed=seed,
        control=True,
    )
    plan = plan_table(pilot, [len(features.seeds)], [trials])
    plan = plan[(plan["seeds"] == len(features.seeds)) & (plan["trials"] == trials)]
    measured = [
        _measured(whole, features.of(layer).seeds, subject.responses.regions[region])
        for region, layer in zip(plan["region"], plan["layer"], strict=True)
    ]
    labels = ["subject", "region", "population", "layer", "seeds", "trials"]
    return plan[[*labels, "similarity", "similarity_low", "similarity_high", "synthetic"]].assign(
        pilot_seeds=_PILOT_SEEDS,
        pilot_trials=pilot_trials,
        measured=measured,
        within=(plan["similarity_low"] <= measured) & (plan["similarity_high"] >= measured),
    )
