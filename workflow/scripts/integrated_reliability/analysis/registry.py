"""The bases that exist, and what each needs. The Snakefile asks here, so imports stay light."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from integrated_reliability.common import costs

if TYPE_CHECKING:
    from integrated_reliability.analysis.basis import Basis, BetweenSubjects, WithinSubject

# A subject, or None for the comparison between subjects, and a basis.
Analysis = tuple[str | None, str]


@dataclass(frozen=True)
class BasisEntry:
    """What one basis is, and how to run it.

    Attributes:
        rule: the name of its rule, for datasets too large to be scored in one job.
        heading: its name in figures and in the report.
        description: a sentence for the report's methods, in which `{components}` and the other
            keys of `analysis` stand for their values.
        within_subject: imports the basis, with a subject's trials as the brain's replicates.
        cost: the memory and time of one subject's job.
        between_subjects: imports it with subjects as the replicates, if it can do that.
        between_cost: the memory and time of that, for a number of subjects.
        ranked: whether its dimensions are ranks, named 1, 2 and so on.
        tests_model: whether its score is a test of the model, and so gets a verdict.
        needs_components: whether it reads the principal components of each region.
        needs_first_subject: whether it reads the features of the first subject's images too.
        fits: whether it fits the layers on each fold's training images. If not, more images
            would not raise its score.
        ignores: keys of `analysis` that it does not read, so that changing them reruns nothing.
    """

    rule: str
    heading: str
    description: str
    within_subject: "Callable[[], WithinSubject]"
    cost: Callable[[costs.Workload], costs.Cost]
    between_subjects: "Callable[[], BetweenSubjects] | None" = None
    between_cost: Callable[[costs.Workload, int], costs.Cost] = costs.score_between_subjects
    ranked: bool = False
    tests_model: bool = True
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
        "Channels",
        "Each model's features were mapped to each channel.",
        _channels,
        costs.score_channels,
        ignores=("components", "reference_seeds", *_OF_RSA),
    ),
    "brain_pc": BasisEntry(
        "score_brain_pcs",
        "Brain PCs",
        "Each model's features were mapped to at most {components} principal components (PCs) "
        "of the responses.",
        _brain_pcs,
        costs.score_brain_pcs,
        ranked=True,
        needs_components=True,
        ignores=("reference_seeds", *_OF_RSA),
    ),
    "model_pc": BasisEntry(
        "score_model_pcs",
        "Decoded model PCs",
        "At most {components} principal components of a model were decoded from the responses.",
        _model_pcs,
        costs.score_model_pcs,
        between_subjects=_model_pcs_between_subjects,
        ranked=True,
        tests_model=False,
        needs_components=True,
        needs_first_subject=True,
        ignores=("control", "least_readout_exponent", *_OF_RSA),
    ),
    "cka": BasisEntry(
        "score_cka",
        "CKA",
        "Geometries were compared by unbiased linear centred kernel alignment (CKA), which fits "
        "nothing.",
        _cka,
        costs.score_geometry,
        between_subjects=_cka,
        between_cost=costs.score_geometry_between_subjects,
        fits=False,
        ignores=(*_OF_FITS, *_OF_RSA),
    ),
    "rsa": BasisEntry(
        "score_rsa",
        "RSA",
        "Dissimilarity matrices were compared by representational similarity analysis (RSA), which "
        "fits nothing, with the {rsa_comparison} correlation. Two images' features were compared "
        "by the {rsa_distance} distance.",
        _rsa,
        costs.score_geometry,
        between_subjects=_rsa,
        between_cost=costs.score_geometry_between_subjects,
        fits=False,
        ignores=_OF_FITS,
    ),
}


def list_analyses(subjects: Sequence[str], bases: Sequence[str]) -> list[Analysis]:
    """List one population's analyses in the tables' order."""
    between = [basis for basis in bases if BASES[basis].between_subjects and len(subjects) > 1]
    return [
        *((subject, basis) for subject in subjects for basis in bases),
        *((None, basis) for basis in between),
    ]
