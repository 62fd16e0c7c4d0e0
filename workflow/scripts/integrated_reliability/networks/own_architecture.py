"""Import a user's architecture file, and find the files that it imports in turn."""

import ast
import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from integrated_reliability.errors import InputError, suggestion

_MODULE_NAME = "_own_architecture"


def _search_path(file: str) -> list[Path]:
    return [Path(file).parent, Path()]


def _imports(source: Path, roots: list[Path]) -> Iterator[Path]:
    """Yield every path that an import in `source` could mean."""
    try:
        tree = ast.parse(source.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{source} is not valid Python: {error}. Correct the file.") from error
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names, starts = [alias.name for alias in node.names], roots
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
            starts = list(source.parents[node.level - 1 : node.level]) if node.level else roots
        else:
            continue
        for name in names:
            for folder in starts:
                for part in name.split("."):
                    yield folder / f"{part}.py"
                    folder = folder / part
                    yield folder / "__init__.py"


def source_files(file: str) -> list[str]:
    """List the file, and what it imports from its own folder or the working directory."""
    if not Path(file).is_file():
        raise InputError(
            f"The architecture file {file} does not exist. Correct it in the config; "
            f"relative paths start at {Path.cwd()}."
        )
    found = [Path(file)]
    for source in found:
        imported = dict.fromkeys(_imports(source, _search_path(file)))
        found += [path for path in imported if path not in found and path.is_file()]
    return [str(path) for path in found]


@contextmanager
def imported(file: str, name: str) -> Iterator[Callable[..., Any]]:
    """Yield the class or function `name` of a file, with the file's neighbours importable."""
    own_files = {Path(path).resolve() for path in source_files(file)}
    search_path, modules, bytecode = list(sys.path), set(sys.modules), sys.dont_write_bytecode
    sys.path[:0] = [str(folder.resolve()) for folder in _search_path(file)]
    # Cached bytecode would hide a quick edit that keeps the file's size.
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        specification = importlib.util.spec_from_file_location(_MODULE_NAME, file)
        assert specification is not None
        assert specification.loader is not None
        module = sys.modules[_MODULE_NAME] = importlib.util.module_from_spec(specification)
        try:
            specification.loader.exec_module(module)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"Importing {file} failed with {type(error).__name__}: {error}. Correct the file, "
                'and keep any training code under `if __name__ == "__main__":`.'
            ) from error
        choices = [key for key, value in vars(module).items() if callable(value)]
        if name not in choices:
            raise InputError(
                f"{file} has no class or function {name!r}. {suggestion(name, choices)}"
            )
        yield getattr(module, name)
    finally:
        sys.path[:], sys.dont_write_bytecode = search_path, bytecode
        # Another population may have files of the same names.
        for key in set(sys.modules) - modules - {_MODULE_NAME}:
            origin = getattr(sys.modules[key], "__dict__", {}).get("__file__")
            if origin and Path(origin).resolve() in own_files:
                del sys.modules[key]
