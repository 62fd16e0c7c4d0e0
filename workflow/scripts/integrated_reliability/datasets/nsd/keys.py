"""Where NSD keeps each file, relative to the top of its bucket or of a copy."""

PUBLIC_BUCKET = "https://natural-scenes-dataset.s3.amazonaws.com"
DESIGN = "nsddata/experiments/nsd/nsd_expdesign.mat"
STIMULI = "nsddata_stimuli/stimuli/nsd/nsd_stimuli.hdf5"
SURFACE = "fsaverage"
HEMISPHERES = ("lh", "rh")


def is_url(source: str) -> bool:
    """Tell a server from a local copy."""
    return source.lower().startswith(("http://", "https://"))


def betas(subject: str, space: str, version: str, session: int) -> list[str]:
    """Name a session's betas: one HDF5 volume, or a surface for each hemisphere."""
    folder = f"nsddata_betas/ppdata/{subject}/{space}/{version}"
    if space == SURFACE:
        return [f"{folder}/{side}.betas_session{session:02d}.mgh" for side in HEMISPHERES]
    return [f"{folder}/betas_session{session:02d}.hdf5"]


def ncsnr(subject: str, space: str, version: str) -> list[str]:
    """Name the signal-to-noise map that NSD ships."""
    folder = f"nsddata_betas/ppdata/{subject}/{space}/{version}"
    if space == SURFACE:
        return [f"{folder}/{side}.ncsnr.mgh" for side in HEMISPHERES]
    return [f"{folder}/ncsnr.nii.gz"]


def atlas(subject: str, space: str, name: str) -> list[str]:
    """Name an atlas's map of integer labels."""
    if space == SURFACE:
        return [f"nsddata/freesurfer/fsaverage/label/{side}.{name}.mgz" for side in HEMISPHERES]
    return [f"nsddata/ppdata/{subject}/{space}/roi/{name}.nii.gz"]


def label_table(subject: str, name: str) -> str:
    """Name the table that gives an atlas's integers their names."""
    if name in ("MTL", "thalamus"):
        return f"nsddata/templates/{name}.ctab"
    return f"nsddata/freesurfer/{subject}/label/{name}.mgz.ctab"
