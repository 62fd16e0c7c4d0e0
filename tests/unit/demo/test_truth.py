import nibabel
import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from integrated_reliability.datasets.demo.brain import anatomy_of, write_anatomy
from integrated_reliability.datasets.demo.design import SIMILARITY
from integrated_reliability.datasets.demo.truth import diluted, shared_latents
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.study import Study


def correlations(first, second):
    return np.array([np.corrcoef(a, b)[0, 1] for a, b in zip(first.T, second.T, strict=True)])


def test_what_only_one_teacher_has_is_left_out():
    random = np.random.default_rng(0)
    common = random.normal(size=(4000, 4))
    teachers = [
        np.hstack([common, random.normal(size=(4000, 4))]) @ random.normal(size=(8, 8))
        for _ in range(5)
    ]
    latents = shared_latents(teachers)
    fitted = LinearRegression().fit(common, latents)
    assert np.var(latents - fitted.predict(common)) < 0.01 * np.var(latents)


def test_no_readout_or_decoder_beats_the_planted_similarity():
    random = np.random.default_rng(0)
    latents = random.normal(size=(20_000, 6)) @ random.normal(size=(6, 6))
    mixed = diluted(latents, 0.6, random)
    readouts = random.normal(size=(6, 20))
    decoded = LinearRegression().fit(mixed, latents).predict(mixed)
    assert correlations(latents @ readouts, mixed @ readouts) == pytest.approx(0.6, abs=0.02)
    assert correlations(latents, decoded) == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize("voxels", [10, 33, 300, 5000])
def test_subjects_have_unequal_volumes_with_two_full_regions(voxels):
    anatomies = [anatomy_of(subject, voxels) for subject in (1, 2, 3)]
    assert len({each.cortex.shape for each in anatomies}) == 3
    for cortex, regions, reliability in anatomies:
        left, right = regions.values()
        assert len(set(cortex.shape)) == 3
        assert (left & cortex).sum() == (right & cortex & ~left).sum() == voxels
        assert 0.3 < reliability[left | right].mean() < 0.4


def test_atlases_hold_minus_one_outside_cortex(tmp_path):
    paths = {name: tmp_path / f"{name}.nii.gz" for name in [*SIMILARITY, "ncsnr"]}
    write_anatomy(paths, subject=1, voxels=30)
    assert set(nibabel.load(paths["partly_missed"]).get_fdata().ravel()) == {-1, 0, 1}


def test_the_teachers_follow_the_populations_recipe_but_not_its_seeds():
    def settings(**changes):
        train = {"images": "results/demo/synthetic/training-images.zip"}
        population = {"name": "p", "train": train, **changes}
        config = resolve(
            {"datasets": [{"name": "demo", "kind": "demo"}], "populations": [population]}
        )
        study = Study.of(config)
        return study.datasets["demo"].teacher_params(study.populations.values())

    assert settings(seeds=[1, 2]) == settings(seeds=[1, 2, 3])
    assert settings(layers=["stem", "stage1"])["layer"] == "stage1"
