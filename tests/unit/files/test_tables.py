"""Trial and channel tables as people save them, and the join on image names."""

from pathlib import Path

import numpy as np
import pytest

from integrated_reliability.errors import InputError
from integrated_reliability.images.sources import open_images
from integrated_reliability.storage.image_names import match_names
from tests.support.lab_files import load, recordings, save, save_images

NAMES = ["007", "NA", "1e3", "café 1.png"] * 2
GROUPS = ["a", "a", "b", "c"] * 2
VALUES = recordings(images=4, repeats=2, channels=3)[0]
CLEAN = "rt,image,group\n" + "".join(f"3,{n},{g}\n" for n, g in zip(NAMES, GROUPS, strict=True))


def read(text, encoding="utf-8", **keys):
    subject = save(VALUES, NAMES)
    Path("m1.csv").write_text(text, encoding=encoding, newline="")
    return load(subject | keys)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("3;", "0,5;").replace("1e0,5", "1e3"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("image,group", '" IMAGE ",Group').replace("NA,a", "NA,A", 1),
        CLEAN.replace("NA,a", "NA", 1),
        CLEAN.replace("3,1e3", "rt,image,group\n3,1e3", 1),
        "\ufeff" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Monkey 1; day 2, image\nImage\n\n" + CLEAN,
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(text):
    found = read(text)
    assert (found.images, found.groups) == (NAMES, GROUPS)


@pytest.mark.parametrize("names", [NAMES, ["cat, small.png", "dog; big.png"] * 4])
def test_a_single_column_is_not_split(names):
    assert read("\n".join(["Image", *names])).images == names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("image", "stimulus"), "no header row with `image`.*'rt,stimulus,group'"),
        (CLEAN.replace("rt", "Image"), "several columns named `image`"),
        (CLEAN.replace("NA,", ",", 1), "no image in 1 of its rows, first on line 3"),
        (CLEAN.replace("1e3", "1,e3", 1), "Line 4 of m1.csv has 4 cells"),
        (CLEAN.replace("007,a", "007,z", 1), "'007' in the group 'z', and on line 6 in 'a'"),
        (CLEAN + "3,007,a\n", "has 8 trials, but m1.csv lists 9"),
        ("image\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_read(encoding):
    assert read(CLEAN, encoding).images == NAMES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("region\nV1\nV2\n", "has 3 channels, but units.csv lists 2"),
        ("channel\na\nb\na\n", "'a' twice, on lines 2 and 4"),
        ("channel,region\n3,IT\n1,V1\n2,V1\n", "numbers its channels out of order"),
    ],
)
def test_a_faulty_channel_table_is_refused(text, message):
    Path("units.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read(CLEAN, channels="units.csv")


def test_ids_are_names_and_never_positions():
    folder = save_images([f"{number}.png" for number in range(1, 6)])
    found = load(save(VALUES[:2], [1, 5]), images=folder)
    with open_images(folder) as source:
        names = [source.names[at] for at in match_names(found.images, source.names, folder)]
        assert [source.picture(name, (0, 0, 0)).getpixel((0, 0))[0] for name in names] == [0, 4]


@pytest.mark.parametrize("files", [["0.png", "1.png", "2.png"], ["COCO_01.png", "COCO_03.png"]])
def test_ids_of_another_numbering_are_refused(files):
    with pytest.raises(InputError, match=r"are not in stimuli: .*'3'"):
        load(save(VALUES[:2], [1, 3]), images=save_images(files))


def test_shuffling_trials_with_their_responses_changes_nothing():
    values, images = recordings()
    sessions = np.repeat(["a", "b", "c"], 30)
    order = np.random.default_rng(1).permutation(90)
    plain = load(save(values, images, session=sessions))
    shuffled = load(save(values[order], np.array(images)[order], session=sessions[order]))
    assert shuffled.images == [plain.images[trial] for trial in order]
    np.testing.assert_allclose(shuffled.values, plain.values[order], atol=1e-6)


def test_duplicate_images_are_refused():
    subject = save(VALUES[:3], [1, 2, 10])
    with pytest.raises(InputError, match="'2' fits several"):
        load(subject, images=save_images(["1.png", "2.png", "2.jpg", "10.png"]))
    save(VALUES[:4], [1, 2, 10, 2])
    with pytest.raises(InputError, match="'2' twice"):
        load({"name": "m1", "responses": "m1.npy", "image_table": "m1.csv"})
