"""A model source whose synthetic seeds are noisy copies of one random layer."""

import hashlib

import numpy as np

from integrated_reliability.networks.sources.base import ImportedSource, Job
from integrated_reliability.storage.activations import write_activations

IMAGES = [f"image{number}" for number in range(200)]
SIGNAL = np.random.default_rng(0).normal(size=(len(IMAGES), 1))


class ToySource(ImportedSource):
    kind = "toy"
    description = "is a toy"
    keys = ("toy_seeds",)

    @classmethod
    def claims(cls, entry):
        return "toy_seeds" in entry

    @classmethod
    def parse(cls, entry, downloads, device):
        return super().parse(entry | {"synthetic": True}, downloads, device)

    @property
    def seeds(self):
        return [str(number) for number in range(1, self.entry["toy_seeds"] + 1)]

    @property
    def layer_count(self):
        return 1

    def import_job(self, seed):
        params = self._labels(seed) | {"features_sha256": hashlib.sha256(SIGNAL).hexdigest()}
        return Job(file=None, params=params, mem_mb=500, minutes=5)

    @staticmethod
    def store(path, output, params):
        noise = np.random.default_rng(int(params["seed"])).normal(size=(len(IMAGES), 4))
        about = params | {"layers": ["layer"], "units": {"layer": 4}}
        write_activations(output, IMAGES, [{"layer": SIGNAL + noise}], about)
