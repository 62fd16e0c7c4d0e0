"""Synthetic seeds and recordings whose geometries are known."""

import numpy as np

from integrated_reliability import analyse_all


def names(count):
    return [f"image{number:04}" for number in range(count)]


def latent(rng, images, dimensions=12):
    return rng.standard_normal((images, dimensions)) / np.sqrt(np.arange(1, dimensions + 1))


def mixed(rng, factors, units):
    """Random mixtures of the factors, each of unit variance."""
    values = factors @ rng.standard_normal((factors.shape[1], units))
    return values / values.std(axis=0)


def trials(rng, signal, repeats, r_yy=0.4):
    noise = rng.standard_normal((repeats * len(signal), signal.shape[1]))
    return np.sqrt(r_yy) * np.tile(signal, (repeats, 1)) + np.sqrt(1 - r_yy) * noise


def seeds_of(layers):
    return [{"image": names(len(values)), "layer": values} for values in layers]


def run(layers, responses, images, bases=("cka", "rsa"), **options):
    return analyse_all(
        seeds_of(layers), responses, images, bases=list(bases), synthetic=True, **options
    )
