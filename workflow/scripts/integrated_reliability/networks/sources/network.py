"""Sources whose seeds are networks, which the workflow shows the images."""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib import metadata
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Self

from integrated_reliability.common.fingerprint import file_sha256, fingerprint, remembered
from integrated_reliability.common.inspection import Inspection, refuse
from integrated_reliability.common.layout import LIBRARY
from integrated_reliability.common.schemas import schema, with_defaults
from integrated_reliability.errors import InputError, listing, suggestion
from integrated_reliability.networks import catalogue
from integrated_reliability.networks.catalogue import (
    INPUTS,
    SMALL_RESNET,
    ZOOS,
    hub_repository,
    split_own,
)
from integrated_reliability.networks.own_architecture import named_weights, source_files
from integrated_reliability.networks.published import complete_preprocess, notes_on
from integrated_reliability.networks.sources.base import (
    START_MINUTES,
    Entry,
    InputFile,
    Job,
    ModelSource,
    Params,
    content_hash,
    refusal,
)
from integrated_reliability.networks.sources.seed_files import matching_files

if TYPE_CHECKING:
    from torch import nn

    from integrated_reliability.networks.extractor import Extractor

# Inside the folder for downloads.
WEIGHTS = "networks/pretrained/{model}/{weights}.safetensors"
MODEL_NAME = r"(?:(?:timm/|torchvision/)?|hf/\w[\w.-]*/(?:\w[\w.-]*@)?)\w[\w.-]*"
RESIZED = "results/{dataset}/resized/{population}/{stimulus_set}.h5"
RECORDING_KEYS = ("layers", "joint", "pooling", "preprocess")
ARCHITECTURE_KEYS = ("architecture", "architecture_files", "arguments")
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


@dataclass(frozen=True)
class Network:
    """What a population's seeds share: their architecture, their input, and what is recorded.

    Attributes:
        population: the name that errors use.
        architecture: the `name` and `arguments` to build, and the name of any published `weights`.
            A Hugging Face model also has the path of its `download`, which describes it.
        pooling: the population's `pooling`, with every default.
        stated_preprocess: its `preprocess`, without the defaults that depend on the architecture.
        stated_layers: its `layers`, if it has any.
        stated_files: the patterns under its `architecture_files`.
        loads_weights: whether the user's code loads the weights, whose files are then watched.
    """

    population: str
    architecture: Params
    pooling: Params
    stated_preprocess: Params
    stated_layers: tuple[str, ...]
    stated_files: tuple[str, ...]
    loads_weights: bool = False

    @classmethod
    def parse(cls, entry: Entry, downloads: str, architecture: Params | None = None) -> Self:
        """Read an entry's keys. `architecture` stands in for the one that it names."""
        architecture = architecture or {
            "name": entry["architecture"],
            "arguments": entry.get("arguments", {}),
        }
        population, name = entry["name"], architecture["name"]
        if name.startswith(("zoo/", "baseline/")) and name not in INPUTS and not split_own(name):
            known = [*INPUTS, catalogue.OTHER_SUBJECTS]
            raise refusal(population, f"names an unknown architecture. {suggestion(name, known)}")
        if name.endswith(".py"):
            raise refusal(population, f"must name a class or function, as in {name}:MyNet.")
        if hub_repository(name) is not None:
            if name.count("/") != 2 or not re.fullmatch(MODEL_NAME, name):
                raise refusal(
                    population,
                    f"has the architecture {name!r}. Write hf/OWNER/NAME, or hf/OWNER/NAME@COMMIT.",
                )
            download = f"{downloads}/{WEIGHTS.format(model=name, weights='DEFAULT')}"
            architecture = architecture | {"download": download}
        pooling, preprocess = (
            with_defaults(entry.get(key, {}), schema("population")["properties"][key])
            for key in ("pooling", "preprocess")
        )
        return cls(
            population,
            architecture,
            (catalogue.ZOO_POOLING if name in ZOOS else {"kind": "mean"}) | pooling,
            preprocess,
            tuple(entry.get("layers", ())),
            tuple(entry.get("architecture_files", ())),
        )

    @property
    def name(self) -> str:
        """The architecture's name."""
        return str(self.architecture["name"])

    @property
    def downloads(self) -> list[str]:
        """The download without which the architecture and its input are not known."""
        return [self.architecture["download"]] if "download" in self.architecture else []

    @property
    def published(self) -> Params | None:
        """The library's model whose preprocessing fills in the population's."""
        if catalogue.is_from_a_library(self.name):
            return without(self.architecture, "arguments")
        return None

    @property
    def _widths(self) -> Sequence[int]:
        return list(self.architecture["arguments"].get("widths", catalogue.SMALL_RESNET_WIDTHS))

    @property
    def layers(self) -> list[str]:
        """The layers to record. An empty list means the main blocks."""
        if self.stated_layers:
            return list(self.stated_layers)
        if self.name in ZOOS:
            return list(catalogue.ZOO_LAYERS)
        if self.name == SMALL_RESNET:
            return ["stem", *(f"stage{number}" for number in range(1, len(self._widths)))]
        return []

    @property
    def preprocess(self) -> Params:
        """The preprocessing, short of what only a library can fill in."""
        given = dict(self.stated_preprocess)
        for key in ("mean", "std"):
            if len(given.get(key, [0])) not in ((1,) if given["greyscale"] else (1, 3)):
                raise refusal(
                    self.population, f"needs one value for each channel in `preprocess.{key}`."
                )
        if given["greyscale"] and not {"mean", "std"} <= set(given):
            raise refusal(self.population, "is greyscale, so it needs `preprocess.mean` and `std`.")
        if self.published:
            return given
        if given.get("crop") == "own":
            raise refusal(
                self.population, "has no crop of its own. Give `preprocess.crop` a number."
            )
        given = INPUTS.get(self.name, {}) | given
        if missing := [key for key in ("size", "mean", "std") if key not in given]:
            raise refusal(
                self.population,
                f"needs {listing(missing)} under `preprocess`, as in the network's training. "
                "For pixels from 0 to 1, give `mean: [0]` and `std: [1]`.",
            )
        return {"interpolation": "bilinear", **given}

    @functools.cached_property
    def files(self) -> list[str]:
        """The user's files that define the architecture."""
        own = split_own(self.name)
        imported = source_files(own[0]) if own else []
        if self.loads_weights:
            imported += named_weights(imported, self.architecture["arguments"])
        stated = matching_files(self.population, "architecture_files", self.stated_files)
        return list(dict.fromkeys([*imported, *(file for file, _ in stated)]))

    @property
    def pixels(self) -> int:
        """The pixels of one input, for sizing jobs. Most published models take 224 x 224."""
        return int(self.preprocess.get("size", 224)) ** 2

    @property
    def multiply_adds(self) -> float:
        """About how much work one image is. An unknown network counts as a ViT-B."""
        if self.name in ZOOS:
            return 5.5e5 * self.pixels
        if self.name != SMALL_RESNET:
            return 3.5e5 * self.pixels
        blocks = self.architecture["arguments"].get("blocks", 1)
        # A block has two 3 x 3 convolutions, and a stage has a quarter of the pixels before it.
        stages = (
            9 * width * (before + (2 * blocks - 1) * width) / 4**number
            for number, (before, width) in enumerate(pairwise(self._widths), start=1)
        )
        return self.pixels * (27 * self._widths[0] + sum(stages))


@functools.cache
def _inspecting_software() -> list[str]:
    parts = ("networks", "storage", "guards")
    files = [file for part in parts for file in (LIBRARY / part).rglob("*.py")]
    libraries = ("torch", "torchvision", "timm", "transformers")
    installed = (found for name in libraries for found in metadata.distributions(name=name))
    return [*map(file_sha256, sorted(files)), *(found.version for found in installed)]


def _describe_input(preprocess: Params) -> str:
    crop = preprocess.get("crop")
    part = f"the centre (crop: {crop})" if crop else f"the whole image (fit: {preprocess['fit']})"
    mean, std = ([round(value, 4) for value in preprocess[key]] for key in ("mean", "std"))
    return f"Input: {part} at {preprocess['size']} px, with mean {mean} and std {std}."


@dataclass(frozen=True)
class NetworkSource(ModelSource):
    """Seeds that the rule `extract_activations` loads and runs, one in each job."""

    needs_images = True
    # If given, the check loads a seed twice, and says this of the architecture if the two differ.
    if_random: ClassVar[str | None] = None
    # The seeds' numbers, unless the entry gives `seeds`. Without any, there is one network.
    default_seeds: ClassVar[Sequence[int]] = ()

    entry: Entry
    network: Network
    device: str
    download_folder: str

    @classmethod
    def parse(cls, entry: Entry, downloads: str, device: str) -> Self:
        """Keep the entry beside its network."""
        network = cls._network(entry, downloads)
        return cls(entry["name"], entry["synthetic"], entry, network, device, downloads)

    @classmethod
    def _network(cls, entry: Entry, downloads: str) -> Network:
        """Read the entry's network, and refuse keys that do not go together."""
        return Network.parse(entry, downloads)

    @property
    def seeds(self) -> list[str]:
        """The numbered seeds, or the one network."""
        numbers = sorted(self.entry.get("seeds", self.default_seeds))
        return [f"seed{int(number)}" for number in numbers] or ["pretrained"]

    @staticmethod
    def load(architecture: Params, weights: Params, path: str) -> Any:
        """Build a seed, in eval mode, from its `weights` and the path of its `weights_file`.

        This runs in the job. Import torch inside it, and keep the code that it needs in the
        source's own module or outside this folder: only there does an edit compute results again.
        """
        from integrated_reliability.networks.architectures import build

        return build(architecture, weights.get("seed", 0))

    def weights(self, seed: str) -> Params:
        """Say what `load` needs to know about a seed."""
        number = {"seed": int(seed.removeprefix("seed"))} if self.default_seeds else {}
        return {"origin": self.kind, **number}

    def weights_file(self, seed: str) -> InputFile | None:
        """Locate the file that holds a seed's weights. Without one, `load` gets an empty path."""
        return None

    def _weights_hash(self, seed: str, file: InputFile) -> str | None:
        return content_hash(file)

    @property
    def layer_count(self) -> int:
        """How many layers are recorded, at most."""
        return len(self.network.layers) or catalogue.MOST_BLOCKS

    @property
    def downloads(self) -> list[str]:
        """What the architecture needs."""
        return self.network.downloads

    def stored_stages(self, dataset: str, stimulus_sets: Sequence[str]) -> dict[str, list[str]]:
        """Add the resized images."""
        resized = [
            RESIZED.format(dataset=dataset, population=self.name, stimulus_set=name)
            for name in stimulus_sets
        ]
        return {"resized": resized, **super().stored_stages(dataset, stimulus_sets)}

    def require_inputs(self) -> None:
        """Try the first seed's job too."""
        super().require_inputs()
        self.extraction_job(self.seeds[0], image_count=0)

    def resizing_job(self, images: InputFile, image_count: int) -> Job:
        """Describe the job that resizes a set of stimuli, once for all seeds."""
        params = {
            "preprocess": without(self.network.preprocess, *NORMALISATION),
            "published": self.network.published,
            "images": content_hash(images),
        }
        # A photograph of many megapixels takes 0.2 s and, with timm imported, 500 MB.
        return Job(images, params, TORCH_MB + 500, START_MINUTES + image_count * 0.2 / 60)

    def extraction_job(self, seed: str, image_count: int) -> Job:
        """Describe the job that shows a seed a set of stimuli."""
        network, weights, file = self.network, self.weights(seed), self.weights_file(seed)
        if file and not file.made:
            weights["file"] = self._weights_hash(seed, file)
        params = {
            **self._labels(seed),
            "architecture": network.architecture,
            "architecture_files": {path: fingerprint(path) for path in network.files},
            "published": network.published,
            "weights": weights,
            "layers": network.layers,
            "pooling": network.pooling,
            "preprocess": network.preprocess,
            "device": self.device,
        }
        if network.name in INPUTS:
            weights_mb = 50.0
        elif file and not file.made:
            weights_mb = os.path.getsize(file.path) / 1e6
        else:
            # Nearly twice a ViT-B, unless the user's own files are larger.
            weights_mb = max(600.0, sum(map(os.path.getsize, network.files)) / 1e6)
        minutes = image_count * network.multiply_adds / MULTIPLY_ADDS_PER_MINUTE
        # The weights are held as bytes, as tensors, in the network, and in its folded copy and
        # the copy that finds its tokens. Images pass through in batches.
        return Job(file, params, TORCH_MB + 6 * weights_mb, START_MINUTES + minutes)

    def _inspect(self, images: Mapping[str, int], found: Inspection) -> None:
        """Building networks is slow, so a sound population is inspected once for each state."""
        part = Inspection()

        def inspect_soundly() -> Params:
            with part.collecting():
                self._inspect_networks(part)
            refuse(part.problems)
            return asdict(part)

        with suppress(InputError):
            state = self._state()
            part = Inspection(
                **(remembered(state, inspect_soundly) if state else inspect_soundly())
            )
        found.findings += part.findings
        found.problems += part.problems
        if part.units:
            self._note_size(part.units, images, found)

    def _state(self) -> list[Any] | None:
        """List all that the inspection rests on, or give None if some of it is faulty."""
        try:
            jobs = [self.extraction_job(seed, image_count=0).params for seed in self.seeds]
        except InputError:
            return None
        downloads = [os.path.exists(path) and os.path.getmtime(path) for path in self.downloads]
        return [jobs, downloads, self.allow_copies, _inspecting_software()]

    def _inspect_networks(self, found: Inspection) -> None:
        from integrated_reliability.networks.architectures import build

        extractor = self._inspect_architecture(build(self.network.architecture), found)
        self._inspect_seeds(extractor, found)

    def _inspect_architecture(self, built: "nn.Module", found: Inspection) -> "Extractor | None":
        """Run the network, with any weights. Give what records its layers, if that works."""
        from integrated_reliability.networks.architectures import require_known_files
        from integrated_reliability.networks.extractor import Extractor

        network = self.network
        with found.collecting():
            require_known_files(
                network.architecture, network.files, with_weights=network.loads_weights
            )
        with found.collecting():
            preprocess = complete_preprocess(network.preprocess, network.published)
            found.findings.append(_describe_input(preprocess))
            found.findings += notes_on(network.architecture)
            try:
                extractor = Extractor(built, network.layers, network.pooling, preprocess)
            except InputError as error:
                raise refusal(self.name, f"cannot be recorded. {error}") from error
            if not network.layers:
                found.findings.append("No `layers` are given, so these main blocks are recorded.")
            found.findings += [f"{k}: {each.description}." for k, each in extractor.poolers.items()]
            if extractor.passed_over:
                found.findings.append(
                    f"Passed over, as `pooling` does not apply: {listing(extractor.passed_over)}."
                )
            found.units = extractor.units
            return extractor
        return None

    def _inspect_seeds(self, extractor: "Extractor | None", found: Inspection) -> None:
        """Load every seed, run it if possible, and look for copies."""
        from integrated_reliability.networks import seed_probes

        architecture = self.network.architecture
        probes: dict[str, seed_probes.Probe] = {}
        several = len(self.seeds) > 1
        for seed in self.seeds:
            file, weights = self.weights_file(seed), self.weights(seed)
            if file and file.made and not os.path.exists(file.path):
                found.findings.append(
                    "The weights are not downloaded yet, so they are not checked."
                )
                break
            path = file.path if file else ""
            with found.collecting():
                loaded = self.load(architecture, weights, path)
                if extractor is None:
                    continue
                own = extractor.of_seed(loaded)
                try:
                    # One seed can copy none, so it need only give finite values.
                    probe = seed_probes.probe(own, loaded if path else None) if several else None
                    expected = own.probe() if not probes else {}
                except InputError as error:
                    raise InputError(f"{path or seed}: {error}") from error
                if self.if_random and not probes:
                    again = self.load(architecture, weights | {"seed": 1}, path)
                    if not extractor.of_seed(again).gives(expected, 1e-5):
                        raise InputError(f"{self.network.name} {self.if_random}")
                if probe:
                    probes[seed] = probe
        if len(probes) > 1:
            originals = seed_probes.find_seed_originals(list(probes.values()))
            self._note_copies(list(probes), originals, found)
