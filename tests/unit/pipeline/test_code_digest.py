import pytest

from integrated_reliability.pipeline import code_digest as module
from integrated_reliability.pipeline.code_digest import code_digest

CODE = '''
import logging

from integrated_reliability.errors import InputError


def train(images, state):
    """Train."""
    remedy = "Add some." if state else "Start again."
    if len(images) < 2:
        raise InputError(f"There are {len(images)} images. {remedy}")
    if state is None:
        raise ValueError("no state")
    mode = "nearest"
    for image in progress(images, "Training"):
        logging.info("Loss %f", step(image, mode))
    return {"note": "trained"}
'''


def digest(path, code):
    path.write_text(code)
    return code_digest(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"""Train."""', "# Fit it."),
        ("There are {len(images)} images.", "Only {listing(images)} exist."),
        ("import InputError", "import InputError, listing"),
        ("Add some.", "Add more."),
        ("no state", "the state is missing"),
        ('"Training"', 'f"Epoch of {len(images)}"'),
        ("Loss %f", "The loss is %.3f"),
        ("    return", '    logging.info("Saw %d images", len(images))\n    return'),
    ],
)
def test_rewording_changes_no_digest(tmp_path, old, new):
    assert old in CODE
    assert digest(tmp_path / "a.py", CODE) == digest(tmp_path / "b.py", CODE.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("< 2", "< 3"),
        ("raise ValueError", "raise KeyError"),
        ('raise ValueError("no state")', 'return "no state"'),
        ('"nearest"', '"bilinear"'),
        ("progress(images,", "progress(images[1:],"),
        ("step(image, mode)", "step(-image, mode)"),
        ('"trained"', '"fitted"'),
    ],
)
def test_a_change_to_what_is_computed_or_refused_does(tmp_path, old, new):
    assert old in CODE
    assert digest(tmp_path / "a.py", CODE) != digest(tmp_path / "b.py", CODE.replace(old, new))


def test_a_remembered_digest_serves_only_the_same_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".snakemake").mkdir()
    script = tmp_path / "a.py"
    first = digest(script, CODE)
    code_digest.cache_clear()
    with monkeypatch.context() as patched:
        patched.delattr(module, "_read")
        assert code_digest(script) == first
    code_digest.cache_clear()
    module._read.cache_clear()
    assert digest(script, CODE.replace("< 2", "< 3")) != first
