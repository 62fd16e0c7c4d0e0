"""Say whether a model is wrong, or the data too noisy to tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np

from integrated_reliability.stats.asymptote.control import grown
from integrated_reliability.stats.asymptote.powers import HELD, SHARED, SIGNAL, Powers
from integrated_reliability.stats.reliability.correlations import XX, XY, YY
from integrated_reliability.stats.reliability.intervals import Scores, ceiling, gradient
from integrated_reliability.stats.reliability.shared_noise import OrderEffects
from integrated_reliability.stats.reliability.uncertainty import NORMAL_QUANTILE, Estimates
from integrated_reliability.stats.rows import Interval

MISMATCH, NETWORK_MISMATCH = "mismatch", "network_mismatch"
RELIABILITY_LIMITED, UNDETERMINED = "reliability_limited", "undetermined"
# How a basis deals with fitting error, as stored scores name it: by an asymptote, by fitting
# nothing, or not at all, since it decodes the model or asymptotes are turned off.
READOUT, NOTHING_FITTED, DECODED, ABSENT = "readout", "nothing fitted", "decoded", "absent"


class Reason(StrEnum):
    """Why a row has its verdict. A row gets the first that applies."""

    BELOW_MARGIN = auto()
    ABOVE_MARGIN = auto()
    NO_VALUES = auto()
    NO_REPEATS = auto()
    NOT_A_TEST = auto()
    NO_ASYMPTOTE = auto()
    NO_MODEL_CEILING = auto()
    NO_BRAIN_CEILING = auto()
    FEW_STIMULI = auto()
    NO_SIGNAL = auto()
    TRIAL_ORDER = auto()
    UNLIKE_NOISE = auto()
    EXTRAPOLATED = auto()
    HOLDS_MARGIN = auto()
    FEW_CHANNELS = auto()
    MANY_TESTS = auto()


@dataclass(frozen=True)
class Case:
    """Rows to be judged. All arrays are (rows,).

    Attributes:
        method: how the fitting error was dealt with, which decides what is tested.
        scores: those of the `estimates`, before the `order` of the trials widens them.
        attainable: the score that the whole region's geometry would get on these few channels.
        families: the rows at which a further family of tests starts.
    """

    method: str
    estimates: Estimates
    powers: Powers
    scores: Scores
    order: OrderEffects
    attainable: np.ndarray
    families: Sequence[int] = ()

    @property
    def single(self) -> np.ndarray:
        """Whether a row is about one network, whose seed variation is unknown."""
        return np.isnan(self.estimates.values[:, XX])

    @property
    def score(self) -> Interval:
        """The score without fitting error, which a verdict rests on."""
        if self.method == NOTHING_FITTED:
            return Interval(
                *np.where(self.single, self.scores.brain_corrected, self.scores.corrected)
            )
        held, shared = (self.powers.asymptote(part) for part in (HELD, SHARED))
        return Interval(*np.where(self.single, held, shared))

    def chances(self, level: np.ndarray) -> np.ndarray:
        """Give the (2, rows) p-values for a score below the level, and for one above it."""
        if self.method == NOTHING_FITTED:
            return _corrected_chances(self.estimates.where_unknown(XX, self.single), level)
        held, shared = (self.powers.chances(part, level) for part in (HELD, SHARED))
        return np.where(self.single, held, shared)


def _corrected_chances(estimates: Estimates, level: np.ndarray) -> np.ndarray:
    """Test r_xy - level x ceiling against 0, which does not divide by an uncertain ceiling.

    Either claim needs a ceiling, so neither is surer than that r_xx and r_yy are positive.
    """
    values, ones = estimates.values, np.ones(len(level))
    value, along = ceiling(values)
    distance = values[:, XY] - level * value
    error = estimates.error(gradient(0, ones, 0) - level[:, None] * along)
    no_ceiling = np.maximum(
        estimates.error(gradient(ones, 0, 0)).probability_below(-values[:, XX]),
        estimates.error(gradient(0, 0, ones)).probability_below(-values[:, YY]),
    )
    return np.maximum([error.probability_below(side) for side in (distance, -distance)], no_ceiling)


def discoveries(
    chances: np.ndarray, allowed: np.ndarray, rate: float, families: Sequence[int] = ()
) -> np.ndarray:
    """Apply Benjamini and Hochberg's procedure in each family, to rows whose interval agrees.

    Rows that are not `allowed` stay in the family: the same data ruled them out.
    """
    # SciPy has this, but importing scipy.stats would double the time of most table jobs.
    chances = np.where(allowed & np.isfinite(chances), chances, np.inf)
    found = []
    for own in np.split(chances, families):
        ordered = np.sort(own)
        passes = ordered * len(ordered) <= rate * np.arange(1, len(ordered) + 1)
        found.append(own <= ordered[passes].max(initial=-1))
    return np.concatenate(found)


class Judgement(NamedTuple):
    """The (rows,) verdicts and reasons, and the `score` that they rest on.

    Attributes:
        more_stimuli: the multiple of the stimuli that would settle an extrapolated row, if its
            estimate stayed as it is.
    """

    verdict: np.ndarray
    reason: np.ndarray
    score: np.ndarray
    more_stimuli: np.ndarray


def _more_stimuli(powers: Powers, score: Interval, margin: float) -> np.ndarray:
    """Shrink the interval until it clears the margin.

    Its sampling error falls with the root of the stimuli, and the rest with what is extrapolated.
    """
    end = np.where(score.value < margin, score.high, score.low)
    shrink = np.clip((margin**2 - score.value**2) / (end**2 - score.value**2), 0, 1)
    bracket = powers.bracket
    learnt = np.clip((powers.root(bracket.floor) / np.fmax(score.value, end)) ** 2, 0.05, 0.99)
    multiples = np.geomspace(1.25, 100, 20)[:, None]
    left = (1 - grown(learnt, multiples, bracket.rate)) / (1 - learnt)
    enough = np.maximum(left, multiples**-0.5) <= shrink
    return np.where(enough.any(axis=0), multiples[enough.argmax(axis=0), 0], np.inf)


@np.errstate(divide="ignore", invalid="ignore")
def judge(case: Case, margin: float, false_discovery_rate: float) -> Judgement:
    """Find the rows whose score is credibly below the margin, and those credibly above it."""
    score, bracket = case.score, case.powers.bracket
    (_, low, high), (least, most) = case.order.widen(score), case.order.factors
    (chance_below, _), (_, chance_above) = case.chances(margin * least), case.chances(margin * most)
    tests = false_discovery_rate, case.families
    below = discoveries(chance_below, high < margin * case.attainable, *tests)
    above = discoveries(chance_above, low > margin, *tests)
    verdict = np.select(
        [below & case.single, below, above],
        [NETWORK_MISMATCH, MISMATCH, RELIABILITY_LIMITED],
        UNDETERMINED,
    )

    (r_xx, r_xy, r_yy), no_powers = case.estimates.values.T, np.isnan(case.powers.signal)
    is_open = (low <= margin) & (high >= margin)
    signal_error = np.sqrt(case.powers.estimates.stimuli[:, SIGNAL, SIGNAL])
    unbounded = np.isinf(score.high - score.low) | (
        case.powers.signal <= NORMAL_QUANTILE * signal_error
    )
    applies = {
        Reason.BELOW_MARGIN: below,
        Reason.ABOVE_MARGIN: above,
        Reason.NO_VALUES: np.isnan(r_xy),
        Reason.NO_REPEATS: np.isnan(r_yy) & no_powers,
        Reason.NOT_A_TEST: case.method == DECODED,
        Reason.NO_ASYMPTOTE: case.method not in (READOUT, NOTHING_FITTED),
        Reason.NO_MODEL_CEILING: (case.method == NOTHING_FITTED) & (r_xx <= 0),
        Reason.NO_BRAIN_CEILING: np.isnan(score.value) & (r_yy <= 0),
        Reason.FEW_STIMULI: (case.method == READOUT) & no_powers,
        Reason.NO_SIGNAL: unbounded | np.isnan(score.value),
        Reason.TRIAL_ORDER: is_open & ((score.high < margin) | (score.low > margin)),
        Reason.UNLIKE_NOISE: is_open & (bracket.noise_doubt > (1 - margin) * case.powers.signal),
        Reason.EXTRAPOLATED: is_open & np.isfinite(bracket.exponent),
        Reason.HOLDS_MARGIN: is_open,
        Reason.FEW_CHANNELS: (high < margin) & (high >= margin * case.attainable),
    }
    conditions = [np.broadcast_to(condition, len(verdict)) for condition in applies.values()]
    reason = np.select(conditions, [code.value for code in applies], Reason.MANY_TESTS.value)
    more = np.where(
        reason == Reason.EXTRAPOLATED, _more_stimuli(case.powers, score, margin), np.nan
    )
    return Judgement(verdict, reason, score.value, more)
