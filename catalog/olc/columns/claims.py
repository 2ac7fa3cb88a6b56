"""What a contract says of columns, as claims that the mesh source adds to the contract's unit."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import cast

from catalog.model import ids
from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, NodeClaim, Ref
from catalog.model.coverage import ColumnCoverage, ListedColumns, UnknownColumns
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.ids import fold
from catalog.model.kinds import EdgeKind
from catalog.model.props import Logic
from catalog.model.secrets import redact
from catalog.olc import neighbours
from catalog.olc.columns.derivation import ContractLineage, Output, contract_lineage
from catalog.olc.columns.fingerprints import fingerprint_build
from catalog.olc.contract import UpstreamSource
from catalog.olc.loaded import LoadedContract
from catalog.olc.neighbours import Reader
from catalog.olc.validation import finding_at
from catalog.olc.yaml_file import FieldPath, field_name
from catalog.sql.claims import coverage_of, derives, logic_of
from catalog.sql.relation import EVERY_COLUMN, Derivation, Input


@dataclass(frozen=True)
class ColumnClaims:
    nodes: list[NodeClaim]  # the columns that steps make and the table keeps, though undeclared
    edges: list[EdgeClaim]
    logic: Logic
    coverage: dict[str, ColumnCoverage]  # by the field that declares the input, as `links[0]`
    findings: list[Finding]


def column_claims(loaded: LoadedContract) -> ColumnClaims:
    return _Claimer(loaded, contract_lineage(loaded)).claims()


class _Claimer:
    def __init__(self, loaded: LoadedContract, lineage: ContractLineage) -> None:
        self._loaded = loaded
        self._lineage = lineage
        self._dataset = loaded.dataset_id
        self._uses = list(self._all_uses())
        self._coverage = dict(self._coverage_of_inputs())

    def claims(self) -> ColumnClaims:
        # A contract with no fields declares no columns, so that readers may name any.
        outputs = self._lineage.outputs if self._loaded.contract.model.fields else []
        undeclared = [each for each in outputs if not each.declared]
        tables = self._lineage.tables
        edges = [
            *(derives(used, tables[used.table], end, where) for used, end, where in self._uses),
            *map(self._has_column, undeclared),
            *self._tables_named_in_sql(),
            *self._listed_by_links(),
            *self._listed_by_origins(),
            *self._listed_by_consumers(),
        ]
        findings = list(map(self._unreadable, self._lineage.unreadable))
        if self._loaded.enabled:
            # No contract declares the columns that a run stamps.
            gone = dict.fromkeys(e for e in self._lineage.missing if not e[1].startswith("_"))
            findings += starmap(self._missing, gone)
            findings += map(self._undeclared_reads, self._lineage.foreign_code)
        nodes = list(map(self._column, undeclared))
        return ColumnClaims(nodes, edges, self._logic(), self._coverage, findings)

    def _unreadable(self, path: FieldPath) -> Finding:
        message = f"the SQL of {field_name(path)} may read tables that cannot be told from it"
        return finding_at(
            self._loaded.document, path, FindingCode.UNREADABLE_SQL, message, self._dataset
        )

    def _missing(self, path: FieldPath, name: str) -> Finding:
        message = f"{field_name(path)} reads the column '{redact(name)}', which is gone by then"
        place = self._loaded.file, self._loaded.line_of(path)
        return Finding(FindingCode.UNKNOWN_COLUMN, Severity.ERROR, message, self._dataset, *place)

    def _undeclared_reads(self, path: FieldPath) -> Finding:
        message = f"{field_name(path)} can read tables that the contract does not declare"
        place = self._loaded.file, self._loaded.line_of(path)
        return Finding(FindingCode.UNDECLARED_READS, Severity.INFO, message, self._dataset, *place)

    def _all_uses(self) -> Iterator[tuple[Input, str | ColumnRef, Evidence]]:
        evidence, inferred = self._loaded.evidence, self._loaded.contract.source is None
        for output in self._lineage.outputs:
            end, where = self._end(output), evidence(output.field, inferred=inferred)
            yield from ((used, end, where) for used in output.column.inputs)
        for used, path, to_type in self._lineage.conditions:
            details = {"cast": to_type} if to_type else {}
            yield used, self._dataset, evidence(path, inferred=inferred, details=details)

    def _end(self, output: Output) -> str | ColumnRef:
        name = output.column.name
        claimed = self._loaded.contract.model.fields
        return ids.column(self._dataset, name) if claimed else ColumnRef(self._dataset, name)

    def _column(self, output: Output) -> NodeClaim:
        name, line = output.column.name, self._loaded.line_of(output.field)
        props = neighbours.given(dataset=self._dataset, file=self._loaded.file, line=line)
        return NodeClaim(ids.column(self._dataset, name), name, props)

    def _has_column(self, output: Output) -> EdgeClaim:
        evidence = self._loaded.evidence(output.field, inferred=True)
        return EdgeClaim(self._dataset, EdgeKind.HAS_COLUMN, self._end(output), evidence)

    def _tables_named_in_sql(self) -> Iterator[EdgeClaim]:
        """Tables that a step reads by their own names, with no link."""
        for key, path in self._lineage.unlinked.items():
            evidence = self._loaded.evidence(
                path, inferred=True, details={"named": redact(key)}, coverage=self._coverage[key]
            )
            yield EdgeClaim(self._lineage.tables[key], EdgeKind.FEEDS, self._dataset, evidence)

    def _listed_by_links(self) -> Iterator[EdgeClaim]:
        """`links[].columns`, where no step shows what becomes of them."""
        outputs = {fold(each.column.name): each for each in self._lineage.outputs}
        for index, link in enumerate(self._loaded.contract.links):
            key = f"links[{index}]"
            traced = key in self._lineage.read and not self._lineage.doubts
            if traced or key not in self._lineage.tables:
                continue
            for number, name in enumerate(link.columns):
                table, path = self._lineage.tables[key], ("links", index, "columns", number)
                if fold(name) in outputs and not self._lineage.doubts:
                    evidence = self._loaded.evidence(path, inferred=True)
                    yield derives(Input(key, name), table, self._end(outputs[fold(name)]), evidence)
                else:
                    yield self._used_somehow(table, name, self._dataset, path)

    def _listed_by_origins(self) -> Iterator[EdgeClaim]:
        origins = {origin.field: origin for origin in neighbours.origins(self._loaded)}
        for path, origin in origins.items():
            fed = origins.get(path[:-2])
            for name in _listed_at_or_behind(origin.declared):
                where = (*path, "columns_used")
                if fed is None:
                    edges = list(self._into_the_table(origin.end, name, where))
                elif fold(name) in map(fold, _listed_at_or_behind(fed.declared)):
                    end, evidence = ColumnRef(fed.end, name), self._loaded.evidence(where)
                    edges = [derives(Input("", name), origin.end, end, evidence)]
                else:
                    edges = []
                yield from edges or [self._used_somehow(origin.end, name, origin.feeds, where)]

    def _into_the_table(self, origin: str | Ref, name: str, path: FieldPath) -> Iterator[EdgeClaim]:
        """An origin's column goes wherever the source's column of that name does."""
        for used, end, where in self._uses:
            if used.table in self._lineage.sources and fold(used.column) == fold(name):
                evidence = self._loaded.evidence(path, details=where.details)
                yield derives(used._replace(candidate=False), origin, end, evidence)

    def _used_somehow(
        self, table: str | Ref, name: str, end: str | Ref, path: FieldPath
    ) -> EdgeClaim:
        doubt = f"{self._loaded.table} lists '{name}' as used, and does not show how"
        derivation = Derivation.COMPUTED.value
        evidence = self._loaded.evidence(path, derivation=derivation, details={"doubt": doubt})
        return EdgeClaim(ColumnRef(table, name), EdgeKind.DERIVES, end, evidence)

    def _listed_by_consumers(self) -> Iterator[EdgeClaim]:
        readers = {reader.field: reader for reader in neighbours.readers(self._loaded)}
        for reader in readers.values():
            table = self._table_above(reader, readers)
            for index, name in enumerate(reader.declared.columns_used):
                start = self._dataset if name == EVERY_COLUMN else ColumnRef(table, name)
                evidence = self._loaded.evidence((*reader.field, "columns_used", index))
                # A consumer that turns out to have a contract has its own column lineage.
                yield EdgeClaim(start, EdgeKind.USED_BY, reader.end, evidence, stand_in_only=True)

    def _table_above(self, reader: Reader, readers: Mapping[FieldPath, Reader]) -> str | Ref:
        """The nearest consumer above this one that turns out to be a table, or else our own."""
        above = (readers[reader.field[:end]].end for end in range(len(reader.field) - 2, 0, -2))
        if not (tables := [each for each in above if isinstance(each, Ref)]):
            return self._dataset
        tries = tuple(name for table in tables for name in table.tries)
        return Ref(tables[0].text, tries, NodeClaim(self._dataset))

    def _logic(self) -> Logic:
        lineage, loaded = self._lineage, self._loaded
        logic = {
            "filters": [
                {"name": redact(name), "kind": kind, "expression": redact(expression)}
                | {"file": loaded.file, "line": loaded.line_of(path)}
                for name, kind, expression, path in lineage.removals
            ],
            "opaque": redact("; ".join(f"{field_name(at)}: {why}" for at, why in lineage.doubts)),
            "keeps_undeclared": lineage.keeps_undeclared,
            "all_text": loaded.contract.server.cast_to_string,
        }
        columns = [each.column for each in lineage.outputs]
        traced = logic_of(lineage.fingerprint, lineage.row_logic, columns)
        traced["fingerprints"]["build"] = fingerprint_build(loaded)
        return traced | cast(Logic, {key: value for key, value in logic.items() if value})

    def _coverage_of_inputs(self) -> Iterator[tuple[str, ColumnCoverage]]:
        """An input that no step reads has none."""
        lineage, links = self._lineage, enumerate(self._loaded.contract.links)
        narrowed = {f"links[{index}]" for index, link in links if link.columns}
        for key in lineage.tables:
            if key in narrowed:  # Not even opaque logic sees more than `links[].columns`.
                yield key, ListedColumns()
            elif lineage.doubts:
                yield key, UnknownColumns()
            elif key in lineage.read:
                yield key, coverage_of(key, lineage.passed)


def _listed_at_or_behind(origin: UpstreamSource) -> Iterable[str]:
    """An origin that lists no columns hands on those of the origins behind it."""
    behind = (name for each in origin.upstream_sources for name in _listed_at_or_behind(each))
    return dict.fromkeys(origin.columns_used or behind)
