"""Reads a request's body, and never more of it than its limit, before or after gzip."""

import asyncio
import zlib
from typing import TypeVar

from msgspec import DecodeError, json
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from catalog.model.errors import BadInput, BodyTooLarge, LineageError, TimedOut

T = TypeVar("T")

TIMEOUT_SECONDS = 30  # for each piece of a body
_MEDIA_TYPES = ("application/json", "application/x-ndjson")


class UnsupportedMediaType(LineageError):
    code = "UNSUPPORTED_MEDIA_TYPE"


async def read_body(headers: Headers, receive: Receive, limit: int) -> bytes:
    # A page on another origin can post a form or plain text unasked, but not JSON.
    if headers.get("content-type", "").partition(";")[0].strip().lower() not in _MEDIA_TYPES:
        raise UnsupportedMediaType("The Content-Type must be application/json.")
    encoding = headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise UnsupportedMediaType("The only Content-Encoding is gzip.")
    length = headers.get("content-length", "")
    if length.isdecimal() and float(length) > limit:
        raise _too_large(limit)
    body = await _received(receive, limit)
    return await asyncio.to_thread(_inflated, body, limit) if encoding == "gzip" else body


def decoded(body: bytes, kind: type[T]) -> T:
    try:
        return json.decode(body, type=kind)
    except (DecodeError, UnicodeError) as error:
        raise BadInput(f"the request is malformed: {str(error)[:300]}") from None
    except RecursionError:
        raise BadInput("the request is nested too deeply") from None


async def _received(receive: Receive, limit: int) -> bytes:
    pieces, size, more = [], 0, True
    while more:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                message = await receive()
        except TimeoutError:
            raise TimedOut(TIMEOUT_SECONDS) from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        pieces.append(message.get("body", b""))
        size, more = size + len(pieces[-1]), message.get("more_body", False)
        if size > limit:
            raise _too_large(limit)
    return b"".join(pieces)


def _inflated(body: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        content = stream.decompress(body, limit + 1)
    except zlib.error:
        raise BadInput("the request's body is not gzip data") from None
    if len(content) > limit:
        raise _too_large(limit)
    if not stream.eof or stream.unused_data:
        raise BadInput("the request's gzip data is cut short, or has more after its end")
    return content


def _too_large(limit: int) -> BodyTooLarge:
    return BodyTooLarge(f"The request is over the limit of {limit >> 20} MiB, once decompressed.")
