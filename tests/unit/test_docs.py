import re
import runpy

import pytest
import yaml

from integrated_reliability.pipeline.config import resolve
from tests.support.workflow import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_config_reference_is_that_of_the_schemas():
    expected = runpy.run_path(ROOT / "docs" / "generate.py")["config_reference"]()
    assert (ROOT / "docs" / "config.md").read_text() == expected, "run `make docs`"


def test_the_python_examples_run():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S):
        exec(example, names)
    assert names["table"]["corrected"].median() == pytest.approx(0.6, abs=0.1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings]


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_whole_configs_are_valid(page):
    (example,) = re.findall(r"```yaml\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert resolve(yaml.safe_load(example))["datasets"][0]["kind"] == "files"
