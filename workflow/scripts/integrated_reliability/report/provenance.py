"""provenance.json: the settings, inputs, weights and software behind a dataset's tables."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import h5py
import numpy as np

from integrated_reliability.common.fingerprint import file_sha256
from integrated_reliability.common.progress import progress
from integrated_reliability.errors import InputError
from integrated_reliability.networks.training_record import read_training_record
from integrated_reliability.storage import activations, container, responses
from integrated_reliability.storage.atomic import FilePath, write_text
from integrated_reliability.storage.stimuli import open_stimuli

FORMAT_VERSION = 1
Record = dict[str, Any]
_ROWS_AT_ONCE = 100
# `inputs` holds dates of files, and the others are geometry or are recorded on their own.
_NOT_RECORDED = ("inputs", "affine", "shape", "sha256")
_OF_A_POPULATION = (
    "architecture",
    "published",
    "is_baseline",
    "layers",
    "units",
    "descriptions",
    "pooling",
    "preprocess",
)


def _files(hashes: Mapping[str, str]) -> list[Record]:
    """Name files without their folders, which the workflow may have made absolute."""
    return [{"file": PurePath(path).name, "sha256": digest} for path, digest in hashes.items()]


def _content_sha256(labels: list[Any], values: h5py.Dataset) -> str:
    """Hash an array with its labels. The file's own bytes would change with its software."""
    digest = hashlib.sha256(json.dumps(labels).encode())
    for start in range(0, len(values), _ROWS_AT_ONCE):
        digest.update(values[start : start + _ROWS_AT_ONCE])
    return digest.hexdigest()


def _responses_sha256(path: FilePath, stored: responses.Responses) -> str:
    regions = {name: members.tolist() for name, members in stored.regions.items()}
    tested = None if stored.is_test is None else stored.is_test.tolist()
    labels = [stored.images, stored.channels, regions, stored.groups, tested]
    with container.open_stored(path, "responses", responses.FORMAT_VERSION) as file:
        return _content_sha256(labels, file["values"])


def _resized_sha256(path: FilePath) -> str:
    with open_stimuli(path) as (names, pixels):
        return _content_sha256(names, pixels)


def _subject(path: FilePath) -> Record:
    stored = responses.read_responses(path, with_values=False)
    hashes = stored.metadata.get("sha256") or {"stored responses": _responses_sha256(path, stored)}
    tested = None if stored.is_test is None else set(np.asarray(stored.images)[stored.is_test])
    return {
        "trials": len(stored.images),
        "images": len(set(stored.images)),
        "test_images": None if tested is None else len(tested),
        "channels": len(stored.channels),
        "regions": {name: len(members) for name, members in stored.regions.items()},
        "times": None if stored.times is None else stored.times.tolist(),
        "reliability_given": stored.reliability is not None,
        "hashes": _files(hashes),
        "reading": {k: v for k, v in stored.metadata.items() if k not in _NOT_RECORDED},
    }


def _populations(paths: Iterable[FilePath], resized: Iterable[FilePath]) -> dict[str, Record]:
    pixels = {(PurePath(path).parent.name, PurePath(path).stem): path for path in resized}
    populations: dict[str, Record] = {}
    for path in progress(paths, "activations"):
        about = activations.read_metadata(path)
        population = populations.setdefault(
            about["population"],
            {key: about.get(key) for key in _OF_A_POPULATION}
            | {"architecture_files": _files(about.get("architecture_files", {}))}
            | {"images_sha256": {}, "seeds": {}},
        )
        seed: Record = {key: about[key] for key in ("weights", "device") if key in about}
        if "features_sha256" in about:
            seed["features_sha256"] = about["features_sha256"]
        else:
            seed["weights_sha256"] = about["weights_sha256"]
            images, hashes = PurePath(path).parent.name, population["images_sha256"]
            if about["images_sha256"]:
                hashes[images] = about["images_sha256"]
            elif (name := f"{images}, resized") not in hashes:
                hashes[name] = _resized_sha256(pixels[about["population"], images])
        population["seeds"][about["seed"]] = seed
    return populations


def _software(path: FilePath) -> Record:
    with h5py.File(path, "r", locking=False) as file:
        return dict(json.loads(file.attrs["software"]))


def _distinct(versions: Iterable[Record]) -> list[Record]:
    return list({json.dumps(each, sort_keys=True): each for each in versions}.values())


def write_provenance(
    output: FilePath, files: Mapping[str, Sequence[str]], settings: Mapping[str, Any]
) -> None:
    """Record what made a dataset's tables.

    Args:
        output: the JSON file.
        files: the paths of `responses`, `resized`, `checkpoints` (those trained here),
            `activations`, `components`, `scores` and `tables`.
        settings: the resolved config, with one `dataset` in place of `datasets`.
    """
    training = [read_training_record(path) for path in files["checkpoints"]]
    stages = ("responses", "resized", "activations", "components", "scores")
    software = {stage: _distinct(map(_software, files[stage])) for stage in stages}
    software["training"] = _distinct(record["software"] for record in training)
    record = {
        "format_version": FORMAT_VERSION,
        "settings": settings,
        "subjects": {
            PurePath(path).stem: _subject(path) for path in progress(files["responses"], "subjects")
        },
        "populations": _populations(files["activations"], files["resized"]),
        "software": {stage: versions for stage, versions in software.items() if versions},
        "tables_sha256": {PurePath(path).name: file_sha256(path) for path in files["tables"]},
    }
    write_text(output, json.dumps(record, indent=2, ensure_ascii=False) + "\n")


def read_provenance(path: FilePath) -> Record:
    """Read what `write_provenance` wrote."""
    with open(path, encoding="utf-8") as file:
        record = dict(json.load(file))
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer release. Upgrade integrated-reliability.")
    return record
