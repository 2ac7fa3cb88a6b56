"""The tables that the app loaded, and the file or endpoint that each came from."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from catalog.model import ids
from catalog.model.claims import EdgeClaim, NodeClaim, Unit
from catalog.model.coverage import AllColumns
from catalog.model.findings import FindingCode, Severity
from catalog.model.kinds import EdgeKind
from catalog.model.props import Version
from catalog.model.secrets import HIDDEN
from catalog.sources.app.people import People
from catalog.sources.app.rows import DataSource, Snapshot, known, known_props

_NOT_RECORDED = {"flattening_log": "not recorded", "schema_evolution": "not recorded"}
_SUPERSEDED = "The table was loaded again later; the app does not say whether these rows remain."
_SCHEME_AND_LOGIN = re.compile(r"^\w+://(?:[^/?]*@)?")
_SHA256 = re.compile(r"[0-9a-f]{64}")
_STAGED_NAME = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(\.\w+)*")
_PART = re.compile(r"(\.(?:xlsx|xml|gpx)) \[.*\]$", re.IGNORECASE)


def data_source_units(snapshot: Snapshot, people: People) -> Iterator[tuple[str, Unit]]:
    oldest_first = sorted(snapshot.data_sources.values(), key=lambda row: loaded_at(row) or "")
    uploads = defaultdict(list)
    for row in filter(is_loaded, oldest_first):
        uploads[table_of(row)].append(row)
    # Rows that share a file agree on one description of it: the newest row's.
    origins = {origin.id: origin for origin in map(_origin, filter(is_loaded, oldest_first))}
    for row in oldest_first:
        table = table_of(row)
        if table and is_loaded(row):
            origin = origins[_origin(row).id]
            yield row.unit_name, _loaded_unit(row, origin, table, uploads[table], people)
        else:
            cause = f"its status is '{row.status}'" if table else "it names no table"
            fault = f"{upload_name(row)!r} is not in the catalog, as {cause}"
            finding = row.finding(FindingCode.UNLOADED_DATA_SOURCE, None, fault, Severity.INFO)
            yield row.unit_name, Unit(findings=[finding])


def table_of(row: DataSource) -> str | None:
    return ids.dataset(row.schema_name, row.table_name) if row.table_name else None


def is_loaded(row: DataSource) -> bool:
    return row.status == "completed"


def loaded_at(row: DataSource) -> str | None:
    # `updated_at` moves when a description is edited, which outdates nothing.
    return row.created_at or row.updated_at


def upload_name(row: DataSource) -> str:
    """The file's name as it was uploaded, without the sheet or table that the app appends."""
    return _PART.sub(r"\1", row.original_filename or row.filename or row.id)


def _loaded_unit(
    row: DataSource, origin: NodeClaim, table: str, uploads: list[DataSource], people: People
) -> Unit:
    is_latest = row is uploads[-1]
    evidence = row.evidence(
        note=None if is_latest else _SUPERSEDED,
        details=known(loaded_at=loaded_at(row), rows=row.row_count, name=row.original_filename),
        coverage=AllColumns(observed=True) if "sha256" in origin.props else None,
    )
    unit = Unit(
        [origin, _dataset(row, table, uploads)],
        [EdgeClaim(origin.id, EdgeKind.FEEDS, table, evidence)],
    )
    people.add_owner_and_creator(unit, table, row)
    # The origin's people are the table's, and a fault in them is reported once.
    unit.edges += [EdgeClaim(origin.id, e.kind, e.end, e.evidence) for e in unit.edges[1:]]
    return unit


def _dataset(row: DataSource, table: str, uploads: list[DataSource]) -> NodeClaim:
    props = known_props(pii=row.has_pii or None)
    if row is uploads[-1]:
        version = Version(id=row.id, at=at) if (at := loaded_at(row)) else None
        if version and len(uploads) > 1:
            version["replaces"] = True
        props |= known_props(
            description=row.description,
            addresses=[f"{row.schema_name}.{row.table_name}"],
            version=version,
            details=known(rows=row.row_count) | _NOT_RECORDED,
        )
    return NodeClaim(table, row.table_name, props, (ids.dataset(None, row.table_name),))


def _origin(row: DataSource) -> NodeClaim:
    is_upload = row.source_type == "file" and row.file_hash
    return _endpoint(row, row.source_url) if row.source_url and not is_upload else _file(row)


def _endpoint(row: DataSource, url: str) -> NodeClaim:
    type_ = "api" if row.source_type == "file" else row.source_type
    name = _layer_of(url, row) if type_ == "wfs" else url
    props = known_props(type=type_, url=url, details=_NOT_RECORDED)
    shown = name if type_ == "wfs" else url.partition("?")[0]
    return NodeClaim(ids.source(type_, None, None, name), shown, props)


def _layer_of(url: str, row: DataSource) -> str:
    """A service's layer, named as `lineage ingest wfs` names it, so that the two are one node."""
    address, _, query = _SCHEME_AND_LOGIN.sub("", url).partition("?")
    kept = "&".join(
        pair
        for pair in filter(None, query.split("&"))
        if pair.partition("=")[0].lower() not in ids.WFS_REQUEST_PARAMETERS
        and not pair.endswith(HIDDEN)
    )
    layer = (row.original_filename or row.table_name or "").rpartition(":")[2]
    return f"{address}?{kept} {layer}" if kept else f"{address} {layer}"


def _file(row: DataSource) -> NodeClaim:
    sha256 = row.file_hash if _SHA256.fullmatch(row.file_hash or "") else None
    name = upload_name(row)
    extension = PurePosixPath(name).suffix
    # The sheets of a workbook are rows of their own, which share the first one's staged file.
    staged = row.filename if _STAGED_NAME.fullmatch(row.filename or "") else row.id + extension
    props = known_props(
        type=row.source_type,
        path=f"uploads/{staged}" if row.source_type == "file" else None,
        format=extension[1:].lower() or None,
        sha256=sha256,
        size_bytes=row.size_bytes,
        details=None if sha256 else {"sha256": "not recorded"},
    )
    node = ids.file(sha256) if sha256 else ids.source(row.source_type, None, "app", row.id)
    return NodeClaim(node, name, props)
