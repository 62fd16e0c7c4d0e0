"""The names of regions. The integers behind the labels always come from NSD's own tables."""

from typing import NamedTuple

from integrated_reliability.errors import InputError, suggestion

LABELS = {
    "nsdgeneral": (),
    "prf-visualrois": ("V1v", "V1d", "V2v", "V2d", "V3v", "V3d", "hV4"),
    "streams": (
        *("early", "midventral", "midlateral", "midparietal"),
        *("ventral", "lateral", "parietal"),
    ),
    "floc-faces": ("OFA", "FFA-1", "FFA-2", "mTL-faces", "aTL-faces"),
    "floc-bodies": ("EBA", "FBA-1", "FBA-2", "mTL-bodies"),
    "floc-places": ("OPA", "PPA", "RSC"),
    "floc-words": ("OWFA", "VWFA-1", "VWFA-2", "mfs-words", "mTL-words"),
    **dict.fromkeys(("prf-eccrois", "Kastner2015", "HCP_MMP1", "corticalsulc"), ()),
    **dict.fromkeys(("MTL", "thalamus"), ()),
}
# The others were drawn on each subject's own brain.
ON_FSAVERAGE = ("nsdgeneral", "streams", "Kastner2015", "HCP_MMP1", "corticalsulc")


class Region(NamedTuple):
    """Some labels of an atlas; no labels means all of them."""

    atlas: str
    labels: tuple[str, ...] = ()


NAMED = {
    **{name: Region("prf-visualrois", (f"{name}v", f"{name}d")) for name in ("V1", "V2", "V3")},
    "FFA": Region("floc-faces", ("FFA-1", "FFA-2")),
    "FBA": Region("floc-bodies", ("FBA-1", "FBA-2")),
    "VWFA": Region("floc-words", ("VWFA-1", "VWFA-2")),
    **{atlas: Region(atlas) for atlas in LABELS},
    **{label: Region(atlas, (label,)) for atlas, labels in LABELS.items() for label in labels},
}


def region_of(name: str) -> Region:
    """Look up a well-known name, `ATLAS.LABEL`, or the name of a further atlas."""
    atlas, _, label = name.partition(".")
    return NAMED.get(name, Region(atlas, (label,) if label else ()))


def unknown_region(name: str) -> InputError:
    """Word the error for a name that NSD lacks."""
    return InputError(
        f"NSD has no region {name!r}. {suggestion(name, NAMED, most=len(NAMED))} "
        "Any other label of an atlas is written ATLAS.LABEL, such as HCP_MMP1.MT."
    )
