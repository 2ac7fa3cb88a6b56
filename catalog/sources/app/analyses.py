"""Analyses, and the tables and pages that their metadata names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import Any

from msgspec import DecodeError, json

from catalog.model import ids
from catalog.model.claims import DeferredUnit, EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.coverage import UnknownColumns
from catalog.model.findings import FindingCode
from catalog.model.kinds import EdgeKind
from catalog.sources.app.data_sources import is_loaded, loaded_at, table_of, upload_name
from catalog.sources.app.people import People
from catalog.sources.app.rows import (
    Analysis,
    DataSource,
    Log,
    Snapshot,
    covered,
    known,
    known_props,
)

_MAX_TEXT = 255
_LOST = "The app no longer says which table this data source was."
_BY_NAME = "Matched by file name alone: the analysis read a direct upload, which is not kept."


@dataclass
class _Metadata:
    """`analysis_metadata`, which clients write as they please. A wrong shape is a finding."""

    row: Analysis
    unit: Unit
    values: dict[str, Any] = field(init=False)

    def __post_init__(self) -> None:
        try:
            decoded = json.decode(self.row.analysis_metadata or "null")
        except (DecodeError, RecursionError):
            decoded = False
        self.values = decoded if isinstance(decoded, dict) else {}
        if not isinstance(decoded, dict | None):
            self._report("analysis_metadata is not a JSON object")

    def texts(self, key: str) -> list[str]:
        value = self.values.get(key)
        items = [each for each in (value if isinstance(value, list) else [value]) if each]
        texts = [each for each in items if isinstance(each, str) and len(each) <= _MAX_TEXT]
        if len(texts) < len(items):
            self._report(f"analysis_metadata.{key} holds something other than ids or names")
        return list(dict.fromkeys(text.strip().lower() for text in texts))

    def _report(self, fault: str) -> None:
        node = ids.analysis(self.row.id)
        self.unit.findings.append(self.row.finding(FindingCode.UNREADABLE_METADATA, node, fault))


def analysis_units(snapshot: Snapshot, people: People) -> Iterator[tuple[str, Unit | DeferredUnit]]:
    notebooks: dict[str, list[Log]] = defaultdict(list)
    for log in sorted(snapshot.logs.values(), key=lambda log: log.timestamp or ""):
        notebooks[log.analysis_id].append(log)
    linker = _MetadataLinker(snapshot, people)
    for row in snapshot.analyses.values():
        unit, logs = linker.unit(row), notebooks.pop(row.id, [])
        if any(log.content for log in logs):
            fingerprint = sha256(json.encode([unit, logs])).hexdigest()
            yield row.unit_name, DeferredUnit(fingerprint, partial(_with_code, row, unit, logs))
        else:
            yield row.unit_name, _checked(row, unit)
    for key, [log, *_] in notebooks.items():
        yield log.unit_name, Unit(findings=[log.dangling(None, "analysis_id", key, "app.analyses")])


class _MetadataLinker:
    def __init__(self, snapshot: Snapshot, people: People) -> None:
        self._snapshot = snapshot
        self._people = people
        self._uploads: dict[str, list[DataSource]] = defaultdict(list)
        for source in filter(is_loaded, snapshot.data_sources.values()):
            for name in {upload_name(source), source.original_filename, source.filename}:
                if name and source.table_name:
                    self._uploads[name.lower()].append(source)

    def unit(self, row: Analysis) -> Unit:
        node, unit = ids.analysis(row.id), Unit()
        metadata = _Metadata(row, unit)
        approved = metadata.values.get("is_approved")
        props = known_props(
            description=row.description,
            status=row.status,
            type=next(iter(metadata.texts("type")), None),
            created_at=row.created_at,
            updated_at=row.updated_at,
            details=known(approved=approved if isinstance(approved, bool) else None),
        )
        unit.nodes.append(NodeClaim(node, row.title, props))
        self._link_sources(row, unit, metadata)
        self._link_pages(row, unit, metadata)
        self._people.add_owner_and_creator(unit, node, row)
        return unit

    def _link_sources(self, row: Analysis, unit: Unit, metadata: _Metadata) -> None:
        named = {key: metadata.texts(key) for key in ("file_id", "data_sources")}
        for key, source_ids in named.items():
            for source_id in source_ids:
                self._link_by_id(row, unit, f"analysis_metadata.{key}", source_id)
        # Beside a `file_id`, the name only repeats it; if that id is gone, a namesake is not it.
        if not named["file_id"]:
            for name in metadata.texts("filename"):
                self._link_by_name(row, unit, name)

    def _link_by_id(self, row: Analysis, unit: Unit, column: str, source_id: str) -> None:
        source = self._snapshot.data_sources.get(source_id)
        node = ids.analysis(row.id)
        if source is None:
            unit.findings.append(row.dangling(node, column, source_id, "app.data_sources"))
        if source is None or not source.table_name:
            # A placeholder keeps its place among the origins, so that answers report the gap.
            evidence = covered(row.evidence(column, note=_LOST), UnknownColumns())
            table = ids.dataset(None, f"data source {source_id}")
            unit.edges.append(EdgeClaim(table, EdgeKind.ANALYZED_IN, node, evidence))
        elif is_loaded(source):
            _add_table(unit, row, source, _evidence(row, column, source))
        else:
            note = f"The status of this data source is '{source.status}'."
            _add_table(unit, row, source, _evidence(row, column, source, doubt=note))

    def _link_by_name(self, row: Analysis, unit: Unit, name: str) -> None:
        """Links every match, since a missed dependent costs more than a spurious one."""
        namesakes = self._uploads.get(name, [])
        earlier = [each for each in namesakes if (loaded_at(each) or "") <= (row.created_at or "")]
        matches = earlier or namesakes
        for source in matches:
            evidence = _evidence(row, "analysis_metadata.filename", source, doubt=_BY_NAME)
            _add_table(unit, row, source, evidence)
        if len(files := {source.file_hash or source.id for source in matches}) > 1:
            tables = sorted({table for source in matches if (table := table_of(source))})
            fault = (
                f"{len(files)} different uploads are called {name!r}; each is linked, as a guess"
            )
            node = ids.analysis(row.id)
            unit.findings.append(
                row.finding(FindingCode.AMBIGUOUS_FILENAME, node, fault, candidates=tables)
            )

    def _link_pages(self, row: Analysis, unit: Unit, metadata: _Metadata) -> None:
        node, column = ids.analysis(row.id), "analysis_metadata.knowledge_pages"
        for key in metadata.texts("knowledge_pages"):
            edge = EdgeClaim(ids.page(key), EdgeKind.SUPPORTS, node, row.evidence(column))
            unit.edges.append(edge)
            if key not in self._snapshot.pages:
                unit.findings.append(row.dangling(node, column, key, "app.knowledge_pages"))


def _evidence(row: Analysis, column: str, source: DataSource, doubt: str | None = None) -> Evidence:
    details = {"data_source": source.id}
    evidence = row.evidence(column, inferred=doubt is not None, note=doubt, details=details)
    return covered(evidence, UnknownColumns())


def _add_table(unit: Unit, row: Analysis, source: DataSource, evidence: Evidence) -> None:
    if table := table_of(source):
        unit.edges.append(EdgeClaim(table, EdgeKind.ANALYZED_IN, ids.analysis(row.id), evidence))


def _with_code(row: Analysis, unit: Unit, logs: Sequence[Log]) -> Unit:
    # A sync in which no notebook changed never imports the SQL parser.
    from catalog.sources.app.notebook import with_notebook

    return _checked(row, with_notebook(unit, logs))


def _checked(row: Analysis, unit: Unit) -> Unit:
    if not any(e.kind is EdgeKind.ANALYZED_IN and e.evidence.note != _LOST for e in unit.edges):
        fault = "neither its metadata nor its code names a known table, so its data is unknown"
        unit.findings.append(
            row.finding(FindingCode.ANALYSIS_WITHOUT_TABLE, ids.analysis(row.id), fault)
        )
    return unit
