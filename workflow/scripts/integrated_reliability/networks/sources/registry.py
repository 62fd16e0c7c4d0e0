"""The kinds of model source, and the choice among them."""

from integrated_reliability.errors import InputError, listing
from integrated_reliability.networks.sources import (
    architectures,
    features,
    other_subjects,
    trained,
    zoo,
)
from integrated_reliability.networks.sources.base import Entry, ModelSource

# The first to claim an entry gets it. The last takes any `architecture` that is left.
_KINDS: list[type[ModelSource]] = [
    features.FeatureFiles,
    trained.Trained,
    architectures.Baseline,
    other_subjects.OtherSubjects,
    architectures.Checkpoints,
    architectures.Untrained,
    zoo.Zoo,
    architectures.OwnWeights,
    architectures.Pretrained,
]
SOURCES = {each.kind: each for each in _KINDS}


def parse_population(entry: Entry, downloads: str, device: str) -> ModelSource:
    """Parse an entry that fits its schema, reading no file. A key without effect is refused."""
    kind = next((each for each in SOURCES.values() if each.claims(entry)), None)
    if kind is None:
        name = entry["name"]
        raise InputError(f"The population {name!r} needs `architecture`, `train` or `features`.")
    source = kind.parse(entry, downloads, device)
    keys = {"name", "synthetic", "allow_copies", *kind.keys}
    # Only a library's weights have names.
    if isinstance(entry.get("pretrained"), str) and kind is not architectures.Pretrained:
        keys.discard("pretrained")
    if unused := sorted(set(entry) - keys):
        raise source.refusal(
            f"{kind.description}, so it has no use for {listing(unused)}. Remove it."
        )
    return source
