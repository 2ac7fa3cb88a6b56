"""JSON as other tools save and send it: in any Unicode encoding, and perhaps gzipped."""

import gzip
import zlib
from io import BytesIO
from pathlib import Path

from catalog.model.errors import BadInput, LimitExceeded
from catalog.model.text import decode

_GZIP = b"\x1f\x8b"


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
    return decode(content, origin)


def too_large(origin: str, limit: int) -> LimitExceeded:
    return LimitExceeded(f"{origin} is over the limit of {limit >> 20} MiB. Nothing was changed.")
