"""Seeds whose activations the user computed, with an .npz for each."""

# The base classes document the methods.
# ruff: noqa: D102

import functools
import os
import zipfile
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress

from integrated_reliability.common.fingerprint import fingerprint
from integrated_reliability.common.inspection import Inspection
from integrated_reliability.errors import InputError, listing
from integrated_reliability.networks.sources.base import (
    START_MINUTES,
    Entry,
    ImportedSource,
    InputFile,
    Job,
    Params,
)
from integrated_reliability.networks.sources.seed_files import seed_files

# Of features larger than this in all, only the last layers are compared; importing checks values.
_QUICK_BYTES = 500_000_000
# The images on which seeds are compared, and the fewest on which a match is no accident.
_COMPARED_IMAGES = 64
_FEWEST_COMPARED = 16


def _originals(
    files: Mapping[str, str], layers: Sequence[str], found: Inspection, *, thorough: bool
) -> dict[str, list[int]]:
    """Compare the seeds layer by layer; unless `thorough`, only until all have differed."""
    import numpy as np

    from integrated_reliability.guards.copies import copied_seeds, evenly, find_originals
    from integrated_reliability.networks.features import open_features
    from integrated_reliability.stats.blocks import SelectedRows

    common = sorted(set.intersection(*(set(found.images[path]) for path in files.values())))
    compared = [common[row] for row in evenly(len(common), _COMPARED_IMAGES)]
    originals: dict[str, list[int]] = {}
    # A frozen layer is most often an early one.
    for layer in reversed(layers if len(compared) >= _FEWEST_COMPARED else []):
        with ExitStack() as opened:
            samples = []
            for path in files.values():
                file = opened.enter_context(open_features(path, [layer]))
                rows = {name: row for row, name in enumerate(file.images)}
                samples.append(
                    SelectedRows(file.read(layer), np.array([rows[n] for n in compared]))
                )
            originals[layer] = find_originals(samples)
        if not (thorough or any(copied_seeds(list(files), originals))):
            break
    return originals


class FeatureFiles(ImportedSource):
    """A population with `features`. Without `layers`, it takes all arrays."""

    kind = "features"
    description = "brings `features`"
    keys = ("features", "layers", "joint")

    @classmethod
    def claims(cls, entry: Entry) -> bool:
        return "features" in entry

    @property
    def layers(self) -> list[str] | None:
        return self.entry.get("layers")

    @functools.cached_property
    def _files(self) -> dict[str, str]:
        return seed_files(self, "features")

    @property
    def seeds(self) -> list[str]:
        return list(self._files)

    @property
    def feature_file(self) -> tuple[str, Sequence[str] | None]:
        return self._files[self.seeds[0]], self.layers

    def _sizes(self, seed: str) -> list[int]:
        """Give the unpacked bytes of a seed's arrays. The check refuses a file that is no .npz."""
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(self._files[seed]) as archive:
            return [member.file_size for member in archive.infolist()]
        return []

    @property
    def layer_count(self) -> int:
        return len(self.layers or self._sizes(self.seeds[0])[1:]) or 1

    def import_job(self, seed: str) -> Job:
        path, megabytes = self._files[seed], sum(self._sizes(seed)) / 1e6
        params = {**self._labels(seed), "layers": self.layers, "features_sha256": fingerprint(path)}
        # It holds a batch of images and the copies that convert it, and reads a gigabyte a minute.
        mem_mb, minutes = 300 + min(4 * megabytes, 1200), START_MINUTES + megabytes / 1000
        return Job(InputFile(path, made=False), params, mem_mb, minutes)

    @staticmethod
    def store(path: str, output: str, params: Params) -> None:
        from integrated_reliability.networks.features import import_features

        import_features(path, output, params)

    def _inspect(self, found: Inspection) -> None:
        from integrated_reliability.networks.features import open_features

        thorough = sum(map(os.path.getsize, self._files.values())) < _QUICK_BYTES
        sound: dict[str, str] = {}
        units: dict[str, int] = {}
        for seed, path in self._files.items():
            with found.collecting(), open_features(path, self.layers) as file:
                found.images[path], units = file.images, units or file.units
                if file.units.keys() != units.keys():
                    raise InputError(
                        f"{path} has the layers {listing(file.units)}, but the first seed has "
                        f"{listing(units)}. Save the same ones for all, or choose with `layers`."
                    )
                deque(file.batches() if thorough else (), maxlen=0)
                sound[seed] = path
        if sound:
            originals = _originals(sound, list(units), found, thorough=thorough)
            self._note_copies(list(sound), originals, found)
        found.findings += [f"{layer}: {count:,} units." for layer, count in units.items()]
        found.units = sum(units.values())
