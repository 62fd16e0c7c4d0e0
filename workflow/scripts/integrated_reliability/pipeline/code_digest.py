"""A hash of the code that a script runs. Snakemake knows only the date of the script itself."""

import ast
import functools
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from integrated_reliability.pipeline.layout import LIBRARY

# These plan, log and word things; what they decide reaches a job through its inputs and params.
_INERT = (LIBRARY / "pipeline", LIBRARY / "errors.py", LIBRARY / "__init__.py")


def imported_names(tree: ast.AST) -> Iterator[str]:
    """Yield the modules that code imports anywhere, and the names that it takes from them."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@functools.cache
def _read(source: Path) -> tuple[str, list[Path]]:
    """Give a file's code without comments or docstrings, and the library files that it imports."""
    tree = ast.parse(source.read_bytes())
    for node in ast.walk(tree):
        documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if documented and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    candidates = [
        LIBRARY.joinpath(*name.split(".")[1:]).with_suffix(".py")
        for name in imported_names(tree)
        if name.startswith("integrated_reliability.")
    ]
    return ast.unparse(tree), [path for path in candidates if path.is_file()]


def library_files(script: Path, skipped: Sequence[Path] = _INERT) -> list[Path]:
    """List the library files that a script imports, directly or not, and that shape its result."""
    found: set[Path] = set()
    pending = [script]
    while pending:
        for path in _read(pending.pop())[1]:
            if path not in found and not any(map(path.is_relative_to, skipped)):
                found.add(path)
                pending.append(path)
    return sorted(found)


@functools.cache
def code_digest(script: Path) -> str:
    """Hash a script and the library code behind it."""
    code = "\0".join(_read(path)[0] for path in [script, *library_files(script)])
    return hashlib.sha256(code.encode()).hexdigest()[:16]
