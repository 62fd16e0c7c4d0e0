"""The keys that shape one subject's responses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from integrated_reliability.common.fingerprint import fingerprint
from integrated_reliability.datasets.files.formats import (
    ARRAYS,
    EPOCHS,
    NWB,
    SURFACES,
    TEXT,
    VOLUMES,
    data_files,
    ending_of,
)
from integrated_reliability.datasets.time_bins import TimeBins, Times, time_bins
from integrated_reliability.errors import InputError

# In place of a file of `test_images`.
REPEATED = "repeated"
_MAPS = (*VOLUMES, *SURFACES)
# The formats of responses that take each key. Any other key applies to all.
_APPLIES_TO = {
    "rdm_values": (),
    "channel_columns": TEXT,
    "variable": {*ARRAYS, *NWB} - {".npy"},
    "axes": (*ARRAYS, *TEXT, *_MAPS),
    "times": (*ARRAYS, *_MAPS),
    "channels": (*ARRAYS, *TEXT, *EPOCHS, *NWB),
    **dict.fromkeys(("mask", "atlas", "atlas_labels"), _MAPS),
}


@dataclass(frozen=True)
class SubjectFiles:
    """A subject's own keys, then its dataset's; files.schema.yaml describes each.

    A key that the config leaves out is empty. The last two are no keys. `image_prefix` goes before
    the stored names of images, where subjects differ in their `images`. `sha256` holds the hashes
    of the files, to be stored with the responses.
    """

    name: str
    responses: str = ""
    rdms: Sequence[str] = ()
    rdm_values: str = ""
    variable: str | None = None
    channel_columns: Sequence[str] = ()
    axes: Sequence[str] = ()
    times: Times | None = None
    window: Sequence[float] = ()
    bin_width: float | None = None
    trials: str = ""
    image_table: str = ""
    image_order: str = ""
    channels: str = ""
    region: str = ""
    mask: str = ""
    atlas: str = ""
    atlas_labels: str = ""

    images: str = ""
    test_images: str = ""
    regions: Sequence[str] = ()
    columns: Mapping[str, str | None] = field(default_factory=dict)
    missing_values: Sequence[float] = ()
    real_values: Sequence[float] = ()
    allow_copies: bool = False
    zscore: bool | None = None
    synthetic: bool = False
    image_prefix: str = ""
    sha256: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if isinstance(self.rdms, str):
            object.__setattr__(self, "rdms", [self.rdms])
        if self.names_its_trials and not self.trials:
            object.__setattr__(self, "trials", self.responses)

    @property
    def names_its_trials(self) -> bool:
        """Whether the responses' format holds a table of trials, and times."""
        return self.responses.lower().endswith((*EPOCHS, *NWB))

    @property
    def row_axis(self) -> str:
        """The axis that the subject's table describes."""
        return "trials" if self.trials else "images"

    def bins(self, samples: int, own_times: Times | None = None) -> TimeBins:
        """Sort the samples of a time axis into bins, by the file's `own_times` if it has them."""
        times = self.times if own_times is None else own_times
        return time_bins(times, samples, self.paths[0], self.window or None, self.bin_width)

    @property
    def maps(self) -> dict[str, str]:
        """The paths of the `mask` and the `atlas`, as far as they are given."""
        return {key: path for key, path in (("mask", self.mask), ("atlas", self.atlas)) if path}

    @property
    def test_list(self) -> str:
        """The file that lists the test images, if there is one."""
        return "" if self.test_images == REPEATED else self.test_images

    @property
    def paths(self) -> list[str]:
        """The files that the responses are read from."""
        tables = self.trials, self.image_table, self.channels, self.test_list
        given = self.responses, *self.rdms, *tables, self.mask, self.atlas, self.atlas_labels
        each = (each for path in given if path for each in (path, *data_files(path)))
        return list(dict.fromkeys(each))

    def hashed(self) -> "SubjectFiles":
        """Add the files' hashes, which decide whether they are read again."""
        return replace(self, sha256={path: fingerprint(path) for path in self.paths})

    def check_keys(self) -> None:
        """Refuse keys that do not go together."""
        if conflict := self._conflict():
            raise InputError(f"The subject {self.name!r} {conflict}.")

    def _rdms_conflict(self, keys: set[str]) -> str | None:
        unused = {"channel_columns", "trials", "channels", "mask", "atlas", "atlas_labels"}
        if extra := sorted(keys & {*unused, "test_images"}):
            return f"has `rdms`, to which `{extra[0]}` does not apply. Remove it"
        if "axes" in keys and self.axes.count("time") != 1:
            return "has `rdms`, to which `axes` does not apply unless one is time. Remove it"
        if "axes" in keys and any(ending_of(path) in TEXT for path in self.rdms):
            return "has `rdms` as text, which has no time axis. Save them as one array"
        if keys >= {"image_table", "image_order"}:
            return "needs only one of `image_table` and `image_order`"
        if other := [path for path in self.rdms if ending_of(path) not in (*ARRAYS, *TEXT)]:
            return f"has {other[0]} among its `rdms`. Save it as .npy, .npz, .mat, HDF5 or text"
        if self.columns.get("reliability"):
            return "has `rdms`, whose reliability `columns` cannot give. Remove it there"
        if self.regions and (self.region or "all") not in self.regions:
            return "has `rdms` of none of the dataset's `regions`. Name theirs in `region`"
        return None

    def _conflict(self) -> str | None:
        keys = {key for key, value in vars(self).items() if value}
        if len(keys & {"responses", "rdms"}) != 1:
            return "needs exactly one of `responses` and `rdms`"
        if "image_order" in keys and not keys & {"images", "trials", "image_table"}:
            return "has `image_order`, so it needs `images`. Without them, use `image_table`"
        timed = sorted(keys & {"times", "window", "bin_width"})
        if timed and "time" not in self.axes and not self.names_its_trials:
            return f"has `{timed[0]}`, but no time among its `axes`. Name that axis"
        if self.rdms:
            return self._rdms_conflict(keys)
        ending = ending_of(self.responses)
        if len(keys & {"trials", "image_table", "image_order"}) != 1:
            return (
                "needs exactly one of `trials` (a table with a row for each trial) and, for an "
                "array with an `images` axis, `image_table` or `image_order`"
            )
        if extra := sorted(key for key in keys if ending not in _APPLIES_TO.get(key, [ending])):
            return f"has `{extra[0]}`, which does not apply to a {ending} file. Remove it"
        if ending in VOLUMES and not keys & {"mask", "atlas"}:
            return "has NIfTI responses, so it needs a `mask` or an `atlas`"
        if ending in NWB and "window" not in keys:
            return "has NWB responses, so it needs a `window` to count spikes in, such as [50, 250]"
        if "atlas_labels" in keys and "atlas" not in keys:
            return "has `atlas_labels` but no `atlas`"
        if self.columns.get("reliability") and "channels" not in keys:
            return "needs a table of `channels`, since `columns` names a reliability in it"
        return self._axes_conflict(ending) if self.axes else None

    def _axes_conflict(self, ending: str) -> str | None:
        rows, named = self.row_axis, sorted(self.axes)
        if ending in _MAPS:
            if [name for name in named if name != "channels"] == sorted([rows, "time"]):
                return None
            return (
                f"has `axes`, which does not apply to a {ending} file unless its maps run over "
                f"time. Remove it, or give [{rows}, time] or [time, {rows}]"
            )
        optional = {"time"} if self.trials else {"time", "repeats"}
        if named == sorted({rows, "channels", *optional.intersection(named)}):
            return None
        if self.trials:
            return (
                "has `trials`, so its `axes` must be trials and channels, and any time. For an "
                "array with an `images` axis, give the table as `image_table`"
            )
        return (
            "lists images and not `trials`, so its `axes` must be images, channels and any "
            "repeats and time"
        )
