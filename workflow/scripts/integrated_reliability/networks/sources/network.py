"""Sources whose seeds are networks, which the workflow shows the images."""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from itertools import pairwise
from typing import Any, ClassVar

from integrated_reliability.common.fingerprint import fingerprint, remembered
from integrated_reliability.common.inspection import Inspection, refuse
from integrated_reliability.common.schemas import schema, with_defaults
from integrated_reliability.errors import InputError, listing, suggestion
from integrated_reliability.networks import catalogue
from integrated_reliability.networks.catalogue import INPUTS, SMALL_RESNET, ZOOS, split_own
from integrated_reliability.networks.own_architecture import named_weights, source_files
from integrated_reliability.networks.sources.base import (
    START_MINUTES,
    InputFile,
    Job,
    ModelSource,
    Params,
    content_hash,
)
from integrated_reliability.networks.sources.seed_files import matching_files

# Inside the folder for downloads.
WEIGHTS = "networks/pretrained/{model}/{weights}.safetensors"
MODEL_NAME = r"(?:(?:timm/|torchvision/)?|hf/\w[\w.-]*/(?:\w[\w.-]*@)?)\w[\w.-]*"
RESIZED = "results/{dataset}/resized/{population}/{stimulus_set}.h5"
RECORDING_KEYS = ("layers", "joint", "pooling", "preprocess")
# The keys of `preprocess` that act on pixels after they are resized.
NORMALISATION = ("mean", "std", "greyscale")
# Five seeds give ten pairs for r_xx, and train in minutes.
DEFAULT_SEEDS = range(1, 6)
# What a job holds once it has imported torch and torchvision.
TORCH_MB = 1500
# Under half of what the zoo's ResNet-18 reaches on one core.
MULTIPLY_ADDS_PER_MINUTE = 60 * 2e10


def without(settings: Mapping[str, Any], *keys: str) -> Params:
    """Copy settings, but for some keys."""
    return {key: value for key, value in settings.items() if key not in keys}


class NetworkSource(ModelSource):
    """Seeds that share an architecture and an input. The rule `extract_activations` runs each."""

    needs_images = True
    # If given, the check loads a seed twice, and says this of the architecture if the two differ.
    if_random: ClassVar[str | None] = None
    # The seeds' numbers, unless the entry gives `seeds`. Without any, there is one, so named.
    default_seeds: ClassVar[Sequence[int]] = ()
    single_seed: ClassVar[str] = "pretrained"
    # Whether the user's code loads the weights, whose files are then watched.
    loads_weights: ClassVar[bool] = False

    def __post_init__(self) -> None:
        name, named = self.model, [*INPUTS, catalogue.OTHER_SUBJECTS]
        if split_own(name) or name in named:
            return
        if name.startswith(("zoo/", "baseline/")):
            raise self.refusal(f"names an unknown architecture. {suggestion(name, named)}")
        if name.endswith(".py"):
            raise self.refusal(f"must name a class or function, as in {name}:MyNet.")
        if not re.fullmatch(MODEL_NAME, name):
            raise self.refusal(
                f"has the architecture {name!r}, which is none of FILE.py:NAME, torchvision/NAME, "
                "timm/NAME, hf/OWNER/NAME, hf/OWNER/NAME@COMMIT and zoo/NAME."
            )

    @property
    def architecture(self) -> Params:
        """The `name` and `arguments` to build, and for Hugging Face the path of its `download`."""
        found = {"name": self.model, "arguments": self.entry.get("arguments", {})}
        if catalogue.hub_repository(self.model):
            found["download"] = self._download("DEFAULT")
        return found

    def _download(self, weights: str) -> str:
        return f"{self.download_folder}/{WEIGHTS.format(model=self.model, weights=weights)}"

    @property
    def model(self) -> str:
        """The architecture's name. A population that is trained here gives none."""
        return str(self.entry.get("architecture", SMALL_RESNET))

    @property
    def model_files(self) -> list[str]:
        """The download without which the architecture and its input are not known."""
        return [self.architecture["download"]] if "download" in self.architecture else []

    @property
    def downloads(self) -> list[str]:
        """What the architecture needs."""
        return self.model_files

    @property
    def published(self) -> Params | None:
        """The library's model whose preprocessing fills in the population's."""
        is_ours = self.model in INPUTS or split_own(self.model)
        return None if is_ours else without(self.architecture, "arguments")

    @property
    def _widths(self) -> Sequence[int]:
        return list(self.architecture["arguments"].get("widths", catalogue.SMALL_RESNET_WIDTHS))

    @property
    def layers(self) -> list[str]:
        """The layers to record. An empty list means the main blocks."""
        if "layers" in self.entry:
            return list(self.entry["layers"])
        if self.model == SMALL_RESNET:
            return ["stem", *(f"stage{number}" for number in range(1, len(self._widths)))]
        return list(catalogue.ZOO_LAYERS) if self.model in ZOOS else []

    @property
    def layer_count(self) -> int:
        """How many layers are recorded, at most."""
        return len(self.layers) or catalogue.MOST_BLOCKS

    def _section(self, key: str) -> Params:
        return dict(with_defaults(self.entry.get(key, {}), schema("population")["properties"][key]))

    @property
    def pooling(self) -> Params:
        """The population's `pooling`, with every default."""
        default = catalogue.ZOO_POOLING if self.model in ZOOS else {"kind": "mean"}
        return default | self._section("pooling")

    @functools.cached_property
    def preprocess(self) -> Params:
        """The preprocessing, short of what only a library can fill in."""
        given = self._section("preprocess")
        for key in ("mean", "std"):
            if len(given.get(key, [0])) not in ((1,) if given["greyscale"] else (1, 3)):
                raise self.refusal(f"needs one value for each channel in `preprocess.{key}`.")
        if given["greyscale"] and not {"mean", "std"} <= set(given):
            raise self.refusal("is greyscale, so it needs `preprocess.mean` and `std`.")
        if self.published:
            return given
        if given.get("crop") == "own":
            raise self.refusal("has no crop of its own. Give `preprocess.crop` a number.")
        given = INPUTS.get(self.model, {}) | given
        if missing := [key for key in ("size", "mean", "std") if key not in given]:
            raise self.refusal(
                f"needs {listing(missing)} under `preprocess`, as in the network's training. "
                "For pixels from 0 to 1, give `mean: [0]` and `std: [1]`."
            )
        return {"interpolation": "bilinear", **given}

    @functools.cached_property
    def files(self) -> list[str]:
        """The user's files that define the architecture."""
        found = source_files(own[0]) if (own := split_own(self.model)) else []
        if self.loads_weights:
            found += named_weights(found, self.architecture["arguments"])
        stated = matching_files(self, "architecture_files")
        return list(dict.fromkeys([*found, *(file for file, _ in stated)]))

    @property
    def pixels(self) -> int:
        """The pixels of one input, for sizing jobs. Most published models take 224 x 224."""
        return int(self.preprocess.get("size", 224)) ** 2

    @property
    def multiply_adds(self) -> float:
        """About how much work one image is. An unknown network counts as a ViT-B."""
        if self.model != SMALL_RESNET:
            return (5.5e5 if self.model in ZOOS else 3.5e5) * self.pixels
        blocks = self.architecture["arguments"].get("blocks", 1)
        # A block has two 3 x 3 convolutions, and a stage has a quarter of the pixels before it.
        stages = (
            9 * width * (before + (2 * blocks - 1) * width) / 4**number
            for number, (before, width) in enumerate(pairwise(self._widths), start=1)
        )
        return self.pixels * (27 * self._widths[0] + sum(stages))

    @property
    def seeds(self) -> list[str]:
        """The numbered seeds, or the one network."""
        numbers = sorted(self.entry.get("seeds", self.default_seeds))
        return [f"seed{int(number)}" for number in numbers] or [self.single_seed]

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> Any:
        """Build a seed, in eval mode, from its `weights` and the path of its `weights_file`.

        This runs in the job. Import torch inside it, and keep the code that it needs in the
        source's own module or outside this folder: only there does an edit compute results again.
        """
        from integrated_reliability.networks.architectures import load_seed

        return load_seed(architecture, weights, path)

    def weights(self, seed: str) -> Params:
        """Say what `load` needs to know about a seed."""
        number = {"seed": int(seed.removeprefix("seed"))} if self.default_seeds else {}
        return {"origin": self.kind, **number}

    def weights_file(self, seed: str) -> InputFile | None:
        """Locate the file that holds a seed's weights. Without one, `load` gets an empty path."""
        return None

    def _weights_hash(self, seed: str, file: InputFile) -> str | None:
        return content_hash(file)

    def stored_stages(self, dataset: str, stimulus_sets: Sequence[str]) -> dict[str, list[str]]:
        """Add the resized images."""
        names = {"dataset": dataset, "population": self.name}
        resized = [RESIZED.format(stimulus_set=name, **names) for name in stimulus_sets]
        return {"resized": resized, **super().stored_stages(dataset, stimulus_sets)}

    def require_inputs(self) -> None:
        """Try the first seed's job too."""
        super().require_inputs()
        self.extraction_job(self.seeds[0], image_count=0)

    def resizing_job(self, images: InputFile, image_count: int) -> Job:
        """Describe the job that resizes a set of stimuli, once for all seeds."""
        params = {
            "preprocess": without(self.preprocess, *NORMALISATION),
            "published": self.published,
            "images": content_hash(images),
        }
        # A photograph of many megapixels takes 0.2 s and, with timm imported, 500 MB.
        return Job(images, params, TORCH_MB + 500, START_MINUTES + image_count * 0.2 / 60)

    def extraction_job(self, seed: str, image_count: int) -> Job:
        """Describe the job that shows a seed a set of stimuli."""
        weights, file = self.weights(seed), self.weights_file(seed)
        # Nearly twice a ViT-B, unless the user's own files are larger.
        megabytes = max(600.0, sum(map(os.path.getsize, self.files)) / 1e6)
        if file and not file.made:
            weights["file"] = self._weights_hash(seed, file)
            megabytes = os.path.getsize(file.path) / 1e6
        shared = ("architecture", "published", "layers", "pooling", "preprocess", "device")
        params = self._labels(seed) | {key: getattr(self, key) for key in shared}
        params["weights"] = weights
        params["architecture_files"] = {path: fingerprint(path) for path in self.files}
        # The weights are held as bytes, as tensors, in the network, and in its folded copy and
        # the copy that finds its tokens. Images pass through in batches.
        mem_mb = TORCH_MB + 6 * (50 if self.model in INPUTS else megabytes)
        minutes = image_count * self.multiply_adds / MULTIPLY_ADDS_PER_MINUTE
        return Job(file, params, mem_mb, START_MINUTES + minutes)

    def _inspect(self, found: Inspection) -> None:
        """Building networks is slow, so a sound population is inspected once for each state."""
        jobs = [self.extraction_job(seed, image_count=0).params for seed in self.seeds]
        downloads = [os.path.exists(path) and os.path.getmtime(path) for path in self.downloads]
        libraries = ("torch", "torchvision", "timm", "transformers")
        versions = [one.version for name in libraries for one in metadata.distributions(name=name)]
        part = Inspection()

        def inspect_soundly() -> Params:
            with part.collecting():
                self._inspect_networks(jobs[0], part)
            refuse(part.problems)
            return asdict(part)

        with suppress(InputError):
            state = [jobs, downloads, self.allow_copies, versions]
            part = Inspection(**remembered(state, inspect_soundly))
        found.findings += part.findings
        found.problems += part.problems
        found.units = part.units

    def _inspect_networks(self, job: Params, found: Inspection) -> None:
        from integrated_reliability.networks import inspection
        from integrated_reliability.networks.architectures import build, require_known_files

        def load(seed: str, /, **changes: int) -> Any:
            return self.load(self.architecture, self.weights(seed) | changes, paths[seed])

        paths = {seed: (self.weights_file(seed) or [""])[0] for seed in self.seeds}
        first, file = self.seeds[0], self.weights_file(self.seeds[0])
        # What a rule trains is yet to be made, or may be made again.
        is_download = paths[first] in self.downloads
        is_ready = os.path.exists(paths[first]) if is_download else not (file and file.made)
        loaded = None
        with found.collecting():
            loaded = load(first) if is_ready and len(paths) == 1 else None
        # Faulty weights must not hide a faulty layer.
        network = build(self.architecture) if loaded is None else loaded
        with found.collecting():
            require_known_files(self.architecture, self.files, with_weights=self.loads_weights)
        extractor = None
        with found.collecting():
            extractor = inspection.describe(network, job, found)
        if is_ready and len(paths) > 1:
            self._note_copies(*inspection.compare_seeds(extractor, load, paths, found), found)
        if is_download and not is_ready:
            found.findings.append("The weights are not downloaded yet, so they are not checked.")
        if extractor and self.if_random and not found.problems:
            expected = extractor.of_seed(network if len(paths) == 1 else load(first)).probe()
            if not extractor.of_seed(load(first, seed=1)).gives(expected, 1e-5):
                raise InputError(f"{self.model} {self.if_random}")
