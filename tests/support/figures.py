"""Small synthetic results to draw, in memory and as a project on disk."""

import functools

import numpy as np
import pandas as pd

from integrated_reliability import analyse_all
from integrated_reliability.simulation.experiment import Experiment, simulate_experiment

BASES = ("channel", "brain_pc", "model_pc", "cka", "rsa")


def recording(layers, seeds, similarity, subjects=1):
    """An experiment whose last layer has all latents, and each earlier one fewer of them."""
    design = Experiment(400, 200, features=12, channels=24, seeds=seeds, similarity=similarity)
    drawn = simulate_experiment(design, seed=1, subjects=subjects)
    features = [
        {"image": seed["image"]}
        | {
            name: seed["layer"][:, : 12 * (position + 1) // len(layers)]
            for position, name in enumerate(layers)
        }
        for seed in drawn.features
    ]
    return features, drawn


@functools.cache
def _analysed(layers, seeds, similarity, control, bases):
    features, drawn = recording(layers, seeds, similarity)
    return analyse_all(
        features,
        drawn.responses[0],
        drawn.images,
        test_images=drawn.test_images,
        analysis={"control": control, "reference_seeds": 1, "components": 7},
        bases=list(bases),
        synthetic=True,
    )


class Restricted:
    """Results with only some of their bases, in that order."""

    def __init__(self, whole, bases):
        self._whole, self._bases = whole, bases

    def __getattr__(self, name):
        table = getattr(self._whole, name)
        parts = [table[table["basis"] == basis] for basis in self._bases]
        setattr(self, name, pd.concat(parts, ignore_index=True))
        return getattr(self, name)


@functools.cache
def results(layers=("early", "late"), seeds=4, similarity=1.0, control=True, bases=BASES[:3]):
    """The tables of such an experiment. They are shared between tests: do not change them."""
    usual = (layers, seeds, similarity, control) == (("early", "late"), 4, 1.0, True)
    return Restricted(
        _analysed(layers, seeds, similarity, control, BASES if usual else bases), bases
    )


@functools.cache
def rivals(regions=None, bases=("channel",), subjects=1, copy=False):
    """Results for seeds that have all latents, and one network that has a third or is a copy."""
    full, drawn = recording(("early", "late"), 4, 0.7, subjects)
    poor = [{"image": full[0]["image"], "only": full[0]["late"][:, :4]}]
    return analyse_all(
        {"rival": full if copy else poor, "full": full},
        {f"s{number}": values for number, values in enumerate(drawn.responses)},
        drawn.images,
        test_images=drawn.test_images,
        regions=regions and [*regions] * (24 // len(regions)),
        bases=list(bases),
        synthetic=True,
    )


@functools.cache
def averaged():
    """Results for responses that were averaged over repeats, with no reliability."""
    features, drawn = recording(("early", "late"), 1, 1.0)
    means = pd.DataFrame(drawn.responses[0]).groupby(list(drawn.images)).mean()
    return analyse_all(features, means.to_numpy(), means.index, bases=["channel"], synthetic=True)


def over_time(responses, peak=2):
    """Give (trials, channels, 6 bins): noise, and the responses around one bin."""
    gains = np.array([0, 0, 0.4, 0.4, 0.4, 0])
    gains[peak] = 1.5
    noise = np.random.default_rng(0).normal(size=(*responses.shape, len(gains)))
    return responses[..., None] * gains + noise * responses.std()


@functools.cache
def timed():
    """Results with a time axis, whose peak is at 40 ms, for a model and a poorer single network."""
    full, drawn = recording(("early", "late"), 2, 0.7)
    poor = [{"image": full[0]["image"], "only": full[0]["late"][:, :4]}]
    return analyse_all(
        {"rival": poor, "full": full},
        over_time(drawn.responses[0], peak=3),
        drawn.images,
        times={"start": -80, "step": 40},
        test_images=drawn.test_images,
        bases=["channel"],
        synthetic=True,
    )


def additions():
    """A made-up `added` table: the best model adds to a baseline, which adds nothing credible."""
    rows = [("net", "gabor", 0.21, 0.15, 0.27, False), ("gabor", "net", 0.01, 0, 0.03, True)]
    columns = ["population", "beyond", "added", "added_low", "added_high", "beyond_is_best"]
    shared = {"subject": "s", "region": "V4", "basis": "channel", "replicates": "trials"}
    table = pd.DataFrame(rows, columns=columns).assign(**shared, n_models_beyond=1, synthetic=True)
    return table.assign(beyond_is_baseline=~table["beyond_is_best"])


def project(folder, layers=("early", "late"), seeds=4, similarity=1.0, subjects=2):
    """Write such an experiment into `folder`, and give its config."""
    features, drawn = recording(layers, seeds, similarity, subjects)
    for number, arrays in enumerate(features):
        np.savez(folder / f"seed{number}.npz", **arrays)
    pd.DataFrame({"image": drawn.images}).to_csv(folder / "trials.csv", index=False)
    entries = []
    for number, responses in enumerate(drawn.responses):
        np.save(folder / f"s{number}.npy", responses)
        entries.append(
            {"name": f"s{number}", "responses": f"s{number}.npy", "trials": "trials.csv"}
        )
    return {
        "datasets": [{"name": "lab", "kind": "files", "synthetic": True, "subjects": entries}],
        "populations": [{"name": "net", "features": "seed*.npz"}],
    }


def words(figure):
    """The text in a figure, on one line. Matplotlib's own search would make every tick first."""
    texts = [*figure.texts]
    for legend in figure.legends:
        texts += [legend.get_title(), *legend.get_texts()]
    found = [text.get_text() for text in texts]
    for axes in figure.axes:
        found += [axes.get_title("left"), axes.get_xlabel(), axes.get_ylabel()]
        ticks = [tick.label1 for tick in (*axes.xaxis.majorTicks, *axes.yaxis.majorTicks)]
        found += [text.get_text() for text in (*axes.texts, *ticks)]
    return " ".join(" ".join(found).split())
