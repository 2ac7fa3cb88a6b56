"""Bytes as text, and text as JSON values, with the line of any fault."""

import json
import re
from collections.abc import Iterator
from typing import Any

from catalog.model.errors import BadInput

_CONTENT = re.compile(r"[^\s\ufeff]")  # files that were joined keep their byte-order marks
_PLAIN = json.JSONDecoder()
_array = json.decoder.JSONArray  # type: ignore[attr-defined]


def decode(content: bytes, origin: str) -> str:
    """The text of a format that is always Unicode, such as JSON or YAML."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        cause = f"this is not {error.encoding.upper()} text; save it as UTF-8"
        raise BadInput(cause, file=origin, line=line) from None


def json_values(
    text: str,
    origin: str,
    decoder: json.JSONDecoder = _PLAIN,
    *,
    line: int = 1,
    split_arrays: bool = True,
) -> Iterator[tuple[int, Any]]:
    """Each value with its line, from one value, several in a row, or arrays of them.

    The items of an array are built one at a time, since all of them may not fit in memory.

    >>> list(json_values('{"a": 1}\\n[2,\\n 3]', "events.jsonl"))
    [(1, {'a': 1}), (2, 2), (3, 3)]
    """
    first_line, counted, end = line, 0, 0
    try:
        while found := _CONTENT.search(text, end):
            starts, end = [found.start()], 0
            line, counted = line + text.count("\n", counted, found.start()), found.start()
            if split_arrays and found[0] == "[":
                starts, end = _array((text, found.end()), _position)
            for start in starts:
                line, counted = line + text.count("\n", counted, start), start
                value, value_end = decoder.raw_decode(text, start)
                end = max(end, value_end)
                yield line, value
    except json.JSONDecodeError as error:
        cause = f"not JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        if "Unterminated" in cause or not _CONTENT.search(text, error.pos):
            cause += "; it may be cut short"
        raise BadInput(cause, file=origin, line=first_line + error.lineno - 1) from None
    except RecursionError:
        raise BadInput("this JSON is nested too deeply", file=origin, line=line) from None
    except ValueError as error:
        raise BadInput(str(error), file=origin, line=line) from error


def _position(text: str, start: int) -> tuple[int, int]:
    return start, _PLAIN.raw_decode(text, start)[1]
