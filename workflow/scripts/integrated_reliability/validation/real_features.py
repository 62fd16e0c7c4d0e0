"""Validate on real features: `python -m integrated_reliability.validation.real_features`.

It needs five trained small ResNets with their training images, as configs/v4.yaml leaves them, and
downloads two pretrained networks.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from integrated_reliability.common.progress import progress
from integrated_reliability.storage.stimuli import open_stimuli
from integrated_reliability.storage.tables import write_table
from integrated_reliability.validation.designs import DESIGNS, SEEDS, FeatureDesign
from integrated_reliability.validation.evidence import Evidence
from integrated_reliability.validation.maps import pooled, pretrained_maps, trained_maps
from integrated_reliability.validation.real_brains import readouts, run_design, taught
from integrated_reliability.validation.stimulus_sets import stimulus_set

# Experiments are drawn from this many images. Others fix the brain's weights.
_DRAWN, _REFERENCE = 2000, {"resnet18": 2000, "dinov2": 2000, SEEDS: 8000}
# About twice CIFAR's side, so that late layers keep a map.
_SIDES = {"resnet18": 64, "dinov2": 70}


def _run(
    design: FeatureDesign, photographs: np.ndarray, checkpoints: list[Path]
) -> Iterator[Evidence]:
    stimuli = stimulus_set(design.stimuli, photographs[:_DRAWN])
    reference = stimulus_set(design.stimuli, photographs[_DRAWN:][: _REFERENCE[design.network]])
    pixels = np.concatenate([stimuli.pixels, reference.pixels])
    if design.network == SEEDS:
        each = (trained_maps(checkpoint, pixels)[design.layer] for checkpoint in checkpoints)
        features = [pooled(maps, design.grid) for maps in each]
        units = pooled(pretrained_maps("resnet18", reference.pixels, 32)[1], 2)
        seeds, teachers = features[:2], features[2:]
        drawn, others = zip(*(np.split(own, [_DRAWN]) for own in teachers), strict=True)
        right = taught(drawn, others, units[:, units.std(axis=0) > 0.01])
    else:
        maps = pretrained_maps(design.network, pixels, _SIDES[design.network])
        seeds = [pooled(maps[design.layer], design.grid)]
        right = readouts(*np.split(seeds[0], [_DRAWN]))
    return run_design(design, seeds, right, stimuli)


def evidence(population: Path, sets: list[str]) -> Iterator[dict[str, object]]:
    """Run the named sets of designs on a trained population's folder."""
    with open_stimuli(population / "training-images.h5") as (names, stored):
        pixels, is_test = stored[:], np.char.startswith(names, "test/")
    checkpoints = sorted(population.glob("checkpoints/*"))
    for name in sets:
        photographs = np.random.default_rng(1).permutation(pixels[is_test == (name == "fresh")])
        for design in progress(DESIGNS[name], name):
            for row in _run(design, photographs, checkpoints):
                yield {"set": name, **row._asdict(), "met": row.met, "synthetic": True}


def main() -> None:
    """Write the evidence as a table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("population", type=Path, help="such as results/networks/resnet")
    parser.add_argument("table", type=Path)
    parser.add_argument("--sets", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    arguments = parser.parse_args()
    write_table(arguments.table, pd.DataFrame(evidence(arguments.population, arguments.sets)))


if __name__ == "__main__":
    main()
