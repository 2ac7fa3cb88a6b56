"""Reads YAML into plain values that remember their lines, in one pass over libyaml's events.

Scalars follow YAML 1.2, and keep their text where a number would lose it: `on`, `no`,
`2026-01-31`, `12:30` and `007` are text, and `1.10` is a number that prints as `1.10`.
"""

import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

import yaml
from yaml.events import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from catalog.model.errors import BadInput
from catalog.model.text import decode

MAX_FILE_BYTES = 16 * 2**20
MAX_DEPTH = 100
MAX_ALIASED = 5_000_000  # characters that all of a file's aliases may stand for

FieldPath = Sequence[str | int]

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_VALUE_WEIGHT = 10  # what any value counts for beside its characters
_MERGE = "<<"
_ABSENT = object()
_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})((?:\.[0-9]{1,30})?(?:[eE][-+]?[0-9]{1,2})?)")
_STANDARD = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", f"{_STANDARD}str", f"{_STANDARD}timestamp")
_PLAIN_TAGS = tuple(_STANDARD + kind for kind in ("int", "float", "bool", "null", "map", "seq"))
_FIELD_STEP = re.compile(r"\[(\d+)\]|([^.\[]+)")
_BARE_PLACEHOLDER = re.compile(r"\s\{\w+\}\Z")
_NO_BREAK_SPACE = re.compile(r"(?:^ *-?|:)\xa0|\xa0:", re.MULTILINE)
_MERGE_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)


class WrittenFloat(float):
    """A number that prints as it was written, so that version `1.10` does not become `1.1`."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str | float) -> "WrittenFloat":
        number = super().__new__(cls, text)
        number.text = str(text)
        return number

    def __repr__(self) -> str:
        return self.text


class _Map(dict[str, Any]):
    __slots__ = ("lines",)
    lines: dict[str, int]


class _List(list[Any]):
    __slots__ = ("lines",)
    lines: list[int]


@dataclass(frozen=True)
class TextFile:
    path: Path  # absolute
    name: str  # relative to the folder that is being read, as findings and evidence give it
    shown: str  # as the user would type it, for errors
    text: str
    on_disk: bool = True  # False: a caller sent the text, and no file that it names is opened


@dataclass(frozen=True)
class Document:
    """A file's top-level mapping."""

    file: TextFile
    data: dict[str, Any]

    def line_of(self, field: str | FieldPath) -> int:
        """The line of a field such as `links[0].path`, or else of its nearest ancestor."""
        return self._locate(field)[0]

    def name_of(self, field: FieldPath) -> str:
        """A field as the file spells it."""
        return field_name(field)

    def has(self, field: str | FieldPath) -> bool:
        return self._locate(field)[1] is not _ABSENT

    def value_at(self, field: str | FieldPath) -> Any:
        """A field as it is written, before inheritance and substitution, or None."""
        value = self._locate(field)[1]
        return None if value is _ABSENT else value

    def error(self, field: str | FieldPath, cause: str) -> BadInput:
        return BadInput(cause, file=self.file.shown, line=self.line_of(field))

    def _locate(self, field: str | FieldPath) -> tuple[int, Any]:
        node: Any = self.data
        line = 1
        for step in field if type(field) is tuple else steps_of(field):
            try:
                line, node = node.lines[step], node[step]
            except (AttributeError, LookupError, TypeError):
                if step not in (0, "_all"):  # a lone item for a list; a setting for every layer
                    return line, _ABSENT
        return line, node


def field_name(path: FieldPath) -> str:
    """A path as people write it.

    >>> field_name(("links", 0, "path"))
    'links[0].path'
    """
    return _field_name(*path)


@lru_cache(maxsize=4096)
def _field_name(*path: str | int) -> str:
    return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in path).removeprefix(".")


def read_text(path: Path, shown: str) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise BadInput("this is not a regular file", file=shown)
        if status.st_size > MAX_FILE_BYTES:
            raise BadInput(f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB", file=shown)
        content = path.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}", file=shown) from error
    return decode(content, shown)


def load(file: TextFile) -> Any:
    try:
        return _Builder(file).build()
    except yaml.YAMLError as error:
        raise _syntax_error(file, error) from None


def parse(file: TextFile) -> Document:
    data = load(file)
    if data is None:
        raise BadInput("the file is empty; restore it, or delete it", file=file.shown, line=1)
    if not isinstance(data, dict):
        found = "a list" if isinstance(data, list) else "plain text"
        raise BadInput(f"expected keys and values, found {found}", file=file.shown, line=1)
    return Document(file, data)


@dataclass(frozen=True)
class _Anchored:
    value: Any
    weight: int
    height: int


class _Builder:
    """Refuses a file as soon as it passes a limit, before any of it is expanded."""

    def __init__(self, file: TextFile) -> None:
        self._file = file
        self._next: Any = _Parser(file.text).get_event
        self._anchors: dict[str, _Anchored] = {}
        self._weight = 0
        self._aliased = 0
        self._deepest = 0

    def build(self) -> Any:
        data = None
        while (event := self._next()) is not None:
            if type(event) is DocumentStartEvent:
                value = self._value(self._next(), 0)
                if data is not None and value is not None:
                    self._refuse(event, "a second YAML document starts here; give it its own file")
                data = data if value is None else value
        return data

    def _value(self, event: Any, depth: int) -> Any:
        if type(event) is ScalarEvent and event.anchor is event.tag is None:  # most values
            text = event.value
            self._weight += _VALUE_WEIGHT + len(text)
            return text if event.style else _scalar(text)
        if type(event) is AliasEvent:
            return self._alias(event, depth)
        if event.anchor is None:
            return self._content(event, depth)
        weight, deepest, self._deepest = self._weight, self._deepest, depth
        value = self._content(event, depth)
        self._anchors[event.anchor] = _Anchored(value, self._weight - weight, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _content(self, event: Any, depth: int) -> Any:
        tag = event.tag
        if tag is not None and tag not in _TEXT_TAGS and tag not in _PLAIN_TAGS:
            self._refuse(event, f"the tag {tag.replace(_STANDARD, '!!')} is not supported")
        if type(event) is ScalarEvent:
            self._weight += _VALUE_WEIGHT + len(event.value)
            is_text = event.style if tag is None else tag in _TEXT_TAGS
            return event.value if is_text else _scalar(event.value)
        self._weight += _VALUE_WEIGHT
        self._reach(event, depth + 1)
        if type(event) is MappingStartEvent:
            return self._mapping(depth + 1)
        assert type(event) is SequenceStartEvent
        return self._list(depth + 1)

    def _list(self, depth: int) -> _List:
        items = _List()
        items.lines = []
        while type(event := self._next()) is not SequenceEndEvent:
            items.lines.append(event.start_mark.line + 1)
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> _Map:
        mapping = _Map()
        lines = mapping.lines = {}
        merged: list[_Map] = []
        while type(event := self._next()) is not MappingEndEvent:
            line = event.start_mark.line + 1
            if type(event) is not ScalarEvent:
                self._refuse(event, "a key must be text; quote a value that starts with '{'")
            key = event.value
            if key in lines:
                self._refuse(event, f"duplicate key '{key}', first given on line {lines[key]}")
            self._weight += len(key)
            value = self._value(self._next(), depth)
            if key == _MERGE and not event.style:
                merged += self._mergeable(event, value)
            else:
                mapping[key], lines[key] = value, line
        for other in merged:
            for key in other:
                if key not in lines:
                    mapping[key], lines[key] = other[key], other.lines[key]
        return mapping

    def _mergeable(self, event: Any, value: Any) -> list[_Map]:
        mappings = value if isinstance(value, list) else [value]
        if not all(isinstance(each, _Map) for each in mappings):
            self._refuse(event, f"'{_MERGE}' takes a mapping, or a list of mappings")
        return mappings

    def _alias(self, event: Any, depth: int) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            self._refuse(event, f"the alias *{event.anchor} has no complete anchor before it")
        self._weight += anchored.weight
        self._aliased += anchored.weight
        if self._aliased > MAX_ALIASED:
            self._refuse(event, f"aliases expand past the limit of {MAX_ALIASED:,} characters")
        self._reach(event, depth + anchored.height)
        return anchored.value

    def _reach(self, event: Any, depth: int) -> None:
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                self._refuse(event, f"nesting is deeper than the limit of {MAX_DEPTH} levels")

    def _refuse(self, event: Any, cause: str) -> NoReturn:
        raise BadInput(cause, file=self._file.shown, line=event.start_mark.line + 1)


def _scalar(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if text[0] > "9" or text == "-0" or not (number := _NUMBER.fullmatch(text)):
        return text
    if not number[1]:
        return int(text)
    return float(text) if repr(float(text)) == text else WrittenFloat(text)


def steps_of(field: str | FieldPath) -> FieldPath:
    if not isinstance(field, str):
        return field
    return tuple(int(index) if index else key for index, key in _FIELD_STEP.findall(field))


def _syntax_error(file: TextFile, error: yaml.YAMLError) -> BadInput:
    if conflict := _MERGE_CONFLICT.search(file.text):
        line = file.text.count("\n", 0, conflict.start()) + 1
        return BadInput("broken YAML: a merge conflict starts here", file=file.shown, line=line)
    if isinstance(error, yaml.reader.ReaderError):
        character = error.character if isinstance(error.character, int) else 0
        line = file.text.count("\n", 0, max(file.text.find(chr(character)), 0)) + 1
        cause = f"broken YAML: the control character U+{character:04X} is not allowed"
        return BadInput(cause, file=file.shown, line=line)
    assert isinstance(error, yaml.MarkedYAMLError)
    mark, start = error.problem_mark, error.context_mark
    assert mark is not None
    cause = f"broken YAML: {error.problem}"
    if start and start.line != mark.line:
        cause += f", {error.context} that starts on line {start.line + 1}"
    return BadInput(cause + _hint(file.text, mark.index), file=file.shown, line=mark.line + 1)


def _hint(text: str, fault: int) -> str:
    """The usual reasons for which text that looks like YAML is not."""
    if text.startswith("\t", fault):
        return "; indent with spaces, not tabs"
    if text.startswith("```", fault):
        return "; remove the Markdown fence"
    if _BARE_PLACEHOLDER.search(text[max(fault - 100, 0) : fault]):
        return "; quote a value that starts with '{'"
    if space := _NO_BREAK_SPACE.search(text):
        line = text.count("\n", 0, space.start()) + 1
        return f"; line {line} has a no-break space where YAML needs a plain one"
    return ""
