"""JSON as other tools save and send it: in any Unicode encoding, and perhaps gzipped."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

from catalog.model.errors import BadInput, LimitExceeded

_GZIP = b"\x1f\x8b"
_SPACE = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder()


def read_text(path: Path, limit: int) -> str:
    try:
        if path.stat().st_size > limit:
            raise too_large(str(path), limit)
        with path.open("rb") as file:
            content = file.read(limit + 1)  # A pipe has no size.
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}", file=path) from error
    return text_of(content, str(path), limit)


def text_of(content: bytes, origin: str, limit: int) -> str:
    if len(content) <= limit and content.startswith(_GZIP):
        try:
            content = gzip.GzipFile(fileobj=BytesIO(content)).read(limit + 1)
        except (OSError, EOFError, zlib.error):
            raise BadInput("its gzip data is damaged or cut short", file=origin) from None
    if len(content) > limit:
        raise too_large(origin, limit)
    encoding = json.detect_encoding(content)
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise BadInput("this is not UTF-8 text", file=origin, line=line) from None


def too_large(origin: str, limit: int) -> LimitExceeded:
    return LimitExceeded(f"{origin} is over the limit of {limit >> 20} MiB. Nothing was changed.")


def values_in(text: str, origin: str) -> Iterator[tuple[int, Any]]:
    """Each value with its line, from one value, several in a row, or arrays of them.

    >>> list(values_in('{"a": 1}\\n[2,\\n 3]', "events.jsonl"))
    [(1, {'a': 1}), (2, 2), (3, 3)]
    """
    cursor = _Cursor(text, origin)
    while cursor.peek():
        if not cursor.skip("["):
            yield cursor.value()
        elif not cursor.skip("]"):
            yield cursor.value()
            while cursor.skip(","):
                yield cursor.value()
            if not cursor.skip("]"):
                raise BadInput("not JSON: expecting ',' or ']'", file=origin, line=cursor.line)


class _Cursor:
    def __init__(self, text: str, origin: str) -> None:
        self._text = text
        self._origin = origin
        self._at = 0
        self.line = 1

    def peek(self) -> str:
        space = _SPACE.match(self._text, self._at)
        assert space is not None
        self._move_to(space.end())
        return self._text[self._at : self._at + 1]

    def skip(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def value(self) -> tuple[int, Any]:
        self.peek()
        line = self.line
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            start = f", in the value that starts on line {line}" if line != error.lineno else ""
            cause = f"not JSON: {error.msg.removesuffix(' at')} at column {error.colno}{start}"
            raise BadInput(cause, file=self._origin, line=error.lineno) from None
        except (RecursionError, ValueError):
            cause = "this JSON is nested too deeply, or holds too long a number"
            raise BadInput(cause, file=self._origin, line=line) from None
        self._move_to(end)
        return line, value

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._at, position)
        self._at = position
