"""Imports go one way, wherever they stand: in a function, under TYPE_CHECKING or in a string."""

import ast
import graphlib
import re
import subprocess
import sys

import pytest

import integrated_reliability
from integrated_reliability.common.layout import LIBRARY
from integrated_reliability.pipeline.code_digest import imported_names

PACKAGE = "integrated_reliability"
# As in docs/architecture.md: each may import only those before it.
ORDER = [
    *("version", "errors", "stats", "guards", "storage", "common", "download", "images"),
    *("networks", "datasets"),
    *("analysis", "tables", "simulation", "figures", "report", "interactive", "notebook", "plots"),
    "validation",
    "pipeline",
]


def import_graph(folder):
    """Map each module of a package to the modules of it that its code names."""
    trees = {
        ".".join([PACKAGE, *path.relative_to(folder).with_suffix("").parts]).removesuffix(
            ".__init__"
        ): ast.parse(path.read_bytes())
        for path in folder.rglob("*.py")
    }
    graph = {}
    for module, tree in trees.items():
        nodes = list(ast.walk(tree))
        assert not any(isinstance(node, ast.ImportFrom) and node.level for node in nodes), module
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [str(n.value) for n in nodes if isinstance(n, ast.Constant) and n not in docstrings]
        named = {*imported_names(tree), *re.findall(rf"{PACKAGE}\.[\w.]+", " ".join(texts))}
        graph[module] = (named & trees.keys()) - {module}
    return graph


def require_no_cycle(graph):
    graphlib.TopologicalSorter(graph).prepare()


GRAPH = import_graph(LIBRARY)


def test_no_module_imports_itself_by_way_of_others():
    require_no_cycle(GRAPH)


@pytest.mark.parametrize(
    "hidden",
    [
        "def f():\n    from integrated_reliability.a import x",
        "if TYPE_CHECKING:\n    import integrated_reliability.a",
        "import_module('integrated_reliability.a')",
    ],
)
def test_a_hidden_cycle_would_be_found(tmp_path, hidden):
    (tmp_path / "a.py").write_text("from integrated_reliability import b")
    (tmp_path / "b.py").write_text(hidden)
    with pytest.raises(graphlib.CycleError):
        require_no_cycle(import_graph(tmp_path))


def test_no_module_is_loaded_by_a_computed_name():
    """Neither the graph nor a code digest could follow it. Only the public names are, lazily."""
    loading = {
        path.relative_to(LIBRARY).as_posix()
        for path in LIBRARY.rglob("*.py")
        if re.search(r"\b(import_module|__import__)\(", path.read_text())
    }
    assert loading == {"__init__.py"}
    homes = {
        getattr(integrated_reliability, name).__module__ for name in integrated_reliability.__all__
    }
    assert homes <= GRAPH[PACKAGE]


def test_each_part_imports_only_those_before_it():
    def place(module):
        return ORDER.index(module.split(".")[1])

    upwards = [
        (module, imported)
        for module in GRAPH.keys() - {PACKAGE}
        for imported in GRAPH[module]
        if imported == PACKAGE or place(imported) > place(module)
    ]
    assert upwards == []


def test_no_class_name_is_used_twice():
    names = [
        node.name
        for path in LIBRARY.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ClassDef)
    ]
    assert {name for name in names if names.count(name) > 1} == set()


def test_parsing_a_study_loads_no_heavy_library():
    """Every cluster job reads the Snakefile again."""
    code = f"import sys, {PACKAGE}.pipeline.plan; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"torch", "pandas", "scipy", "matplotlib"}.isdisjoint(loaded)
