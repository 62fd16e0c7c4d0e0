"""CIFTI and GIfTI responses."""

import nibabel as nib
import numpy as np
import pytest
from nibabel import cifti2, gifti

from integrated_reliability.errors import InputError
from tests.support.lab_files import load, recordings, save

VALUES, IMAGES = recordings()


def test_a_cifti_atlas_is_joined_by_vertex():
    def cortex(vertices, mesh=10):
        return cifti2.BrainModelAxis.from_surface(np.array(vertices), mesh, "CortexLeft")

    def save_atlas(mesh):
        labels = cifti2.LabelAxis(["areas"], [{1: ("V1", (1, 0, 0, 1)), 2: ("V2", (0, 1, 0, 1))}])
        image = nib.Cifti2Image(np.float32([[1, 2, 1]]), (labels, cortex([0, 3, 8], mesh)))
        nib.save(image, "areas.dlabel.nii")

    axes = cifti2.ScalarAxis(IMAGES), cortex([1, 2, 3, 5, 8, 9])
    nib.save(nib.Cifti2Image(VALUES, axes), "betas.dscalar.nii")
    subject = save(VALUES, IMAGES) | {"responses": "betas.dscalar.nii"}
    np.testing.assert_array_equal(load(subject).values, VALUES)
    save_atlas(10)
    found = load(subject | {"atlas": "areas.dlabel.nii"}, regions=["V1"])
    assert found.channels == ["CORTEX_LEFT_8"]
    np.testing.assert_array_equal(found.values, VALUES[:, [4]])
    save_atlas(20)
    with pytest.raises(InputError, match="on their mesh"):
        load(subject | {"atlas": "areas.dlabel.nii"})


@pytest.mark.parametrize("arrays", [list(VALUES), [VALUES.T]], ids=["many", "one"])
def test_gifti_responses_are_read_within_a_mask(arrays):
    for path, maps in {"betas.func.gii": arrays, "mask.gii": [np.float32([0, 1] * 3)]}.items():
        nib.save(nib.GiftiImage(darrays=list(map(gifti.GiftiDataArray, maps))), path)
    found = load(save(VALUES, IMAGES) | {"responses": "betas.func.gii", "mask": "mask.gii"})
    np.testing.assert_array_equal(found.values, VALUES[:, 1::2])
