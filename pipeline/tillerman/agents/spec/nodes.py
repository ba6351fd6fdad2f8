"""YAML as nodes that know their line. Nothing in a file is ever run or constructed."""

import difflib
import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tillerman.core.errors import ConfigError

MAX_SPEC_BYTES = 2_000_000
MAX_DEPTH = 60
MAX_NODES = 500_000
"""The most nodes that a file may have, counted with every alias written out."""
MAX_CHARACTERS = 50_000_000
T = TypeVar("T", bound=str)
_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq")
}
_NUMBER = re.compile(r"[-+]?(\d{1,100}(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class SpecError(ConfigError):
    """An error or a warning about a spec, with its file and line."""

    def __init__(self, file: str, line: int, cause: str) -> None:
        super().__init__(f"{file}:{line}: {cause}")
        self.file = file
        self.line = line
        self.cause = cause


@dataclass(slots=True)
class SpecSource:
    file: str
    warnings: list[SpecError] = field(default_factory=list)


@dataclass(slots=True)
class Node:
    """A YAML value with its line, and typed readers that raise `SpecError` at that line."""

    source: SpecSource
    line: int
    value: "str | list[Node] | dict[str, Node]"
    quoted: bool = False
    name: str = "the file"
    key_line: int = 1
    count: int = 1
    characters: int = 0
    depth: int = 0

    def error(self, cause: str) -> SpecError:
        return SpecError(self.source.file, self.line, cause)

    @property
    def is_null(self) -> bool:
        return (
            isinstance(self.value, str)
            and not self.quoted
            and self.value.lower() in ("", "~", "null")
        )

    def text(self) -> str:
        if not isinstance(self.value, str):
            hint = " Text that starts with { or [ needs quotes."
            raise self.error(f"{self.name} must be text.{hint}")
        return self.value

    def word(self) -> str:
        word = self.text().strip()
        if not word:
            raise self.error(f"{self.name} is empty.")
        return word

    def integer(self, least: int) -> int:
        if not (isinstance(self.value, str) and re.fullmatch(r"[-+]?\d{1,12}", self.value.strip())):
            raise self.error(f"{self.name} must be a whole number.")
        if int(self.value) < least:
            raise self.error(f"{self.name} must be {least} or more.")
        return int(self.value)

    def number(self) -> float:
        if not (
            isinstance(self.value, str)
            and _NUMBER.fullmatch(self.value)
            and math.isfinite(float(self.value))
        ):
            raise self.error(f"{self.name} must be a number.")
        return float(self.value)

    def boolean(self) -> bool:
        if not isinstance(self.value, str) or self.value.lower() not in _BOOLEANS:
            raise self.error(f"{self.name} must be true or false.")
        return _BOOLEANS[self.value.lower()]

    def choice(self, what: str, options: Collection[T]) -> T:
        word = self.word().lower().replace("-", "_")
        for option in options:
            if word.replace("_", "") == option.replace("_", ""):
                return option
        raise self.error(f"unknown {what} {self.value!r}. Choose from {', '.join(options)}.")

    def items(self) -> list["Node"]:
        if not isinstance(self.value, list):
            raise self.error(f"{self.name} must be a list.")
        for item in self.value:
            item.name = f"an entry of {self.name}"
        return self.value

    def fields(
        self, known: Collection[str] | None, required: Collection[str] = ()
    ) -> dict[str, "Node"]:
        """Return the mapping's non-null values by lower-case key. An unknown key is a warning."""
        if not isinstance(self.value, dict):
            raise self.error(f"{self.name} must be a mapping of keys to values.")
        found: dict[str, Node] = {}
        for written, node in self.value.items():
            key = written.lower()
            node.name = key
            if key in found:
                raise node.error(f"the key {key!r} is there twice.")
            if known is not None and key not in known:
                cause = f"unknown key {written!r}.{nearest(key, known, 0)}"
                self.source.warnings.append(SpecError(self.source.file, node.key_line, cause))
            elif not node.is_null:
                found[key] = node
        for key in required:
            if key not in found:
                raise self.error(f"{self.name} has no {key}.")
        return found

    def plain(self) -> Any:
        """Return the value as plain JSON data, by the rules of YAML 1.2."""
        if isinstance(self.value, list):
            return [item.plain() for item in self.value]
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        if self.quoted:
            return self.value
        if self.is_null:
            return None
        if _NUMBER.fullmatch(self.value):
            if self.value.lstrip("+-").isdigit():
                return int(self.value)
            return self.number()
        return {"true": True, "false": False}.get(self.value.lower(), self.value)


def nearest(word: str, known: Collection[str], cutoff: float = 0.6) -> str:
    close = difflib.get_close_matches(word[:100], known, 1, cutoff)
    if not close:
        return ""
    return f" Did you mean {close[0]!r}?"


def read_yaml(text: str, file: str) -> Node:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if len(text) > MAX_SPEC_BYTES:
        raise SpecError(file, 1, f"a spec may have {MAX_SPEC_BYTES:,} characters.")
    builder = _Builder(SpecSource(file))
    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            builder.take(event)
    except (YAMLError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        position = getattr(error, "position", 0)
        line = mark.line if mark else text.count("\n", 0, position)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise SpecError(file, line + 1, f"syntax error: {problem}.") from error
    documents = [node for node in builder.documents if not node.is_null]
    if not documents:
        raise SpecError(file, 1, "the file is empty.")
    if len(documents) > 1:
        raise documents[1].error("a file can hold only one YAML document.")
    return documents[0]


class _Builder:
    """Builds nodes from YAML events without recursion, so our limits are met before Python's."""

    def __init__(self, source: SpecSource) -> None:
        self.documents: list[Node] = []
        self._source = source
        self._open: list[tuple[Node, str | None, list[Node]]] = []
        self._anchors: dict[str, Node] = {}

    def take(self, event: Any) -> None:
        kind = type(event).__name__.removesuffix("Event")
        node = Node(self._source, event.start_mark.line + 1, "")
        anchor = getattr(event, "anchor", None)
        tag = getattr(event, "tag", None)
        if tag and tag not in _TAGS:
            raise node.error(f"the tag {tag} is not allowed. A spec never runs code.")
        if kind in ("MappingStart", "SequenceStart"):
            node.value = {} if kind == "MappingStart" else []
            self._open.append((node, anchor, []))
            self._check(node)
        elif kind in ("MappingEnd", "SequenceEnd"):
            node, anchor, children = self._open.pop()
            node.value = _mapping(children) if kind == "MappingEnd" else children
            self._place(node, anchor)
        elif kind == "Scalar":
            node.value = event.value
            node.characters = len(event.value)
            node.quoted = bool(event.style) or str(tag).endswith(":str")
            self._place(node, anchor)
        elif kind == "Alias":
            if anchor not in self._anchors:
                raise node.error(f"the alias *{anchor} has no finished anchor before it.")
            self._place(self._anchors[anchor], None)

    def _place(self, node: Node, anchor: str | None) -> None:
        if anchor:
            self._anchors[anchor] = node
        if not self._open:
            self.documents.append(node)
            return
        parent, _, children = self._open[-1]
        children.append(node)
        parent.count += node.count
        parent.characters += node.characters
        parent.depth = max(parent.depth, node.depth + 1)
        self._check(parent)

    def _check(self, node: Node) -> None:
        if len(self._open) + node.depth > MAX_DEPTH:
            raise node.error(f"this is nested more than {MAX_DEPTH} levels deep.")
        if node.count > MAX_NODES or node.characters > MAX_CHARACTERS:
            raise node.error(
                f"with its aliases written out, this is too large (over {MAX_NODES:,} values)."
            )


def _mapping(children: list[Node]) -> dict[str, Node]:
    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, value in zip(children[::2], children[1::2], strict=True):
        if not isinstance(key.value, str):
            raise key.error("a key must be text.")
        if key.value == "<<" and not key.quoted:
            bases = value.value if isinstance(value.value, list) else [value]
            for base in bases:
                if not isinstance(base.value, dict):
                    raise key.error("<< can merge only mappings.")
                merged = base.value | merged
        elif key.value in own:
            raise key.error(f"the key {key.value!r} is there twice.")
        else:
            value.key_line = key.line
            own[key.value] = value
    return merged | own
