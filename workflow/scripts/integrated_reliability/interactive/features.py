"""Features as a notebook gives them."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from integrated_reliability.analysis.population import SeedArrays
from integrated_reliability.datasets.normalise import as_float32
from integrated_reliability.errors import InputError
from integrated_reliability.networks.catalogue import OTHER_SUBJECTS
from integrated_reliability.tables.estimate import as_floats

Seeds = Sequence[Mapping[str, ArrayLike]]


def _seed(given: Mapping[str, ArrayLike], where: str) -> SeedArrays:
    if "image" not in given or len(given) < 2:
        raise InputError(f"{where} needs `image`, the name of each row, and at least one layer.")
    names = [str(name) for name in np.asarray(given["image"]).tolist()]
    layers = {}
    for layer in (name for name in given if name != "image"):
        values = as_floats(given[layer], f"{where}[{layer!r}]", ("images", "units"))
        if len(values) != len(names):
            raise InputError(
                f"{where}[{layer!r}] has {len(values)} rows for {len(names)} images. "
                "Pass (images, units)."
            )
        layers[layer] = as_float32(values)[0]
    return SeedArrays(where, names, layers)


def _seeds(given: Seeds | str, where: str) -> list[SeedArrays]:
    if isinstance(given, str) and given == OTHER_SUBJECTS:
        return []
    is_list = isinstance(given, Sequence) and given and all(hasattr(one, "keys") for one in given)
    if isinstance(given, str) or not is_list:
        raise InputError(
            f"{where} must be a list with a dict for each seed: `image`, and its layers."
        )
    return [_seed(one, f"{where}[{number}]") for number, one in enumerate(given)]


def read_features(
    features: Seeds | Mapping[str, Seeds | str], name: str
) -> dict[str, list[SeedArrays]]:
    """Check each population's seeds. A single population gets the `name`.

    The other subjects, as a baseline, have none.
    """
    # A dict with `image` is one seed that was not put in a list.
    if isinstance(features, Mapping) and features and "image" not in features:
        return {str(key): _seeds(seeds, f"features[{key!r}]") for key, seeds in features.items()}
    return {name: _seeds(features, "features")}  # type: ignore[arg-type]
