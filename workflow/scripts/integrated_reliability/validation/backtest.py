"""Check the planner on a subject's own data: forecast from a part, then measure the whole."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from integrated_reliability.alignment.encoding import encode
from integrated_reliability.alignment.population import Population
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.alignment.trials import filled
from integrated_reliability.analysis.score import score
from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.analysis_settings import AnalysisSettings, PlannerSettings
from integrated_reliability.reliability.correlations import XY
from integrated_reliability.reliability.statistics import Aligned, correlate_dimensions
from integrated_reliability.tables.forecast import forecast_table

# The fewest that give r_xx.
_PILOT_SEEDS = 2


def _first_repeats(subject: Subject, count: int) -> Subject:
    """Mark all later trials as missing."""
    values, later = subject.responses.values.copy(), subject.trials.rows[count:]
    values[later[later >= 0]] = np.nan
    return replace(subject, responses=replace(subject.responses, values=values))


def _measured(subject: Subject, seeds: list[np.ndarray], channels: np.ndarray) -> float:
    """Correlate the mean of the seeds' predictions with the mean of the trials."""
    split, (averages, _) = subject.split, subject.trials.averaged(channels)
    targets = [filled(averages[split.training(fold)]) for fold in range(split.count)]
    aligned = Aligned(
        encode(seeds, split, targets).mean(axis=0)[None], averages[None, split.tested]
    )
    scored = correlate_dimensions([aligned], split.stimuli, {})
    return float(np.nanmean(scored.estimates.values[:, XY]))


def backtest(subject: Subject, population: Population, settings: AnalysisSettings) -> pd.DataFrame:
    """Forecast from two seeds and half of the trials that every image has, in the channel basis."""
    features = population.on(subject.split.images)
    trials = int((subject.trials.rows >= 0).all(axis=1).sum())
    if trials < 3 or len(features.seeds) <= _PILOT_SEEDS:
        raise InputError(
            "The planner's check needs 3 seeds, and 3 trials of every image; "
            f"{population.name!r} has "
            f"{len(features.seeds)} and {subject.name!r} has {trials}. Run it on other data."
        )
    pilot_trials, whole = max(2, trials // 2), _first_repeats(subject, trials)
    pilot, _ = score(
        "channel",
        _first_repeats(subject, pilot_trials),
        replace(population, seeds=dict(islice(population.seeds.items(), _PILOT_SEEDS))),
        replace(settings, control=True),
    )
    forecast = forecast_table(pilot, PlannerSettings((len(features.seeds),), (trials,), ()))
    forecast = forecast[(forecast["seeds"] == len(features.seeds)) & (forecast["trials"] == trials)]
    measured = [
        _measured(whole, features.layer(layer).seeds, subject.responses.regions[region])
        for region, layer in zip(forecast["region"], forecast["layer"], strict=True)
    ]
    labels = ["subject", "region", "population", "layer", "seeds", "trials"]
    return forecast[
        [*labels, "similarity", "similarity_low", "similarity_high", "synthetic"]
    ].assign(
        pilot_seeds=_PILOT_SEEDS,
        pilot_trials=pilot_trials,
        measured=measured,
        within=(forecast["similarity_low"] <= measured) & (forecast["similarity_high"] >= measured),
    )
