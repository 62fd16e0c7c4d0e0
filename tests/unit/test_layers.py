import ast

import pytest

from integrated_reliability.pipeline.code_digest import imported_names
from integrated_reliability.pipeline.layout import LIBRARY

# As in docs/architecture.md: each may import only those before it.
ORDER = [
    *("errors", "storage", "pipeline", "download", "images", "networks"),
    *("reliability", "alignment", "control", "analysis", "tables", "simulation"),
    *("figures", "report", "datasets"),
    *("notebook", "plots", "validation", "check", "startup", "project", "cli"),
]


@pytest.mark.parametrize(
    "part", sorted(path.stem for path in LIBRARY.glob("[a-z]*") if path.suffix in ("", ".py"))
)
def test_imports_go_one_way(part):
    imported = {
        name.split(".")[1]
        for path in [*LIBRARY.glob(f"{part}.py"), *LIBRARY.glob(f"{part}/**/*.py")]
        for name in imported_names(ast.parse(path.read_bytes()))
        if name.startswith("integrated_reliability.")
    }
    assert imported.isdisjoint(ORDER[ORDER.index(part) + 1 :])
