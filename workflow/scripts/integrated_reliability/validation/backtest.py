"""Check the planner on a subject's own data: forecast from a part, then measure the whole."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, islice

import numpy as np
import pandas as pd

from integrated_reliability.analysis.population import Population
from integrated_reliability.analysis.score import score
from integrated_reliability.analysis.scored import LayerScores
from integrated_reliability.analysis.subject import Subject
from integrated_reliability.common.analysis_settings import AnalysisSettings, PlannerSettings
from integrated_reliability.errors import InputError
from integrated_reliability.stats.asymptote.powers import HELD
from integrated_reliability.stats.design.trials import filled
from integrated_reliability.stats.fit.encoding import encode
from integrated_reliability.stats.fit.representation import Representation
from integrated_reliability.stats.reliability.correlations import XY
from integrated_reliability.stats.reliability.statistics import Aligned, correlate_dimensions
from integrated_reliability.tables.forecast import forecast_table

# The fewest that give r_xx.
_PILOT_SEEDS = 2
_QUARTERS = 4
_COLUMNS = [
    "subject",
    "region",
    "time",
    "population",
    "layer",
    "pilot",
    "seeds",
    "trials",
    "images",
    "similarity",
    "similarity_low",
    "similarity_high",
    "measured",
    "within",
    "pilot_brain_asymptote",
    "brain_asymptote",
    "synthetic",
]


def _first_repeats(subject: Subject, count: int) -> Subject:
    """Mark all later trials as missing."""
    values, later = subject.responses.values.copy(), subject.trials.rows[count:]
    values[later[later >= 0]] = np.nan
    return replace(subject, responses=replace(subject.responses, values=values))


def _measured(subject: Subject, seeds: list[Representation], channels: np.ndarray) -> float:
    """Correlate the mean of the seeds' predictions with the mean of the trials."""
    split, (averages, _) = subject.split, subject.trials.averaged(channels)
    targets = [filled(averages[split.training(fold)]) for fold in range(split.count)]
    aligned = Aligned(
        encode(seeds, split, targets).mean(axis=0)[None], averages[None, split.tested]
    )
    scored = correlate_dimensions([aligned], split.stimuli, {})
    return float(np.nanmean(scored.estimates.values[:, XY]))


def _more_seeds_and_trials(
    subject: Subject, population: Population, settings: AnalysisSettings
) -> pd.DataFrame:
    """Forecast from two seeds and half of the trials that every image has."""
    features = population.on(subject.split.names)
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
        settings,
    )
    forecast = forecast_table(pilot, PlannerSettings((len(features.seeds),), (trials,), ()))
    forecast = forecast[(forecast["seeds"] == len(features.seeds)) & (forecast["trials"] == trials)]
    columns = subject.responses.region_columns()
    measured = [
        _measured(
            whole, features.layer(layer).seeds, columns[region, None if np.isnan(time) else time]
        )
        for region, time, layer in forecast[["region", "time", "layer"]]
        .astype({"time": float})
        .values
    ]
    return forecast.assign(pilot=f"{_PILOT_SEEDS} seeds, {pilot_trials} trials", measured=measured)


def _brain_asymptotes(scores: list[LayerScores]) -> list[float]:
    return [one.pools.asymptotes.asymptote(HELD).value[0] for one in scores]


def _more_images(
    subject: Subject, population: Population, settings: AnalysisSettings
) -> Iterator[pd.DataFrame]:
    """Forecast from each quarter of the images. All are scored in folds."""
    split, responses = subject.split, replace(subject.responses, is_test=None)
    lots = np.random.default_rng(settings.seed).permutation(len(split.names)) % _QUARTERS
    quarter_of = dict(zip(split.names, lots[split.cluster_numbers], strict=True))
    quarters = np.array([quarter_of[image] for image in responses.images])

    def scores_on(trials: np.ndarray) -> list[LayerScores]:
        part = replace(
            responses,
            values=responses.values[trials],
            images=list(compress(responses.images, trials)),
            groups=responses.groups and list(compress(responses.groups, trials)),
        )
        prepared = Subject.prepare(subject.name, part, part, settings.folds, settings.seed)
        return score("channel", prepared, population, settings)[0]

    whole = scores_on(quarters >= 0)
    measured = forecast_table(whole, PlannerSettings((), (), ()))["similarity"].to_numpy()
    for quarter in range(_QUARTERS):
        pilot = scores_on(quarters == quarter)
        forecast = forecast_table(pilot, PlannerSettings((), (), (_QUARTERS,)))
        yield forecast[~forecast["is_current"]].assign(
            pilot=f"quarter {quarter + 1} of the images",
            measured=measured,
            pilot_brain_asymptote=_brain_asymptotes(pilot),
            brain_asymptote=_brain_asymptotes(whole),
        )


def backtest(subject: Subject, population: Population, settings: AnalysisSettings) -> pd.DataFrame:
    """Set forecasts in the channel basis beside what all the data give."""
    arguments = subject, population, replace(settings, control=True)
    table = pd.concat([_more_seeds_and_trials(*arguments), *_more_images(*arguments)])
    within = table["measured"].between(table["similarity_low"], table["similarity_high"])
    return table.assign(within=within)[_COLUMNS]
