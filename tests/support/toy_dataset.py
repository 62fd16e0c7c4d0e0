"""A kind of dataset whose synthetic channels all follow one random signal."""

from dataclasses import dataclass

import numpy as np

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.datasets.base import ImportedDataset, ImportJob, RecordingSize
from integrated_reliability.errors import InputError
from integrated_reliability.storage.responses import Responses, write_responses

IMAGES = [f"image{number}" for number in range(200)]
SIGNAL = np.random.default_rng(0).normal(size=(len(IMAGES), 1))


def read(params, output):
    rng = np.random.default_rng(list(params["subject"].encode()))
    channels = np.arange(params["channels"])
    values = np.tile(SIGNAL, (2, 1)) + rng.normal(size=(2 * len(IMAGES), len(channels)))
    names, about = list(map(str, channels)), {"synthetic": True}
    write_responses(output, Responses(values, 2 * IMAGES, names, {"all": channels}, metadata=about))


@dataclass(frozen=True)
class ToyDataset(ImportedDataset):
    kind = "toy"

    channels: int

    @classmethod
    def parse(cls, entry, downloads):
        return cls(entry["name"], synthetic=True, channels=entry["channels"])

    @property
    def subjects(self):
        return ["one", "two"]

    def size(self, subject):
        return RecordingSize(2 * len(IMAGES), len(IMAGES), self.channels)

    def image_source(self, stimulus_set):
        raise InputError(f"The dataset {self.name!r} has no pictures. Give precomputed features.")

    def inspect(self, needs):
        return Inspection([f"{self.channels} toy channels."], images={"one": IMAGES})

    def import_job(self, subject):
        return ImportJob(inputs=[], params={"subject": subject, "channels": self.channels})

    @staticmethod
    def reader():
        return read
