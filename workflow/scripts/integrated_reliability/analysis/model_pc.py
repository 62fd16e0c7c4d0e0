"""Score the principal components of the model, decoded from the brain."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from integrated_reliability.alignment.model_components import (
    ModelComponents,
    decode,
    model_components,
)
from integrated_reliability.alignment.population import Features, Population
from integrated_reliability.alignment.projection import Projection
from integrated_reliability.alignment.split import Split
from integrated_reliability.alignment.subject import Subject
from integrated_reliability.analysis.decodings import Decoded, SubjectDecodings
from integrated_reliability.analysis.scored import Key, Scored, gather, rank_bins
from integrated_reliability.control.decoding import (
    luck_of_the_fit,
    own_quirks,
    plant_region,
    shared_latents,
)
from integrated_reliability.pipeline.jobs import progress
from integrated_reliability.reliability.correlations import XX, XY, YY
from integrated_reliability.reliability.intervals import ceiling, gradient
from integrated_reliability.reliability.scoring import Aligned, tally
from integrated_reliability.reliability.standardise import Stimuli, standardise


def score_model_pcs(
    subject: Subject,
    regions: Mapping[str, Sequence[Projection]],
    name: str,
    population: Population,
    *,
    seed: int,
    control: bool,
    components: int,
    reference_seeds: int,
) -> tuple[list[Scored], SubjectDecodings]:
    """Score every layer of the population called `name` in every region.

    Returns:
        The scores, and the trial-averaged decodings for the comparison between subjects.
    """
    split, anchor = subject.split, subject.anchor
    features = Features(population(split.images))
    anchor_features = (
        features if anchor.images == split.images else Features(population(anchor.images))
    )
    planted = {}
    # With two seeds, one is the reference and r_xx is unknown.
    if control and len(features.seeds) > 2:
        latents = shared_latents(features)
        for region, channels in subject.responses.regions.items():
            rng = np.random.default_rng([seed, zlib.crc32(f"{subject.name}/{region}".encode())])
            planted[region] = plant_region(latents, subject.trials, channels, rng)

    scores, averaged = [], {}
    for layer in progress(features.layers, f"{subject.name} model PCs"):
        loaded = features.of(layer, anchor_features)
        model = model_components(
            loaded.seeds, loaded.on_anchor, split, anchor, reference_seeds, components
        )
        controlled = planted and len(loaded.seeds) > 2
        for region, folds in regions.items():
            decoded = Decoded(
                decode(folds, model), decode(planted[region], model) if controlled else None
            )
            key = Key(subject.name, region, name, layer, "model_pc", "trials")
            synthetic = bool(subject.responses.metadata.get("synthetic"))
            scores.append(
                score_decoded(key, model, decoded, split.stimuli, synthetic, loaded.distinct)
            )
            if subject.comparable:
                averaged[region, layer] = decoded.averaged()
    return scores, SubjectDecodings(tested_images(features, split), averaged)


def tested_images(features: Features, split: Split) -> list[str]:
    """Label the test images for the join between subjects: the same picture, in the same fold."""
    return [f"{split.folds[image]} {features.images[image]}" for image in split.tested]


def score_decoded(
    key: Key,
    model: ModelComponents,
    decoded: Decoded,
    stimuli: Stimuli,
    synthetic: bool,
    distinct: np.ndarray,
) -> Scored:
    """Score decodings against the other seeds' predictions, averaged by rank over references."""
    count = model.truth.shape[-1]
    pools = rank_bins(count)
    views = [Aligned(*pair) for pair in zip(model.predictions, decoded.real, strict=True)]
    scored = tally(views, stimuli, pools[1], subjects=key.replicates == "subjects")
    facts = pd.DataFrame({"dimension": [str(rank + 1) for rank in range(count)]})
    if model.predictions.shape[1] > 1:
        facts["universality"] = _universality(model, stimuli)
    if decoded.planted is not None:
        facts = facts.assign(**_control(model, decoded.planted, stimuli))
    return gather(key, scored, facts, pools, stimuli, synthetic=synthetic, distinct=distinct)


def _universality(model: ModelComponents, stimuli: Stimuli) -> np.ndarray:
    """Give the median correlation of a reference's PC with the other seeds' predictions of it."""
    medians = []
    for reference, (truth, predictions) in enumerate(
        zip(model.truth, model.predictions, strict=True)
    ):
        own, _ = standardise(truth[None], stimuli)
        others, _ = standardise(np.delete(predictions, reference, axis=0), stimuli)
        medians.append(np.median(np.vecdot(others, own), axis=1) / len(truth))
    return np.mean(medians, axis=0)


@np.errstate(divide="ignore", invalid="ignore")
def _control(
    model: ModelComponents, planted: np.ndarray, stimuli: Stimuli
) -> dict[str, np.ndarray]:
    views = [Aligned(*pair) for pair in zip(model.predictions, planted, strict=True)]
    estimates = tally(views, stimuli, np.zeros((0, planted.shape[-1]), bool)).estimates
    values = estimates.values.copy()
    if planted.shape[1] == 1:
        values[:, YY] = 1  # planted test responses have no trial noise
    integrated, slope = ceiling(values)
    score = values[:, XY] / integrated
    error = estimates.error(
        (gradient(0, 1 + 0 * score, 0) - score[:, None] * slope) / integrated[:, None]
    )
    # Where nothing of the planted brain can be decoded, a right model scores nothing.
    control = np.nan_to_num(
        np.clip(score / own_quirks(values[:, XX], model.predictions.shape[1]), 0, 1)
    )
    return {
        "control": control,
        "control_error": np.hypot(np.nan_to_num(error.standard), luck_of_the_fit(control)),
        "control_slope": np.zeros_like(score),
    }
