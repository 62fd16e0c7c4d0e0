"""Human IT dissimilarity matrices for 92 images, of Kriegeskorte et al. (2008)."""

from dataclasses import dataclass

from integrated_reliability.common.inspection import Inspection
from integrated_reliability.datasets import base
from integrated_reliability.datasets.base import ImportJob, InputFile, Needs, RecordingSize
from integrated_reliability.datasets.published import PublishedDataset, PublishedFile

RDMS = PublishedFile(
    "92imageData",
    "92_brainRDMs.mat",
    "1743f90a15e895798a94318649e80e1123a7e5943a1703fa1dd7c31ea5780b7c",
)
PICTURES = PublishedFile(
    "92imageData",
    "Kriegeskorte_Neuron2008_supplementalData.mat",
    "06f21214399a5d43dc264eed19a7f4b8daf11c8622a59eec3e106064ce5e3504",
)
# The files name no image, so each is named by its place in the matrices.
IMAGES = [f"{number:02}" for number in range(1, 93)]
# In the order of the file's rows. Its columns are the sessions.
SUBJECTS = ["BE", "KO", "SN", "TI"]
SESSIONS = 2
STIMULI = "results/{dataset}/stimuli/images.h5"


def import_rdms(params: base.Params, output: str) -> None:
    """Store one subject's two sessions."""
    import numpy as np
    from scipy.io import loadmat

    from integrated_reliability.storage.rdms import pack_rdms
    from integrated_reliability.storage.responses import write_responses

    sessions = loadmat(params["path"], squeeze_me=True)["RDMs"][SUBJECTS.index(params["subject"])]
    about = {"synthetic": False, "sha256": {RDMS.name: RDMS.sha256}}
    write_responses(output, pack_rdms(np.stack(sessions["RDM"]), IMAGES, "IT", None, about))


def import_pictures(path: str, output: str) -> None:
    """Store the 92 pictures."""
    from scipy.io import loadmat

    from integrated_reliability.storage.stimuli import write_stimuli

    pictures = loadmat(path, squeeze_me=True)["stimuli_92objs"]["image"]
    write_stimuli(output, IMAGES, pictures, {"synthetic": False})


@dataclass(frozen=True)
class HumanIt(PublishedDataset):
    """Four subjects with a matrix for each of two sessions, and no responses."""

    kind = "human_it"
    files = (RDMS, PICTURES)
    megabytes = 3.8

    @property
    def subjects(self) -> list[str]:
        """The authors' initials for them."""
        return SUBJECTS

    def size(self, subject: str) -> RecordingSize:
        """Give the size of the stored matrices."""
        return RecordingSize(SESSIONS * len(IMAGES), len(IMAGES), len(IMAGES))

    def image_source(self, stimulus_set: str) -> InputFile:
        """Give the stored pictures, which a job takes out of the MATLAB file."""
        return InputFile(STIMULI.format(dataset=self.name), made=True)

    @property
    def pictures(self) -> InputFile:
        """That file."""
        return self.verified(PICTURES)

    @staticmethod
    def reader() -> base.Reader:
        """Give the reader of the matrices."""
        return import_rdms

    def import_job(self, subject: str) -> ImportJob:
        """Describe the job, which may be planned before the file is there."""
        return ImportJob([self.verified(RDMS)], {"path": self.path(RDMS), "subject": subject})

    def inspect(self, needs: Needs) -> Inspection:
        """Verify the checksums, and that only RSA is asked for."""
        found = self.inspect_files()
        if set(needs.bases) != {"rsa"}:
            found.problems.append(
                f"The dataset {self.name!r} has dissimilarity matrices and no responses, so only "
                "RSA is possible. Set `bases: [rsa]`."
            )
        found.findings.append(
            f"{len(SUBJECTS)} subjects, each with {SESSIONS} matrices of 92 images"
        )
        found.images = dict.fromkeys(SUBJECTS, IMAGES)
        return found
