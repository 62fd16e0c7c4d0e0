"""NSD as it was published: where its files lie, what its regions are called, and its terms.

A key is a file's path from the top of NSD's bucket, or of a local copy. The integers behind a
region's labels always come from NSD's own tables.
"""

from typing import NamedTuple, TypedDict

from integrated_reliability.errors import InputError

PUBLIC_BUCKET = "https://natural-scenes-dataset.s3.amazonaws.com"
DESIGN = "nsddata/experiments/nsd/nsd_expdesign.mat"
STIMULI = "nsddata_stimuli/stimuli/nsd/nsd_stimuli.hdf5"
_BETAS = "nsddata_betas/ppdata/{subject}/{space}/{betas}"
# The stimulus set of the images that all subjects saw. The other sets bear a subject's name.
SHARED = "shared"
SURFACE = "fsaverage"
HEMISPHERES = ("lh", "rh")
# Of subjects 1 to 8. Four of them stopped before the 40 that were planned.
RELEASED_SESSIONS = (40, 40, 32, 30, 40, 32, 40, 30)
TRIALS_PER_SESSION = 750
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
AGREEMENT = "https://forms.gle/xue2bCdM9LaFNMeb7"
TERMS = "https://cvnlab.slite.com/api/s/note/9dgh5HCqgZYhMoAESZBS86/Terms-and-Conditions"


class SubjectRegions(TypedDict):
    """Which voxels a job reads. `folder` has NSD's layout."""

    folder: str
    subject: str
    space: str
    betas: str
    regions: list[str]


class StimulusSet(TypedDict):
    """The shared images or a subject's own, in the first `sessions` or else in all."""

    folder: str
    name: str
    sessions: int | None


def subject_name(subject: int | str) -> str:
    """Spell 1, "1" and "subj01" alike."""
    return f"subj{int(str(subject).removeprefix('subj')):02d}"


def subject_index(subject: str) -> int:
    """Give 0 for subj01, and so on."""
    return int(subject.removeprefix("subj")) - 1


def _in_space(where: SubjectRegions, volume: str, surface: str) -> list[str]:
    """Fill in the pattern of one volume, or of a surface for each hemisphere."""
    if where["space"] == SURFACE:
        return [surface.format(side=side, **where) for side in HEMISPHERES]
    return [volume.format(**where)]


def betas(where: SubjectRegions, session: int) -> list[str]:
    """Name a session's betas."""
    name = f"betas_session{session:02d}"
    return _in_space(where, f"{_BETAS}/{name}.hdf5", f"{_BETAS}/{{side}}.{name}.mgh")


def ncsnr(where: SubjectRegions) -> list[str]:
    """Name the signal-to-noise map that NSD ships."""
    return _in_space(where, f"{_BETAS}/ncsnr.nii.gz", f"{_BETAS}/{{side}}.ncsnr.mgh")


def atlas(where: SubjectRegions, name: str) -> list[str]:
    """Name an atlas's map of integer labels."""
    volume = f"nsddata/ppdata/{{subject}}/{{space}}/roi/{name}.nii.gz"
    return _in_space(where, volume, f"nsddata/freesurfer/fsaverage/label/{{side}}.{name}.mgz")


def label_table(subject: str, name: str) -> str:
    """Name the table that gives an atlas's integers their names."""
    if name in ("MTL", "thalamus"):
        return f"nsddata/templates/{name}.ctab"
    return f"nsddata/freesurfer/{subject}/label/{name}.mgz.ctab"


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


def require_accepted(accepted: bool) -> None:
    """Refuse to go on until the user has accepted the terms."""
    if not accepted:
        raise InputError(
            f"NSD is used only once you accept its terms. Read {TERMS} and fill in the Data Access "
            f"Agreement at {AGREEMENT} ; then set `accept_terms: true` for the dataset in your "
            "config."
        )
