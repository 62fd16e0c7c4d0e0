import pytest

from integrated_reliability import InputError
from integrated_reliability.storage.image_names import match_names

FILES = ["1.png", "10.png", "2.png", "cats/a.jpg", "dogs/a.jpg", "dogs/b.JPG", "cafe\u0301.png"]


def test_names_may_leave_out_folders_and_endings():
    wanted = ["2", "10.png", "2", "dogs\\a", "stimuli/cats/a.jpg", "b", "caf\u00e9.png"]
    assert match_names(wanted, FILES, "stimuli") == [2, 1, 2, 4, 3, 5, 6]


def test_the_case_of_an_ending_matters_only_if_it_tells_two_files_apart():
    assert match_names(["1.PNG", "b.jpg"], FILES, "stimuli") == [0, 5]
    assert match_names(["a.PNG", "a.png"], ["a.png", "a.PNG"], "stimuli") == [1, 0]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (["a"], "fits several"),
        (["1", "1.png"], "both name"),
        (["01"], "not in stimuli"),
        (["birds/a.jpg"], "not in stimuli"),
        (["2.jpg"], "nearest to '2.jpg' is '2.png'"),
    ],
)
def test_doubtful_names_are_refused(wanted, message):
    with pytest.raises(InputError, match=message):
        match_names(wanted, FILES, "stimuli")
