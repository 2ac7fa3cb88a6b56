"""Turns a document into a model. What cannot be used is an error; what is doubtful, a finding."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

from pydantic import AliasChoices, ValidationError
from pydantic_core import ErrorDetails

from catalog.model.errors import BadInput
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.olc.block import Block
from catalog.olc.yaml_file import Document, FieldPath, field_name

B = TypeVar("B", bound=Block)


_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a number",
    "string": "text",
    "model": "keys and values",
    "dict": "keys and values",
    "mapping": "keys and values",
    "tuple": "a list",
    "list": "a list",
}
_SCALARS = frozenset({str, bool, int, float})
_UNION_BRANCHES = ("int", "float", "bool")


def validated(model: type[B], data: Mapping[str, Any], document: Document) -> B:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise refusal(error.errors(include_url=False), document) from None


def refusal(faults: Sequence[ErrorDetails], document: Document) -> BadInput:
    """The error for the first of a model's faults."""
    first = min(faults, key=lambda fault: document.line_of(_path(fault)))
    cause = _cause(first)
    if others := len({_path(fault) for fault in faults}) - 1:
        cause += f" (and {others} more in this file)"
    return document.error(_path(first), cause)


def doubts(block: Block, document: Document, node: str) -> list[Finding]:
    """Keys and words that the format does not have. Inherited ones are their own file's."""
    return [
        finding_at(document, path, code, message, node, candidates=candidates)
        for path, code, message, candidates in _doubts(block, ())
        if document.has(path)
    ]


def finding_at(
    document: Document,
    field: str | FieldPath,
    code: str,
    message: str,
    node: str | None,
    *,
    severity: Severity = Severity.WARNING,
    candidates: Iterable[str] = (),
) -> Finding:
    place = (document.file.name, document.line_of(field))
    return Finding(code, severity, message, node, *place, tuple(candidates))


def closest(word: str, known: Iterable[str]) -> list[str]:
    return get_close_matches(word[:100].lower(), known, n=1, cutoff=0.7)


def did_you_mean(candidates: Iterable[str]) -> str:
    listed = " or ".join(f"'{each}'" for each in candidates)
    return f"; did you mean {listed}?" if listed else ""


def _doubts(block: Block, path: FieldPath) -> Iterator[tuple[FieldPath, str, str, list[str]]]:
    for key in block.model_extra or ():
        if not key.startswith("x-"):  # the customary home of anchors
            close = closest(key, _keys(type(block)))
            where = f" in {field_name(path)}" if path else ""
            message = f"unknown key '{key}'{where}{did_you_mean(close)}"
            if close == [key]:
                message, close = f"'{key}'{where} repeats another spelling of itself", []
            yield (*path, key), FindingCode.UNKNOWN_KEY, message, close
    for key, words in block.choices.items():
        if (word := getattr(block, key)) not in words:
            close = closest(word, words)
            hint = did_you_mean(close) or f"; it takes {', '.join(words)}"
            message = f"{field_name((*path, key))} has the unknown value '{word}'{hint}"
            yield (*path, key), FindingCode.UNKNOWN_VALUE, message, close
    for key in sorted(block.model_fields_set):
        value = block.__dict__.get(key)
        if type(value) in _SCALARS:
            continue
        if isinstance(value, (tuple, dict)):
            for step, item in enumerate(value) if isinstance(value, tuple) else value.items():
                if Block in type(item).__mro__:
                    yield from _doubts(item, (*path, key, step))
        elif Block in type(value).__mro__:  # several times quicker than pydantic's isinstance
            yield from _doubts(block.__dict__[key], (*path, key))


@cache
def _keys(model: type[Block]) -> list[str]:
    keys: list[str] = []
    for name, field in model.model_fields.items():
        alias = field.validation_alias
        keys += map(str, alias.choices) if isinstance(alias, AliasChoices) else [name]
    return keys


def _path(fault: ErrorDetails) -> FieldPath:
    """The fault's place, without pydantic's names for the branches of a union."""
    path = fault["loc"]
    for index, step in enumerate(path):
        if step in _UNION_BRANCHES or str(step).startswith("function-"):
            return path[:index]
    return path


def _cause(fault: ErrorDetails) -> str:
    """The fault in words. It never quotes the value, which may be a credential."""
    path, value = _path(fault), fault["input"]
    if fault["type"] == "missing":
        close = closest(str(path[-1]), value)
        hint = f"; is '{close[0]}' a misspelling of it?" if close else ""
        return f"{field_name(path[:-1])} needs '{path[-1]}'{hint}"
    if fault["type"] == "string_pattern_mismatch" or value is None:
        return f"{field_name(path)} is blank"
    if expected := _EXPECTED.get(fault["type"].partition("_")[0]):
        return f"{field_name(path)} should be {expected}, not {_described(value, expected)}"
    return f"{field_name(path)}: {fault['msg']}"


def _described(value: Any, expected: str) -> str:
    hint = "; put it in quotes if it is text" if expected == "text" else ""
    if isinstance(value, bool):
        return str(value).lower() + hint
    if isinstance(value, dict):
        return "keys and values" + hint
    if isinstance(value, str):
        return "a placeholder that is not set" if "${" in value else "text"
    return "a list" if isinstance(value, list) else "this number"
