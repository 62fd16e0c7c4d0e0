"""Dissimilarity matrices in place of responses."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.spatial.distance import pdist, squareform

from integrated_reliability import analyse_all
from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.config import resolve
from integrated_reliability.pipeline.study import Study
from integrated_reliability.storage.rdms import unpack_rdms
from integrated_reliability.storage.responses import read_responses
from tests.support.geometry import latent, mixed, names, run, seeds_of, trials
from tests.support.lab_files import FEATURES, save_matlab_73

NAMES = names(30)
CONDENSED = np.random.default_rng(0).uniform(0.5, 1, (2, 30 * 29 // 2))
SQUARE = np.array([squareform(cells) for cells in CONDENSED])
TABLE = {"image_table": "images.csv"}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"image": NAMES}).to_csv("images.csv", index=False)


def study(*subjects, bases=("rsa",)):
    named = [{"name": f"s{at}", **keys} for at, keys in enumerate(subjects)]
    dataset = {"name": "lab", "kind": "files", "subjects": named}
    found = Study.of(resolve({"datasets": [dataset], "populations": [FEATURES], "bases": bases}))
    return found.datasets["lab"], found.needs


def stored(**keys):
    dataset, _ = study(keys)
    dataset.reader()(dataset.import_job("s0").params, "stored.h5")
    responses = read_responses("stored.h5")
    assert responses.channels == NAMES
    return unpack_rdms(responses)


def problems(*subjects, **options):
    dataset, needs = study(*subjects, **options)
    return " ".join(dataset.inspect(needs).problems)


def save_hdf5(path, values):
    with h5py.File(path, "w") as file:
        file["rdms"] = values


@pytest.mark.parametrize(
    "values",
    [
        SQUARE,
        SQUARE.transpose(1, 2, 0),
        CONDENSED,
        CONDENSED.T,
        np.triu(SQUARE),
        np.where(np.tri(30, k=-1), SQUARE, np.nan),
    ],
)
def test_every_layout_and_container_gives_the_same(values):
    np.save("a.npy", values)
    np.savez("a.npz", rdms=values, other=np.eye(3))
    savemat("a.mat", {"rdms": values})
    save_matlab_73("b.mat", rdms=values)
    save_hdf5("a.h5", values)
    for path in ("a.npy", "a.npz", "a.mat", "b.mat", "a.h5"):
        np.testing.assert_allclose(stored(rdms=path, variable="rdms", **TABLE), SQUARE, atol=1e-7)


def test_text_is_read_with_or_without_labels():
    frame = pd.DataFrame(SQUARE[0], NAMES, NAMES)
    frame.to_csv("both.csv")
    frame.to_csv("top.csv", index=False, sep=";", decimal=",")
    frame.to_csv("side.tsv", header=False, sep="\t")
    frame.to_excel("book.xlsx")
    for path in ("both.csv", "top.csv", "side.tsv", "book.xlsx"):
        np.testing.assert_allclose(stored(rdms=path), SQUARE[:1], atol=1e-7)
    frame.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1).to_csv("mixed.csv")
    frame.mask(np.tri(30, dtype=bool)).to_csv("upper.csv")
    pd.DataFrame(SQUARE[0]).to_csv("numbered.csv")
    pd.DataFrame(SQUARE[0]).to_csv("numbered_top.csv", index=False)
    pd.DataFrame({"distance": CONDENSED[0]}).to_csv("column.csv", index=False)
    np.savetxt("plain.txt", SQUARE[0])
    np.save("second.npy", CONDENSED[1])
    for name in ("mixed", "upper", "numbered", "numbered_top", "column"):
        found = stored(rdms=[f"{name}.csv", "second.npy"], **TABLE)
        np.testing.assert_allclose(found, SQUARE, atol=1e-7)
    np.testing.assert_allclose(stored(rdms="plain.txt", **TABLE), SQUARE[:1], atol=1e-7)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (SQUARE[:, 1:, 1:], "30 images are named"),
        (1 - SQUARE, "similarities"),
        (SQUARE[:, ::-1], "not symmetric"),
        (np.array([SQUARE[0], (3 * SQUARE[0]).round(3)]), "is a copy of matrix 1"),
        (np.ones(435), "the same or missing"),
        (np.full((30, 30), np.nan), "the same or missing"),
        (np.where(SQUARE > 0.99, np.inf, SQUARE), "infinite"),
        (np.ones((30, 30, 30)), "either end"),
    ],
)
def test_what_is_no_dissimilarity_matrix_is_refused(values, message):
    np.save("a.npy", values)
    found = problems({"rdms": "a.npy", **TABLE})
    assert message in found
    assert "a.npy" in found


def test_keys_and_bases_that_do_not_fit_are_refused():
    np.save("a.npy", SQUARE)
    subject = {"rdms": "a.npy", **TABLE}
    assert problems(subject) == ""
    assert "does not name its images" in problems({"rdms": "a.npy"})
    assert "exactly one of `responses` and `rdms`" in problems(subject | {"responses": "a.npy"})
    assert "exactly one of `responses` and `rdms`" in problems(TABLE)
    assert "`trials` does not apply" in problems(subject | {"trials": "images.csv"})
    assert "both read a.npy" in problems(subject, subject)
    assert "Set `bases: [rsa]`" in problems(subject, bases=["rsa", "channel"])
    np.save("one.npy", SQUARE[0])
    assert "reliability needs two measurements" in problems({"rdms": "one.npy", **TABLE})


@pytest.fixture
def world():
    rng = np.random.default_rng(2)
    factors = latent(rng, 60)
    layers = [mixed(rng, factors, 50) for _ in range(3)]
    responses = {who: trials(rng, mixed(rng, factors, 80), 2) for who in "abc"}
    rdms = {
        who: [pdist(own, "correlation") for own in np.split((y - y.mean(0)) / y.std(0), 2)]
        for who, y in responses.items()
    }
    return layers, responses, rdms


def test_matrices_score_as_the_responses_behind_them_do(world):
    layers, responses, rdms = world
    expected = run(layers, responses, 2 * names(60), ["rsa"]).reliability
    order = np.random.default_rng(0).permutation(60)
    shuffled = {
        who: [squareform(cells)[np.ix_(order, order)] for cells in own] for who, own in rdms.items()
    }
    images = np.array(names(60))[order]
    table = analyse_all(seeds_of(layers), images=images, rdms=shuffled, bases=["rsa"]).reliability
    scores = ["r_xx", "r_xy", "r_yy"]
    np.testing.assert_allclose(table[scores][:3], expected[scores][:3], atol=1e-5)
    assert table["replicates"][3] == "subjects"
    assert table["corrected"][3] == pytest.approx(expected["corrected"][3], abs=0.02)


def test_missing_cells_are_left_out(world):
    layers, _, rdms = world
    one, other = rdms["a"]
    one[::3] = np.nan
    results = analyse_all(seeds_of(layers), images=names(60), rdms=[one, other], bases=["rsa"])
    known = ~np.isnan(one)
    expected = np.corrcoef(one[known], other[known])[0, 1]
    assert results.reliability["r_yy"].item() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("basis", ["channel", "brain_pc", "model_pc", "cka"])
def test_a_basis_that_needs_responses_is_refused(world, basis):
    layers, _, rdms = world
    with pytest.raises(InputError, match="only RSA is possible"):
        analyse_all(seeds_of(layers), images=names(60), rdms=rdms["a"], bases=[basis])


def test_a_subject_who_copies_another_is_refused(world):
    layers, _, rdms = world
    with pytest.raises(InputError, match="'a' and 'b' have the same"):
        analyse_all(seeds_of(layers), images=names(60), rdms=rdms | {"b": rdms["a"]}, bases=["rsa"])
