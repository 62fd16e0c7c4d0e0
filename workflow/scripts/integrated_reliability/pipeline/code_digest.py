"""A hash of the code that a job runs. Snakemake knows only the date of the script itself.

The hash leaves out what cannot change a result: comments, docstrings, and the wording of errors,
log lines and progress labels. When in doubt it keeps the code, which costs only a rerun.
"""

import ast
import functools
import hashlib
import inspect
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from integrated_reliability.common.fingerprint import remembered
from integrated_reliability.common.layout import LIBRARY

# These plan, log and word things; what they decide reaches a job through its inputs and params.
_INERT = (
    LIBRARY / "common",
    LIBRARY / "pipeline",
    LIBRARY / "networks" / "sources",
    LIBRARY / "errors.py",
    LIBRARY / "version.py",
)
_LOG_CALLS = {f"logging.{level}" for level in ("debug", "info", "warning", "error")}
# The function by which one entry of a registry imports, or does, its work.
Loader = Callable[..., object]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Walk a tree but for its expressions, which are nine tenths of it."""
    yield node
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            yield from _statements(child)


def imported_names(tree: ast.AST) -> Iterator[str]:
    """Yield the modules that code imports anywhere, and the names that it takes from them."""
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _is_text(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=str()) | ast.JoinedStr():
            return True
        case ast.IfExp(body=one, orelse=other) | ast.BinOp(left=one, op=ast.Add(), right=other):
            return _is_text(one) and _is_text(other)
    return False


def _without_text(arguments: Iterable[ast.expr]) -> list[ast.expr]:
    return [argument for argument in arguments if not _is_text(argument)]


class _WithoutWording(ast.NodeTransformer):
    """Removes what is only ever read by people."""

    def _keep(self, node: ast.AST) -> ast.AST:
        return node

    # Most nodes are these, and they hold no wording of their own.
    visit_Name = visit_Constant = visit_Load = visit_arg = _keep

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        if isinstance(node.value, ast.Constant):
            return None
        if isinstance(node.value, ast.Call) and ast.unparse(node.value.func) in _LOG_CALLS:
            # A call among the arguments could do more than report.
            parts = (part for argument in node.value.args for part in ast.walk(argument))
            calls = [part for part in parts if isinstance(part, ast.Call)]
            kept: list[ast.expr] = [call for call in calls if ast.unparse(call.func) != "len"]
            return ast.Expr(ast.Tuple(kept, ast.Load())) if kept else None
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        _drop_unread_text(node)
        return node

    def visit_Import(self, node: ast.Import) -> ast.AST | None:
        return None if ast.unparse(node) == "import logging" else node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module == "integrated_reliability.errors" else node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            node.exc.args = _without_text(node.exc.args)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func)
        if name == "InputError":
            node.args = []
        elif name == "progress":
            node.args, node.keywords = node.args[:1], []
        elif name.endswith(("Error", "problems.append")):
            node.args = _without_text(node.args)
        return self.generic_visit(node)


def _drop_unread_text(function: ast.FunctionDef) -> None:
    """Drop the local strings from which only a message was built."""
    if not any(isinstance(n, ast.Assign) and _is_text(n.value) for n in _statements(function)):
        return
    nodes = list(ast.walk(function))
    if any(isinstance(node, ast.Global | ast.Nonlocal) for node in nodes):
        return
    read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}

    class Unread(ast.NodeTransformer):
        def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
            return node

        def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
            unread = all(isinstance(to, ast.Name) and to.id not in read for to in node.targets)
            return None if unread and _is_text(node.value) else node

    Unread().visit(function)


def _essence(source: str | bytes) -> tuple[str, list[str]]:
    """Give code without its wording, and the names that it imports from the library."""
    tree = ast.parse(source)
    names = [name for name in imported_names(tree) if name.startswith("integrated_reliability.")]
    return ast.unparse(_WithoutWording().visit(tree)), names


def _parse(source: str | bytes) -> tuple[str, list[Path]]:
    """Give the same, with the library's files in place of the names."""
    code, names = _essence(source)
    candidates = (LIBRARY.joinpath(*name.split(".")[1:]).with_suffix(".py") for name in names)
    return code, [path for path in candidates if path.is_file()]


@functools.cache
def _read(file: Path) -> tuple[str, list[Path]]:
    return _parse(file.read_bytes())


def _loader_code(loader: Loader) -> tuple[str, list[Path]]:
    """Give the function alone, or its whole module if it uses anything else of it."""
    if inspect.getclosurevars(loader).globals:
        return _read(Path(inspect.getfile(loader)).resolve())
    return _parse(textwrap.dedent(inspect.getsource(loader)))


def job_files(script: Path, loader: Loader | None = None) -> list[Path]:
    """List the library files that a job imports, directly or not, and that shape its result.

    Args:
        script: the job's script.
        loader: the one entry that the job takes from a registry. Then no `registry.py` is followed
            to its other entries, so that a change to one basis, say, does not rerun the others.
    """
    found: set[Path] = set()
    pending = [*_read(script)[1], *(_loader_code(loader)[1] if loader else ())]
    while pending:
        path = pending.pop()
        skipped = any(map(path.is_relative_to, _INERT)) or (loader and path.name == "registry.py")
        if path not in found and not skipped:
            found.add(path)
            pending += _read(path)[1]
    return sorted(found)


@functools.cache
def code_digest(script: Path, loader: Loader | None = None) -> str:
    """Hash a script, its loader, and the `job_files` behind them."""

    def compute() -> str:
        texts = [_read(path)[0] for path in [script, *job_files(script, loader)]]
        if loader:
            texts.append(_loader_code(loader)[0])
        return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]

    # Parsing the library would be a third of every start of Snakemake.
    state = [sys.version, script.read_bytes().hex()]
    if loader:
        state += [loader.__module__, inspect.getsource(loader)]
    return str(remembered(state, compute))
