"""The bases that exist, and what each needs. The Snakefile asks here, so imports stay light."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from integrated_reliability.common import costs

if TYPE_CHECKING:
    from integrated_reliability.analysis.basis import Basis, BetweenSubjects, WithinSubject


@dataclass(frozen=True)
class BasisEntry:
    """How to run one basis.

    Attributes:
        rule: the name of its rule in the workflow.
        within_subject: imports the basis, with a subject's trials as the brain's replicates.
        cost: the memory and time of one subject's job.
        between_subjects: imports it with subjects as the replicates, if it can do that.
        between_cost: the memory and time of that, for a number of subjects.
        needs_components: whether it reads the principal components of each region.
        needs_first_subject: whether it reads the features of the first subject's images too.
        fits: whether it fits the layers on each fold's training images.
        ignores: keys of `analysis` that it does not read, so that changing them reruns nothing.
    """

    rule: str
    within_subject: "Callable[[], WithinSubject]"
    cost: Callable[[costs.Workload], costs.Cost]
    between_subjects: "Callable[[], BetweenSubjects] | None" = None
    between_cost: Callable[[costs.Workload, int], costs.Cost] = costs.score_between_subjects
    needs_components: bool = False
    needs_first_subject: bool = False
    fits: bool = True
    ignores: tuple[str, ...] = ()


def _channels() -> "WithinSubject":
    from integrated_reliability.analysis.channel import Channels

    return Channels


def _brain_pcs() -> "WithinSubject":
    from integrated_reliability.analysis.brain_pc import BrainPCs

    return BrainPCs


def _model_pcs() -> "WithinSubject":
    from integrated_reliability.analysis.model_pc import ModelPCs

    return ModelPCs


def _model_pcs_between_subjects() -> "BetweenSubjects":
    from integrated_reliability.analysis.model_pc import ModelPCsBetweenSubjects

    return ModelPCsBetweenSubjects


def _cka() -> "Callable[..., Basis]":
    from integrated_reliability.analysis.geometry import cka

    return cka


def _rsa() -> "Callable[..., Basis]":
    from integrated_reliability.analysis.geometry import rsa

    return rsa


_OF_RSA = ("rsa_distance", "rsa_comparison")
_OF_FITS = ("components", "reference_seeds", "control", "least_readout_exponent")

BASES = {
    "channel": BasisEntry(
        "score_channels",
        _channels,
        costs.score_channels,
        ignores=("components", "reference_seeds", *_OF_RSA),
    ),
    "brain_pc": BasisEntry(
        "score_brain_pcs",
        _brain_pcs,
        costs.score_brain_pcs,
        needs_components=True,
        ignores=("reference_seeds", *_OF_RSA),
    ),
    "model_pc": BasisEntry(
        "score_model_pcs",
        _model_pcs,
        costs.score_model_pcs,
        between_subjects=_model_pcs_between_subjects,
        needs_components=True,
        needs_first_subject=True,
        ignores=("control", "least_readout_exponent", *_OF_RSA),
    ),
    "cka": BasisEntry(
        "score_cka",
        _cka,
        costs.score_geometry,
        between_subjects=_cka,
        between_cost=costs.score_geometry_between_subjects,
        fits=False,
        ignores=(*_OF_FITS, *_OF_RSA),
    ),
    "rsa": BasisEntry(
        "score_rsa",
        _rsa,
        costs.score_geometry,
        between_subjects=_rsa,
        between_cost=costs.score_geometry_between_subjects,
        fits=False,
        ignores=_OF_FITS,
    ),
}


def list_analyses(subjects: Sequence[str], bases: Sequence[str]) -> list[tuple[str | None, str]]:
    """List one population's (subject, basis) in the tables' order; None is between subjects."""
    between = [basis for basis in bases if BASES[basis].between_subjects and len(subjects) > 1]
    return [
        *((subject, basis) for subject in subjects for basis in bases),
        *((None, basis) for basis in between),
    ]
