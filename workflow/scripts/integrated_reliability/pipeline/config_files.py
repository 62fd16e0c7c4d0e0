"""Read config files as Snakemake would, but refuse what YAML would drop or misread in silence."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import charset_normalizer
import yaml

from integrated_reliability.errors import InputError
from integrated_reliability.pipeline.config import NUMBER, Config, Numeral
from integrated_reliability.pipeline.layout import WORKFLOW_ROOT

# YAML 1.1 reads 010 as 8 and 1:30 as 90.
_OTHER_BASE = re.compile(r"[-+]?0+[1-7][0-7]+|.*:.*")


class _Loader(yaml.SafeLoader):
    """YAML 1.1, in which `no` is false, with the numbers that only YAML 1.2 knows, such as 5e-4."""


_Loader.add_implicit_resolver("!numeral", NUMBER, list("-+.0123456789"))
_Loader.add_constructor("!numeral", lambda loader, node: Numeral(node.value))


def parse_yaml(text: str) -> Any:
    """Read a piece of YAML in the dialect of config files."""
    return yaml.load(text, _Loader)


def _nodes(root: yaml.Node | None) -> Iterator[yaml.Node]:
    pending, seen = [root] if root else [], set()
    while pending:
        node = pending.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            if isinstance(node, yaml.MappingNode):
                pending += [part for pair in node.value for part in pair]
            elif isinstance(node, yaml.SequenceNode):
                pending += node.value


def _text_of(path: Path) -> str:
    try:
        text = charset_normalizer.from_bytes(
            path.read_bytes(), cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=1
        ).best()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Correct the path.") from error
    if text is None:
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    # Unlike YAML, JSON may be indented with tabs.
    return str(text).expandtabs() if path.suffix == ".json" else str(text)


def _invalid(path: Path, text: str, error: yaml.YAMLError) -> InputError:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return InputError(f"{path} is not valid YAML: {error}. Save it as plain UTF-8 text.")
    if (position := text.find("\xa0", 0, mark.index + 1)) >= 0:
        line = text.count("\n", 0, position) + 1
        if not text.split("\n")[line - 1].lstrip().startswith("#"):
            return InputError(f"{path} has a non-breaking space in line {line}. Use plain spaces.")
    if text[mark.index : mark.index + 1] == "\t":
        return InputError(f"{path} has a tab in line {mark.line + 1}. Use plain spaces.")
    return InputError(
        f"{path} is not valid YAML in line {mark.line + 1}. Indent with plain spaces, and put "
        f"quotes around text that holds any of : {{ }} [ ] * #\n{error}"
    )


def _checked_nodes(path: Path, text: str) -> list[yaml.Node]:
    try:
        nodes = list(_nodes(yaml.compose(text, _Loader)))
    except yaml.YAMLError as error:
        raise _invalid(path, text, error) from error
    for mapping in (node for node in nodes if isinstance(node, yaml.MappingNode)):
        lines: dict[str, int] = {}
        for key, _ in mapping.value:
            if not isinstance(key, yaml.ScalarNode) or key.value == "<<":
                continue
            if key.value in lines:
                raise InputError(
                    f"{path} repeats the key {key.value!r} of line {lines[key.value]} in line "
                    f"{key.start_mark.line + 1}, which would drop the first. If a new entry of a "
                    "list begins there, start it with a dash. Otherwise join the two."
                )
            lines[key.value] = key.start_mark.line + 1
    return nodes


def require_distinct_keys(path: Path) -> None:
    """Refuse a repeated key in a file that Snakemake has read for another workflow."""
    _checked_nodes(path, _text_of(path))


def read_config(path: Path) -> Config:
    """Read one config file, in any common encoding."""
    text = _text_of(path)
    for node in _checked_nodes(path, text):
        if node.tag.endswith((":int", ":float")) and _OTHER_BASE.fullmatch(node.value):
            raise InputError(
                f"{path} has {node.value} in line {node.start_mark.line + 1}, which YAML reads as "
                f"{parse_yaml(node.value)}. Write a plain number, or put text in quotes."
            )
    try:
        content = parse_yaml(text)
    except yaml.YAMLError as error:
        raise _invalid(path, text, error) from error
    if not isinstance(content, dict):
        raise InputError(f"{path} holds no keys. Start from configs/my-lab.yaml.")
    if content.get("__use_yte__"):
        # Snakemake's templates for config files.
        import yte

        return dict(yte.process_yaml(text))
    return content


def base_config() -> Path:
    """Name the config that others are laid over: the project's, or else the demo's."""
    own = Path("config.yaml")
    return own if own.exists() else WORKFLOW_ROOT / own
