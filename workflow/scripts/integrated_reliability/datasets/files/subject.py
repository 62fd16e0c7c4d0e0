"""The keys that shape one subject's responses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from integrated_reliability.common.fingerprint import fingerprint
from integrated_reliability.datasets.files import formats
from integrated_reliability.datasets.files.formats import ARRAYS, EPOCHS, MAPS, NWB, TEXT, VOLUMES
from integrated_reliability.datasets.time_bins import TimeBins, Times, time_bins
from integrated_reliability.errors import InputError

# In place of a file of `test_images`.
REPEATED = "repeated"
_RDMS = "`rdms`"
# The formats of responses that take each key, and whether `rdms` do. Any other key applies to all.
_APPLIES_TO = {
    "rdm_values": (_RDMS,),
    "channel_columns": TEXT,
    "variable": {*ARRAYS, *NWB, _RDMS} - {".npy"},
    "axes": (*ARRAYS, *TEXT, *MAPS, _RDMS),
    "times": (*ARRAYS, *MAPS, _RDMS),
    "channels": (*ARRAYS, *TEXT, *EPOCHS, *NWB),
    **dict.fromkeys(("trials", "test_images"), formats.ENDINGS),
    **dict.fromkeys(("mask", "atlas", "atlas_labels"), MAPS),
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
    def test_list(self) -> str:
        """The file that lists the test images, if there is one."""
        return "" if self.test_images == REPEATED else self.test_images

    @property
    def paths(self) -> list[str]:
        """The files that the responses are read from."""
        tables = self.trials, self.image_table, self.channels, self.test_list
        given = self.responses, *self.rdms, *tables, self.mask, self.atlas, self.atlas_labels
        each = (each for path in given if path for each in (path, *formats.data_files(path)))
        return list(dict.fromkeys(each))

    def hashed(self) -> "SubjectFiles":
        """Add the files' hashes, which decide whether they are read again."""
        return replace(self, sha256={path: fingerprint(path) for path in self.paths})

    def check_keys(self) -> None:
        """Refuse keys that do not go together."""
        for conflict in self._conflicts({key for key, value in vars(self).items() if value}):
            raise InputError(f"The subject {self.name!r} {conflict}.")

    def _conflicts(self, keys: set[str]) -> Iterator[str]:
        if len(keys & {"responses", "rdms"}) != 1:
            yield "needs exactly one of `responses` and `rdms`"
        form = _RDMS if self.rdms else formats.ending_of(self.responses)
        for key in sorted(key for key in keys if form not in _APPLIES_TO.get(key, [form])):
            where = form if self.rdms else f"a {form} file"
            yield f"has a key too many: `{key}` does not apply to {where}. Remove it"
        tables = keys & {"trials", "image_table", "image_order"}
        if len(tables) > 1 or not (tables or self.rdms):
            yield (
                "needs exactly one of `trials` (a table with a row for each trial) and, for an "
                "array with an `images` axis, `image_table` or `image_order`"
            )
        for key, needed in (("image_order", "images"), ("atlas_labels", "atlas")):
            if key in keys and needed not in keys:
                yield f"has `{key}`, so it needs `{needed}`"
        if "time" not in self.axes and not self.names_its_trials:
            for key in sorted(keys & {"times", "window", "bin_width"}):
                yield f"has `{key}`, but no time among its `axes`. Name that axis"
        if form in VOLUMES and not keys & {"mask", "atlas"}:
            yield "has NIfTI responses, so it needs a `mask` or an `atlas`"
        if form in NWB and not self.window:
            yield "has NWB responses, so it needs a `window` to count spikes in, such as [50, 250]"
        if self.columns.get("reliability") and not self.channels:
            yield "needs `responses` and a table of `channels`, since `columns` names a reliability"
        if self.rdms and self.regions and (self.region or "all") not in self.regions:
            yield "has `rdms` of none of the dataset's `regions`. Name theirs in `region`"
        for path in self.rdms:
            if formats.ending_of(path) not in (ARRAYS if self.axes else ARRAYS + TEXT):
                yield f"has {path} among its `rdms`. Save it as an array, or without time as text"
        if self.axes and self.rdms and self.axes.count("time") != 1:
            yield "has `rdms`, to which `axes` does not apply unless one is time. Remove it"
        if self.axes and not self.rdms:
            needs = [self.row_axis, "time" if form in MAPS else "channels"]
            extra = [] if form in TEXT else ["time"] if self.trials else ["repeats", "time"]
            extra = ["channels"] if form in MAPS else extra
            if sorted(self.axes) != sorted([*needs, *set(extra).intersection(self.axes)]):
                yield (
                    f"has `{min(tables)}` and a {form} file, so its `axes` must be "
                    f"{' and '.join(needs)}{''.join(f', and any {name}' for name in extra)}. An "
                    "axis of images goes with `image_table`, and one of trials with `trials`"
                )
