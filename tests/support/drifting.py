"""Synthetic recordings whose noise drifts, with a known similarity to their features."""

import numpy as np
from scipy.signal import lfilter

R_YY = 0.3


def trial_order(rng, images, repeats, order, block):
    """Give each trial's image. `order` is named, shuffled, blocks, scattered or cycles."""
    listed = np.arange(images) if order in ("named", "cycles") else rng.permutation(images)
    if order == "cycles":
        return np.tile(listed, repeats)
    shown = np.repeat(listed, repeats)
    if order == "blocks":
        return rng.permuted(shown.reshape(-1, block * repeats), axis=1).ravel()
    return rng.permutation(shown) if order == "scattered" else shown


def recording(
    seed,
    *,
    order="shuffled",
    repeats=3,
    share=0.3,
    memory=0.95,
    patterns=None,
    alike=0.0,
    similarity=1.0,
    images=400,
    units=20,
    channels=30,
    once=0,
    block=20,
    lingering=0.0,
):
    """Give `analyse_all` its features, responses and images. The true r_yy is R_YY.

    `share` of the noise is AR(1) with `memory`, or if that is None, an offset for each `block` of
    images. It lies in so many `patterns` of channels, or in each channel alone. `alike` is the
    share of the signal that ten images with consecutive names have in common. The first `once`
    images lose all showings but one. A trial also holds `lingering` times the signal of the last.
    """
    rng = np.random.default_rng(seed)
    spectrum = np.arange(1, units + 1) ** -0.5

    def latents():
        common = np.repeat(rng.normal(size=(images // 10, units)), 10, axis=0)
        return (alike**0.5 * common + (1 - alike) ** 0.5 * rng.normal(size=common.shape)) * spectrum

    def read(values):
        weights = rng.normal(size=(units, channels))
        return values @ weights / np.linalg.norm(spectrum[:, None] * weights, axis=0)

    features = latents()
    signal = similarity * read(features) + (1 - similarity**2) ** 0.5 * read(latents())
    shown = trial_order(rng, images, repeats, order, block)
    is_first = np.isin(np.arange(len(shown)), np.unique(shown, return_index=True)[1])
    shown = shown[is_first | (shown >= once)]
    steps = rng.normal(size=(len(shown) + 1000, patterns or channels))
    if memory is None:
        slow = steps[np.arange(len(shown)) // (block * repeats)]
    else:
        slow = lfilter([(1 - memory**2) ** 0.5], [1, -memory], steps, axis=0)[1000:]
    if patterns:
        loadings = rng.normal(size=(patterns, channels))
        slow = slow @ (loadings / np.linalg.norm(loadings, axis=0))
    noise = share**0.5 * slow + (1 - share) ** 0.5 * rng.normal(size=slow.shape)
    names = np.array([f"image{number:04}" for number in range(images)])
    seeds = [
        {"image": names, "layer": features + 0.2 * spectrum * rng.normal(size=features.shape)}
        for _ in range(2)
    ]
    evoked = signal[shown] + lingering * np.roll(signal[shown], 1, axis=0)
    return seeds, R_YY**0.5 * evoked + (1 - R_YY) ** 0.5 * noise, names[shown].tolist()
