"""Serves the map's files under a strict content security policy."""

from functools import cache
from hashlib import sha256
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response

_ROOT = Path(__file__).with_name("static")
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
# With Trusted Types required and no policy allowed, the browser refuses to parse text as HTML.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # ask each time, so that an upgrade never mixes two versions
}

router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=["GET", "HEAD"])
async def page(request: Request) -> Response:
    return _serve(request, "index.html")


@router.api_route("/static/{name:path}", methods=["GET", "HEAD"])
async def asset(request: Request, name: str) -> Response:
    return _serve(request, name)


def _serve(request: Request, name: str) -> Response:
    if name not in _files():
        raise HTTPException(404)
    content = _files()[name]
    headers = _HEADERS | {"ETag": f'"{sha256(content).hexdigest()[:20]}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[Path(name).suffix])


@cache
def _files() -> dict[str, bytes]:
    """A request picks from these by name, and so never reaches the file system."""
    found = (path for path in _ROOT.rglob("*") if path.suffix in _MEDIA_TYPES)
    return {path.relative_to(_ROOT).as_posix(): path.read_bytes() for path in found}
