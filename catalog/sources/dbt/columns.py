"""Column lineage through a project.

Only catalog.json lists a table's columns, and it may be missing or old, so they are learnt in two
passes. Downwards, each model's SQL says what it makes. Upwards, a column that a model names must
be in the table that it reads, even if that table only says `select *`.
"""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, NodeClaim, Ref
from catalog.model.coverage import ColumnCoverage, UnknownColumns
from catalog.model.props import Logic
from catalog.model.secrets import redact
from catalog.sources.dbt.manifest import Resource
from catalog.sources.dbt.project import Project
from catalog.sources.dbt.snapshots import with_history
from catalog.sources.dbt.sql import dialect_of, fingerprint_code, sql_of
from catalog.sources.dbt.target import Target
from catalog.sql.claims import coverage_of, derives, logic_of
from catalog.sql.relation import EVERY_COLUMN, Input, Relation, Untraceable, digest
from catalog.sql.trace import QueryLineage, trace_query


@dataclass
class Traced:
    """What is known of one table's columns."""

    query: QueryLineage = field(default_factory=lambda: QueryLineage(Relation()))
    reads: dict[str, str] = field(default_factory=dict)  # a name in the SQL → its `unique_id`
    names: dict[str, str] = field(default_factory=dict)  # by `ids.part`, in order
    complete: bool = False
    leftovers: dict[str, str] = field(default_factory=dict)  # in the database, and not in the SQL

    def add(self, name: str) -> None:
        self.names.setdefault(ids.part(name), name)

    def inputs(self) -> Iterator[tuple[Input, str | None]]:
        """Each input with the column that it bears on, or None for all of them."""
        relation = self.query.relation
        yield from ((each, None) for each in relation.conditions)
        for name in self.names.values():
            column = relation.find(name)
            yield from ((each, name) for each in (column.inputs if column else ()))


class Columns:
    def __init__(self, project: Project, target: Target) -> None:
        self._project = project
        self._target = target
        self._dialect = dialect_of(project.adapter)
        self._by_relation = {ids.fold(_name(each)): k for k, each in project.tables.items()}
        self.traced: dict[str, Traced] = {}
        order = self._parents_first()
        for unique_id in order:
            self.traced[unique_id] = self._trace(project.tables[unique_id])
        for unique_id in reversed(order):
            self._tell_parents(unique_id)

    def edges(self, table: Resource, evidence: Evidence) -> Iterator[EdgeClaim]:
        traced, node = self.traced[table.unique_id], self._project.claims[table.unique_id].id
        for used, name in traced.inputs():
            parent = traced.reads.get(used.table)
            if parent == table.unique_id:
                continue
            end = node if name is None else ids.column(node, name)
            edge = derives(used, self.end(table, used.table), end, evidence)
            if self._may_have(parent, used) and isinstance(edge.start, ColumnRef):
                # The link would be dropped, as if the few columns that we know of were all.
                doubt = {"doubt": f"'{used.column}' may be a column of {used.table}"}
                unsure = replace(edge.evidence, inferred=True, details=doubt)
                edge = replace(edge, start=edge.start.table, evidence=unsure)
            yield replace(edge, unless=None)  # What dbt knows of columns has been used.

    def end(self, table: Resource, name: str) -> str | Ref:
        """The node that a model's SQL means by a name."""
        if unique_id := self.traced[table.unique_id].reads.get(name):
            return self._project.end(unique_id)
        parts = ids.split_name(redact(name))
        if len(parts) == 1:
            parts = [table.schema or ids.MISSING, *parts]
        tries = tuple(dict.fromkeys([ids.dataset(*parts), ids.dataset(*parts[-2:])]))
        server, names = self._project.server, [table.database, *parts][-3:]
        address = Address.of(server.platform, server.host, *names, exact=False)
        otherwise = NodeClaim(tries[-1], parts[-1], placeholder=True)
        return Ref(redact(name), tries, otherwise, addresses=(address,))

    def read_by_name(self, table: Resource) -> list[str]:
        """The tables that a model's SQL names outright, of which dbt knows nothing."""
        traced = self.traced[table.unique_id]
        known = {table.unique_id, *self._project.parents(table)}
        names = traced.query.tables
        if any("__dbt__cte__" in each for each in names):  # These include what the CTEs read.
            used = {each.table for each, _ in traced.inputs()}
            used.update(rest.table for rest in traced.query.relation.rest if rest.table)
            names = tuple(each for each in names if each in used)
        return [each for each in names if traced.reads.get(each) not in known]

    def coverage(self, table: Resource, read: str) -> ColumnCoverage | None:
        """Of one input, given by `unique_id` or by its name in the SQL. None if it is not read."""
        traced = self.traced[table.unique_id]
        names = [name for name in traced.query.tables if read in (name, traced.reads.get(name))]
        if traced.query.opaque:
            return UnknownColumns()
        return coverage_of(names[0], traced.query.relation.rest) if names else None

    def logic(self, table: Resource) -> Logic:
        traced = self.traced[table.unique_id]
        if table.kind == "source":
            return {"keeps_undeclared": False} if traced.complete else {}
        if table.kind == "seed":
            checksum = table.checksum and table.checksum.checksum
            content: Logic = {"fingerprints": {"whole": digest(checksum)}} if checksum else {}
            return content if traced.complete else content | {"keeps_undeclared": True}
        query = traced.query
        columns = list(filter(None, map(query.relation.find, traced.names.values())))
        rows = query.fingerprint if query.opaque else query.relation.row_logic
        settings = [repr(each)] if (each := table.config and table.config.loading) else []
        logic = logic_of(digest(query.fingerprint, *settings), digest(rows, *settings), columns)
        if query.opaque:
            logic["opaque"] = redact(query.opaque)
        if not traced.complete:
            logic["keeps_undeclared"] = True
        return logic

    def _may_have(self, unique_id: str | None, used: Input) -> bool:
        """Whether a candidate is not among a table's known columns, of which there may be more."""
        table = self.traced.get(unique_id or "")
        if table is None or table.complete or not table.names:
            return False
        return used.candidate and ids.part(used.column) not in table.names

    def _parents_first(self) -> list[str]:
        tables = self._project.tables
        parents = {
            unique_id: [each for each in self._project.parents(table) if each in tables]
            for unique_id, table in tables.items()
        }
        try:
            return list(TopologicalSorter(parents).static_order())
        except CycleError:  # `dbt parse` lets one through, and the sync reports it.
            return list(tables)

    def _trace(self, table: Resource) -> Traced:
        is_built = table.kind in ("model", "snapshot")
        traced = self._query(table) if is_built else Traced()
        relation = traced.query.relation
        for column in relation.columns:
            traced.add(column.name)
        traced.complete = is_built and not (relation.rest or traced.query.opaque)
        stored, current = self._target.stored_columns(table), self._target.catalog_is_current
        for key, each in stored.items():
            # BigQuery lists each field of a struct too, after the struct.
            is_field = "." in each.name and ids.part(each.name.partition(".")[0]) in stored
            if not is_field and (not is_built or traced.query.opaque or relation.find(each.name)):
                traced.add(each.name)
            elif current or (is_field and ids.part(each.name.partition(".")[0]) in traced.names):
                traced.leftovers[key] = each.name
        traced.complete |= bool(stored) and current
        for documented in () if traced.complete else (table.columns or {}).values():
            traced.add(documented.name)
        return traced

    def _query(self, model: Resource) -> Traced:
        tables = self._project.tables
        parents = [tables[each] for each in self._project.parents(model) if each in tables]
        try:
            sql = sql_of(model, parents, self._dialect)
        except Untraceable as reason:
            return Traced(
                QueryLineage(
                    Relation(), (), str(reason), (), fingerprint_code(model, self._dialect)
                )
            )
        known = {_name(each): self._as_read(each) for each in parents}
        query = trace_query(sql, self._dialect, known)
        if not query.opaque and any(rest.table is None for rest in query.relation.rest):
            reason_text = "it makes columns whose names only the database can tell"
            query = dataclasses.replace(query, opaque=reason_text)
        if model.kind == "snapshot":
            query = dataclasses.replace(
                query, relation=with_history(query.relation, model, self._dialect)
            )
        nearest = {ids.fold(_name(each)): each.unique_id for each in (model, *parents)}
        reads = {
            name: unique_id
            for name in query.tables
            if (unique_id := nearest.get(ids.fold(name)) or self._by_relation.get(ids.fold(name)))
        }
        return Traced(query, reads)

    def _as_read(self, table: Resource) -> Relation:
        traced = self.traced.get(table.unique_id) or Traced()
        return Relation.of_table(_name(table), traced.names.values(), complete=traced.complete)

    def _tell_parents(self, unique_id: str) -> None:
        traced = self.traced[unique_id]
        for used, _ in list(traced.inputs()):
            parent = self.traced.get(traced.reads.get(used.table, ""), traced)
            named = not (used.candidate or used.doubt) and used.column != EVERY_COLUMN
            if named and parent is not traced and not parent.complete:
                parent.add(used.column)


def _name(table: Resource) -> str:
    return ".".join(table.relation)
