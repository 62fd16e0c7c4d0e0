"""What the `channel` and `brain_pc` analyses share: prediction beside a planted control."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from integrated_reliability.alignment.encoding import encode
from integrated_reliability.alignment.ridge import Targets
from integrated_reliability.alignment.trials import Trials
from integrated_reliability.control.curve import ControlCurve
from integrated_reliability.control.encoding import control_curve, plant_channels

_STEP = 0.01


def encode_with_controls(
    seeds: Sequence[np.ndarray],
    trials: Trials,
    targets: Sequence[np.ndarray],
    seed: int | None,
    weak: Sequence[bool] = (False,),
) -> tuple[np.ndarray, Sequence[ControlCurve | None]]:
    """Predict each fold's (training images, targets), and planted channels in the same fits.

    Args:
        seeds: (images, units) features of each seed.
        trials: the subject's trials, for the folds and the numbers of repeats.
        targets: for each fold, what to predict.
        seed: for the controls; None leaves them out, and so does a single network.
        weak: an entry for each control, as in `plant_channels`.

    Returns:
        (seeds, test images, targets) predictions, and the controls.
    """
    split = trials.split
    if seed is None or len(seeds) < 2:
        return encode(seeds, split, [Targets(values) for values in targets]), [None] * len(weak)
    repeats = (trials.rows >= 0).sum(axis=0)
    plants = plant_channels(seeds, repeats, np.random.default_rng(seed), weak)
    joined = [
        Targets(np.hstack([values, *(plant.responses[split.training(fold)] for plant in plants)]))
        for fold, values in enumerate(targets)
    ]
    real, planted = np.split(encode(seeds, split, joined), [targets[0].shape[1]], axis=-1)
    parts = zip(plants, np.split(planted, len(plants), axis=-1), strict=True)
    return real, [control_curve(plant, predictions, split) for plant, predictions in parts]


def signal_share(r_yy: np.ndarray, noise: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Give the signal's share of the training variance. It is not clipped, to keep means fair."""
    signal = np.clip(r_yy, 0, 1)
    return r_yy * np.minimum(1 / (signal + (1 - signal) * noise), most)


def control_facts(
    curve: ControlCurve | None,
    r_yy: np.ndarray,
    noise: np.ndarray,
    most: np.ndarray,
    unlearnable: np.ndarray | float = 0.0,
) -> pd.DataFrame:
    """Read each dimension's control off the curve.

    Args:
        curve: None gives no columns.
        r_yy: (dimensions,).
        noise: (dimensions,) the mean of 1 / repeats over training images.
        most: (dimensions,) the largest share of signal in training, for each unit of r_yy.
        unlearnable: (dimensions,) the part of that share which only the test images have.
    """
    if curve is None:
        return pd.DataFrame(index=range(len(r_yy)))

    def share(reliability: np.ndarray) -> np.ndarray:
        return signal_share(reliability, noise, most) - unlearnable

    rise = curve.at(share(r_yy + _STEP)) - curve.at(share(r_yy - _STEP))
    return pd.DataFrame(
        {
            "control": curve.at(share(r_yy)),
            "control_error": curve.spread_at(share(r_yy)),
            "control_slope": rise / (2 * _STEP),
            "training_share": share(r_yy),
        }
    )
