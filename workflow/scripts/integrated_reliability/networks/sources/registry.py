"""The kinds of model source, and the choice among them."""

from integrated_reliability.errors import InputError, listing
from integrated_reliability.networks.sources.base import Entry, ModelSource
from integrated_reliability.networks.sources.baseline import Baseline
from integrated_reliability.networks.sources.checkpoints import Checkpoints
from integrated_reliability.networks.sources.features import FeatureFiles
from integrated_reliability.networks.sources.other_subjects import OtherSubjects
from integrated_reliability.networks.sources.own_weights import OwnWeights
from integrated_reliability.networks.sources.pretrained import Pretrained
from integrated_reliability.networks.sources.trained import Trained
from integrated_reliability.networks.sources.untrained import Untrained
from integrated_reliability.networks.sources.zoo import Zoo

# The first to claim an entry gets it. The last takes any `architecture` that is left.
SOURCES: dict[str, type[ModelSource]] = {
    FeatureFiles.kind: FeatureFiles,
    Trained.kind: Trained,
    Baseline.kind: Baseline,
    OtherSubjects.kind: OtherSubjects,
    Checkpoints.kind: Checkpoints,
    Untrained.kind: Untrained,
    Zoo.kind: Zoo,
    OwnWeights.kind: OwnWeights,
    Pretrained.kind: Pretrained,
}


def parse_population(entry: Entry, downloads: str, device: str) -> ModelSource:
    """Parse an entry that fits its schema, reading no file. A key without effect is refused."""
    kind = next((each for each in SOURCES.values() if each.claims(entry)), None)
    if kind is None:
        name = entry["name"]
        raise InputError(f"The population {name!r} needs `architecture`, `train` or `features`.")
    source = kind.parse(entry, downloads, device)
    keys = {"name", "synthetic", "allow_copies", *kind.keys}
    # Only a library's weights have names.
    if isinstance(entry.get("pretrained"), str) and kind is not Pretrained:
        keys.discard("pretrained")
    if unused := sorted(set(entry) - keys):
        raise source.refusal(
            f"{kind.description}, so it has no use for {listing(unused)}. Remove it."
        )
    return source
