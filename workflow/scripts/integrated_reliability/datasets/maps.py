"""The outputs that a subject gets whose channels lie in a volume or on a surface."""

from integrated_reliability.datasets.base import Needs


def map_targets(dataset: str, subject: str, needs: Needs, *, is_volume: bool) -> list[str]:
    """List each population's maps of channel results, and for a volume its slice figure."""
    pairs = [f"{subject}/{model.name}" for model in needs.populations if "channel" in needs.bases]
    slices = [f"results/{dataset}/figures/slices/{pair}.png" for pair in pairs if is_volume]
    return [*(f"results/{dataset}/maps/{pair}" for pair in pairs), *slices]
