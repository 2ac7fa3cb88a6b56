"""Opens a tool's files, archives and XML, under the limits that ingestion has."""

from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path

from lxml import etree

from catalog.model.errors import BadInput
from catalog.sources.discovery import Repository
from catalog.sources.json_text import too_large

MAX_BYTES = 256 << 20  # of one definition; an archive's extracts are never read


def find_files(path: Path, *endings: str) -> dict[str, Path]:
    """The files whose names end so, by their names from `path`, which may be one of them."""
    if path.is_file():
        return {path.name: path}
    if not path.is_dir():
        raise BadInput("there is no such file or folder", file=path)
    folder = Repository(path)
    found = folder.files(*endings)
    if folder.unreadable:  # Its reports would be taken for deleted.
        raise BadInput("it cannot be read", file=min(folder.unreadable))
    return {each.relative_to(path).as_posix(): each for each in found}


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise too_large(str(path), MAX_BYTES)
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"it cannot be read: {error.strerror}", file=path) from error


def read_archive(path: Path, wanted: Callable[[str], bool]) -> dict[str, bytes]:
    """The wanted files of a zip, or of the folder that it unpacks to, by their paths in it."""
    from ingest_jobs.exports.archive import open_export  # It imports DuckDB.

    found, size = {}, 0
    with open_export(path) as members:
        for member in (each for each in members if wanted(str(each.path))):
            if (size := size + member.size) > MAX_BYTES:
                raise too_large(str(path), MAX_BYTES)
            with member.open() as stream:
                found[str(member.path)] = stream.read()
    return found


def parse_xml(content: bytes, origin: str) -> etree._Element:
    """The root element. Each element has its `sourceline`."""
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        cause = "this is not well-formed XML, is cut short, or is nested too deeply"
        raise BadInput(cause, file=origin, line=error.lineno) from None
    if root.getroottree().docinfo.doctype:
        raise BadInput("it has a DOCTYPE, and XML entities are refused as unsafe", file=origin)
    return root


def fingerprint(*parts: bytes | str) -> str:
    """For a deferred unit: give it all that the unit is built from, its file's name included."""
    digest = blake2b(digest_size=12)
    for part in parts:
        content = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        digest.update(b"%d:" % len(content))
        digest.update(content)
    return digest.hexdigest()
