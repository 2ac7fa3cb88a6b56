"""Reads and writes corrections as YAML."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec.structs import fields

from catalog.model import time
from catalog.model.claims import Claims, Correction, Unit
from catalog.model.errors import BadInput, LimitExceeded, UnknownValue
from catalog.model.kinds import Precedence
from catalog.olc.yaml_file import Document, FieldPath, TextFile, parse, read_text
from catalog.sources.corrections.action import (
    Action,
    action_types,
    checked_author,
    checked_reason,
    unit_of,
)
from catalog.sources.git import git_commit

_LIST = "corrections"
_ABOUT = {"id": str, "by": str, "reason": str, "at": str}  # the keys that every kind takes
_ID = re.compile(r"[\w.-]{1,64}")
_YES_OR_NO = {"yes": True, "on": True, "true": True, "no": False, "off": False, "false": False}


def read_corrections(path: Path) -> Claims:
    kinds, units = action_types(), dict[str, Unit]()
    for document in _documents(path):
        for number in range(len(_entries(document))):
            unit = _unit(document, (_LIST, number), kinds)
            assert unit.correction
            first = units.setdefault(unit.correction.id, unit).correction
            if first and first is not unit.correction:
                cause = f"this repeats the correction {first.id} of {first.file}:{first.line}"
                raise document.error((_LIST, number), cause)
    commit = git_commit(path if path.is_dir() else path.parent)
    return Claims(_LIST, units, git_commit=commit, precedence=Precedence.CORRECTION)


def as_yaml(corrections: Iterable[Correction]) -> str:
    """The oldest first. Of one that was made by hand and is in a file too, the file's."""
    in_order = sorted(corrections, key=lambda it: (it.at or "", it.file or "", it.line or 0))
    entries = {
        it.id: it.what | {key: value for key in _ABOUT if (value := getattr(it, key))}
        for it in in_order
    }
    return yaml.safe_dump(
        {_LIST: [*entries.values()]}, sort_keys=False, allow_unicode=True, width=100
    )


def _documents(path: Path) -> Iterator[Document]:
    files = {path.name: path}
    if path.is_dir():
        found = (each for each in path.rglob("*") if each.suffix.lower() in (".yaml", ".yml"))
        named = {each.relative_to(path).as_posix(): each for each in found}
        files = {name: named[name] for name in sorted(named) if "/." not in f"/{name}"}
    if not files:
        raise BadInput("this folder has no .yaml file", file=path)
    for name, file in files.items():
        yield parse(TextFile(file.absolute(), name, str(file), read_text(file, str(file))))


def _entries(document: Document) -> list[Any]:
    for key in document.data:
        if key != _LIST:
            raise document.error([key], f"unknown key '{key}'; the file has only `{_LIST}:`")
    entries = document.data.get(_LIST)
    if not isinstance(entries, list):
        raise document.error([_LIST], f"`{_LIST}` must be a list; for none, write `{_LIST}: []`")
    return entries


def _unit(document: Document, place: FieldPath, kinds: Mapping[str, type[Action]]) -> Unit:
    entry = document.value_at(place)
    if not isinstance(entry, dict) or len(named := kinds.keys() & entry.keys()) != 1:
        raise document.error(place, f"a correction has exactly one of the keys {', '.join(kinds)}")
    kind = kinds[named.pop()]
    types = {each.name: each.type for each in fields(kind)} | _ABOUT
    values = {}
    for key, value in entry.items():
        with _located(document, (*place, key)):
            if key not in types:
                raise UnknownValue("key", key, types)
            values[key] = _value(key, value, types[key])
    required = (*(each.name for each in fields(kind) if each.required), "by", "reason")
    with _located(document, place):
        if lacking := [each for each in required if each not in values]:
            raise BadInput(f"this correction needs `{'` and `'.join(lacking)}`")
        given, by, reason, at = (values.pop(key, "") for key in _ABOUT)
        action = kind(**values)
        name = given or blake2b(msgspec.json.encode(action), digest_size=4).hexdigest()
        file, line = document.file.name, document.line_of(place)
        return unit_of(action, name, by, reason, at or None, file, line)


def _value(key: str, written: Any, of_type: Any) -> Any:
    """A lone item stands for a list of one, and a number for its text."""
    if written is None:
        raise BadInput(f"`{key}` has no value")
    if of_type == tuple[str, ...]:
        written = list(map(_text, written if isinstance(written, list) else [written]))
    elif of_type in (bool, bool | None):
        written = _YES_OR_NO.get(str(written).lower(), written)
    elif of_type in (str, str | None):
        written = _text(written)
    try:
        value = msgspec.convert(written, of_type)
    except msgspec.ValidationError as error:
        raise BadInput(f"`{key}` is not valid: {error}") from None
    checks = {"by": checked_author, "reason": checked_reason, "at": _moment, "id": _id}
    return checks[key](value) if key in checks else value


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _moment(text: str) -> str:
    try:
        return time.stamp(time.parse(text))
    except (ValueError, OverflowError):
        raise BadInput("`at` is a date or time such as 2026-03-31") from None


def _id(text: str) -> str:
    if not _ID.fullmatch(text):
        raise BadInput("an `id` has up to 64 letters, digits, dots and hyphens")
    return text


@contextmanager
def _located(document: Document, place: FieldPath) -> Iterator[None]:
    try:
        yield
    except (BadInput, LimitExceeded) as error:
        raise document.error(place, str(error)) from None
