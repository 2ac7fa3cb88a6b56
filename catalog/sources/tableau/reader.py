"""Makes one unit of each file, parsed only if its definition changes."""

from functools import partial
from pathlib import Path
from typing import cast

from lxml import etree

from catalog.model.claims import Claims, DeferredUnit, Unit
from catalog.model.errors import BadInput
from catalog.sources.bi.claims import deferred
from catalog.sources.bi.files import find_files, fingerprint, parse_xml, read_archive, read_bytes
from catalog.sources.bi.model import Content
from catalog.sources.interface import Context
from catalog.sources.tableau.discovery import ENDINGS, PLAIN
from catalog.sources.tableau.names import Element
from catalog.sources.tableau.views import Views
from catalog.sources.tableau.workbook import Workbook

PLATFORM = "tableau"
_FLAGGED = etree.XPath('//*[starts-with(name(), "_.fcp.")]')


def read_files(path: Path, context: Context) -> Claims:
    found = find_files(path, *ENDINGS)
    # macOS leaves `._` files beside the real ones on other systems' disks.
    files = {name: file for name, file in found.items() if not file.name.startswith("._")}
    if not files:
        raise BadInput("no .twb, .twbx, .tds or .tdsx file is here", file=path)
    units: dict[str, Unit | DeferredUnit] = {}
    for name, file in files.items():
        # It is read again to be parsed, so that one file is in memory at a time.
        whole = fingerprint(context.version, name, _definition(file))
        units[name] = deferred(PLATFORM, whole, partial(_content, name, file))
    return Claims(PLATFORM, units, location=str(path.resolve()))


def content_of(name: str, definition: bytes) -> Content:
    root = parse_xml(definition, name)
    if root.tag not in ("workbook", "datasource"):
        raise BadInput("this is not a Tableau workbook or data source", file=name)
    _apply_feature_flags(root)
    workbook = Workbook(name, root)
    reports = Views(workbook).reports()  # first, since a sheet may be all that names a field
    return Content(workbook.models(), reports)


def _content(name: str, file: Path) -> Content:
    return content_of(name, _definition(file))


def _definition(file: Path) -> bytes:
    if file.suffix.lower() not in (".twbx", ".tdsx"):
        return read_bytes(file)
    found = read_archive(file, lambda member: member.lower().endswith(PLAIN))
    if not found:
        raise BadInput("it holds no .twb or .tds file", file=file)
    return found[min(found, key=lambda member: (member.count("/"), member))]


def _apply_feature_flags(root: Element) -> None:
    """`_.fcp.Flag.true...tag` is `tag`, and its `false` twin is for older versions of Tableau."""
    for element in cast(list[Element], _FLAGGED(root)):
        flag, _, tag = str(element.tag).rpartition("...")
        if flag.endswith(".true") and tag[:1].isalpha():
            element.tag = tag
        else:
            element.clear()
