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
from integrated_reliability.errors import listing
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
    files: Mapping[str, str], layers: Sequence[str], found: Inspection
) -> dict[str, list[int]]:
    """Read the seeds layer by layer. Large files are read only until all seeds have differed."""
    import numpy as np

    from integrated_reliability.guards.copies import copied_seeds, evenly, find_originals
    from integrated_reliability.networks.features import open_features
    from integrated_reliability.stats.blocks import SelectedRows

    thorough = sum(map(os.path.getsize, files.values())) < _QUICK_BYTES
    common = sorted(set.intersection(*(set(found.images[path]) for path in files.values())))
    compared = [common[row] for row in evenly(len(common), _COMPARED_IMAGES)]
    originals: dict[str, list[int]] = {}
    # A frozen layer is most often an early one.
    for layer in reversed(layers):
        samples = []
        with ExitStack() as opened:
            for path in files.values():
                with found.collecting():
                    file = opened.enter_context(open_features(path, [layer]))
                    if thorough:
                        deque(file.batches(), maxlen=0)
                    rows = {name: row for row, name in enumerate(file.images)}
                    chosen = np.array([rows[name] for name in compared], int)
                    samples.append(SelectedRows(file.read(layer), chosen))
            if len(samples) < len(files):
                return {}
            if len(compared) >= _FEWEST_COMPARED:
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

        units: dict[str, dict[str, int]] = {}
        for path in self._files.values():
            with found.collecting(), open_features(path, self.layers) as file:
                found.images[path], units[path] = file.images, file.units
        if not units:
            return
        first = next(iter(units))
        alike = [path for path in units if set(units[path]) == set(units[first])]
        found.problems += [
            f"{path} has the layers {listing(units[path])}, but {first} has "
            f"{listing(units[first])}. Save the same ones for every seed, or choose with `layers`."
            for path in units
            if path not in alike
        ]
        comparable = {seed: path for seed, path in self._files.items() if path in alike}
        with found.collecting():
            originals = _originals(comparable, list(units[first]), found)
            self._note_copies(list(comparable), originals, found)
        found.findings += [f"{layer}: {count:,} units." for layer, count in units[first].items()]
        found.units = sum(units[first].values())
