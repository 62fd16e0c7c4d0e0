"""Which stimuli train and which test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from integrated_reliability.stats.reliability.standardise import Stimuli, cluster_numbers

NEVER_TESTED = -1


@dataclass(frozen=True)
class Split:
    """One subject's stimuli, in folds.

    Attributes:
        names: (stimuli,) distinct.
        keys: (stimuli,) the names that folds are dealt by. Different pictures of two subjects can
            have one key, so responses are never joined on it.
        folds: (stimuli,) the fold that tests each one, or NEVER_TESTED.
        clusters: (stimuli,) labels of the units that were sampled: a group, a set of twins, or
            else the stimulus.
    """

    names: list[str]
    keys: list[str]
    folds: np.ndarray
    clusters: list[str]

    @property
    def count(self) -> int:
        """The number of folds; 1 for a fixed test set."""
        return int(self.folds.max()) + 1

    def training(self, fold: int) -> np.ndarray:
        """Index the stimuli that a fold is fitted on."""
        return np.flatnonzero(self.folds != fold)

    @property
    def training_size(self) -> float:
        """The mean number of stimuli that a fold is fitted on."""
        return len(self.names) - len(self.tested) / self.count

    @cached_property
    def cluster_names(self) -> list[str]:
        """The distinct clusters, in the order of the stimuli."""
        return list(dict.fromkeys(self.clusters))

    @cached_property
    def cluster_numbers(self) -> np.ndarray:
        """(stimuli,) each one's position in `cluster_names`."""
        return cluster_numbers(self.clusters)

    @cached_property
    def halves(self) -> list[np.ndarray]:
        """Index two random halves of the clusters, each with half of every fold."""
        numbers = self.cluster_numbers
        _, firsts = np.unique(numbers, return_index=True)
        lots = np.random.default_rng(0).random(len(firsts))
        sides = np.argsort(np.lexsort([lots, self.folds[firsts]])) % 2
        return [np.flatnonzero(sides[numbers] == side) for side in range(2)]

    @cached_property
    def sample(self) -> np.ndarray:
        """Index the stimuli that asymptotes are measured on: all, but for a fixed test set.

        Its few stimuli would add little, and its training stimuli are decomposed anyway.
        """
        return self.training(0) if self.count == 1 else np.arange(len(self.names))

    def testing(self, fold: int) -> np.ndarray:
        """Index the stimuli that a fold is scored on."""
        return np.flatnonzero(self.folds == fold)

    @cached_property
    def tested(self) -> np.ndarray:
        """Index all test stimuli, fold after fold: the order of every aligned array."""
        return np.concatenate([self.testing(fold) for fold in range(self.count)])

    @cached_property
    def stimuli(self) -> Stimuli:
        """Describe the test stimuli to the estimator."""
        return Stimuli(
            fold_sizes=tuple(len(self.testing(fold)) for fold in range(self.count)),
            clusters=tuple(self.clusters[stimulus] for stimulus in self.tested),
        )

    def agrees_with(self, other: "Split") -> bool:
        """Whether every stimulus that both have is in the same fold."""
        theirs = dict(zip(other.keys, other.folds, strict=True))
        pairs = zip(self.keys, self.folds, strict=True)
        return self.count == other.count and all(theirs.get(i, fold) == fold for i, fold in pairs)
