"""Check asymptotes on parts of real recordings, against what all the images give.

python -m integrated_reliability.validation.real_recordings IMAGES.zip RESPONSES.npy TABLE.tsv
"""

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
from PIL import Image

from integrated_reliability.networks.baselines import baseline_features
from integrated_reliability.notebook import analyse_all
from integrated_reliability.storage.tables import write_table
from integrated_reliability.validation.maps import pooled, pretrained_maps

# The share of the images, as its inverse, and the number of draws.
_DRAWS = {4: 20, 2: 10}
_GRIDS = {"resnet18": (14, 14, 7, 4), "dinov2": (8, 8, 8)}


def _pooled_rows(
    layers: Mapping[str, np.ndarray], trials: np.ndarray, rows: np.ndarray
) -> pd.DataFrame:
    """Analyse some images of (repeats, images, channels) trials. Nothing is said about twins."""
    # The files do not keep the order of the trials.
    order = np.random.default_rng(0).permutation(len(trials) * len(rows))
    return (
        analyse_all(
            [{"image": rows} | {name: features[rows] for name, features in layers.items()}],
            np.concatenate(trials[:, rows])[order],
            np.tile(rows, len(trials))[order].tolist(),
            twins="apart",
            bases=["channel"],
        )
        .pooled.set_index("layer")
        .loc[list(layers)]
    )


def subsets(layers: Mapping[str, np.ndarray], trials: np.ndarray) -> Iterator[pd.DataFrame]:
    """Give a row for each layer and number of images, with means over the draws."""
    count = trials.shape[1]
    whole = _pooled_rows(layers, trials, np.arange(count))
    for share, draws in {1: 1, **_DRAWS}.items():
        orders = (np.random.default_rng([share, draw]).permutation(count) for draw in range(draws))
        parts = pd.concat(_pooled_rows(layers, trials, own[: count // share]) for own in orders)
        full, low, high = (
            whole.loc[parts.index],
            parts["brain_asymptote_low"],
            parts["brain_asymptote_high"],
        )
        found = parts.filter(regex="^brain_asymptote|^brain_corrected$|^control$").assign(
            holds_whole=full["brain_asymptote"].between(low, high),
            ends_above_whole_score=high >= full["brain_corrected"],
            passes=parts["verdict"] == "reliability_limited",
        )
        means = found.groupby("layer", sort=False).mean().reset_index()
        yield means.assign(images=count // share, draws=draws, synthetic=False)


def main() -> None:
    """Write the table for one recording in the layout of `kind: v4`."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("images", "responses", "table"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    with ZipFile(arguments.images) as archive:
        names = sorted(name for name in archive.namelist() if not name.endswith("/"))
        pixels = np.array([Image.open(archive.open(name)).convert("RGB") for name in names])
    layers = {
        name: baseline_features(f"baseline/{name}", pixels)[name] for name in ("pixels", "gabor")
    }
    for network, grids in _GRIDS.items():
        for layer, maps in enumerate(pretrained_maps(network, pixels, pixels.shape[1])):
            layers[f"{network} {layer}"] = pooled(maps, grids[layer])
    write_table(arguments.table, pd.concat(subsets(layers, np.load(arguments.responses).T)))


if __name__ == "__main__":
    main()
