"""Import a user's architecture file, and find the files that it rests on.

Planning must not import torch, so the files are found by reading the source. The check then builds
the network, and refuses any import that the reading missed.
"""

import ast
import functools
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from integrated_reliability.errors import InputError, suggestion

_MODULE_NAME = "_own_architecture"
_CODE_AND_SETTINGS = (".py", ".json", ".yaml", ".yml", ".toml")
_WEIGHT_ENDINGS = (".pt", ".pth", ".ckpt", ".safetensors", ".bin", ".npy", ".npz", ".pkl", ".tar")


def _search_path(file: str) -> list[Path]:
    return [Path(file).parent, Path()]


def _is_installed(path: Path) -> bool:
    path = path.resolve()
    return not {"site-packages", "dist-packages", ".cache"}.isdisjoint(path.parts) or any(
        path.is_relative_to(Path(folder).resolve())
        for folder in (sysconfig.get_path("stdlib"), Path(__file__).parents[1])
    )


def _parse(source: Path) -> ast.AST:
    try:
        return ast.parse(source.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{source} is not valid Python: {error}. Correct the file.") from error


def _texts(node: ast.AST) -> list[str]:
    """List the strings in an expression, from left to right."""
    if isinstance(node, ast.Constant):
        return [node.value] if isinstance(node.value, str) else []
    return [text for child in ast.iter_child_nodes(node) for text in _texts(child)]


def _named_paths(source: Path, tree: ast.AST) -> Iterator[Path]:
    """Yield what the strings of each expression could name, as in `HERE / ".." / "src"`."""
    starts = [Path(), *list(source.absolute().parents)[:3]]
    expressions = (
        node for node in ast.walk(tree) if isinstance(node, ast.Constant | ast.BinOp | ast.Call)
    )
    for text in dict.fromkeys("/".join(parts) for parts in map(_texts, expressions) if parts):
        relative = os.path.expanduser(text)
        yield from (
            start / each for start in starts for each in (relative, relative.lstrip("/") or ".")
        )


def _imports(source: Path, tree: ast.AST, roots: Iterable[Path]) -> Iterator[Path]:
    """Yield every path that an import in `source` could mean."""
    for node in ast.walk(tree):
        starts = roots
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
            starts = source.parents[node.level - 1 : node.level] if node.level else roots
        elif isinstance(node, ast.Call) and "import" in ast.unparse(node.func):
            names = _texts(node)
        else:
            continue
        for name in names:
            for folder in starts:
                for part in name.split("."):
                    yield folder / f"{part}.py"
                    folder = folder / part
                    yield folder / "__init__.py"


def _tidy(path: Path) -> Path:
    """Spell a path from the working directory, so that moving the project changes nothing."""
    return Path(os.path.relpath(path))


def source_files(file: str) -> list[str]:
    """List the file, the code that it imports and the settings that it names, unless installed."""
    if not Path(file).is_file():
        raise InputError(
            f"The architecture file {file} does not exist. Correct it in the config; "
            f"relative paths start at {Path.cwd()}."
        )
    roots = dict.fromkeys(map(_tidy, _search_path(file)))
    found = [_tidy(Path(file))]
    for source in found:
        if source.suffix != ".py":
            continue
        tree = _parse(source)
        named = list(dict.fromkeys(_named_paths(source, tree)))
        if any(word in ast.unparse(tree) for word in ("sys.path", "addsitedir")):
            folders = [*list(source.absolute().parents)[:3], *filter(os.path.isdir, named)]
            added = [folder for folder in map(_tidy, folders) if folder not in roots]
            roots |= dict.fromkeys(added)
            # The files that were read already can import from there too.
            found += found.copy() if added else []
        wanted = [*_imports(source, tree, roots), *named]
        files = (path for path in wanted if path.suffix in _CODE_AND_SETTINGS)
        found += [
            path
            for path in dict.fromkeys(map(_tidy, filter(os.path.isfile, files)))
            if path not in found and not _is_installed(path)
        ]
    return [str(Path(file)), *(str(path) for path in dict.fromkeys(found) if path != found[0])]


def named_weights(sources: Iterable[str], arguments: Mapping[str, Any]) -> list[str]:
    """List the files of weights, and of saved models, that code or its arguments name."""
    named = [Path(os.path.expanduser(each)) for each in arguments.values() if isinstance(each, str)]
    for source in (Path(file) for file in sources if file.endswith(".py")):
        named += _named_paths(source, _parse(source))
    found = [path for path in named if path.suffix in _WEIGHT_ENDINGS and os.path.isfile(path)]
    # As transformers' `save_pretrained` leaves it.
    for folder in {_tidy(path) for path in named if os.path.isfile(path / "config.json")}:
        if weights := [
            path for path in folder.iterdir() if path.suffix in (".safetensors", ".bin")
        ]:
            found += [*weights, folder / "config.json"]
    return sorted({str(_tidy(path)) for path in found if not _is_installed(path)})


@functools.cache
def _opened() -> list[str]:
    """Give a list to which each file of weights is added as Python opens it, from now on."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and str(arguments[0]).endswith(_WEIGHT_ENDINGS):
            names.append(os.path.abspath(arguments[0]))

    names: list[str] = []
    # Python cannot remove an audit hook, so it is added once.
    sys.addaudithook(note)
    return names


def files_read(file: str, name: str, arguments: Mapping[str, Any]) -> tuple[set[Path], set[Path]]:
    """Build an architecture, and give the user's code that it imports and the weights it opens."""
    modules = set(sys.modules)
    _opened().clear()
    with imported(file, name) as constructor:
        constructor(**arguments)
        weights = {Path(each).resolve() for each in _opened() if os.path.isfile(each)}
        return set(_own_modules(modules).values()), {w for w in weights if not _is_installed(w)}


def _own_modules(known: Iterable[str]) -> dict[str, Path]:
    """Map each module beyond the `known` ones to its source file, unless it is installed."""
    origins = {
        key: getattr(sys.modules[key], "__dict__", {}).get("__file__") or ""
        for key in set(sys.modules) - {*known, _MODULE_NAME}
    }
    return {
        key: Path(origin).resolve()
        for key, origin in origins.items()
        if origin.endswith(".py") and os.path.isfile(origin) and not _is_installed(Path(origin))
    }


@contextmanager
def imported(file: str, name: str) -> Iterator[Callable[..., Any]]:
    """Yield the class or function `name` of a file, with the file's neighbours importable."""
    source_files(file)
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
        # A package without an __init__.py has no file, yet would keep its modules alive.
        inside = tuple(f"{key}." for key in _own_modules(modules))
        for key in set(sys.modules) - modules:
            if any(own.startswith(f"{key}.") for own in inside):
                del sys.modules[key]
