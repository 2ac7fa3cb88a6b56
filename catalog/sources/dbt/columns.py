"""Column lineage through a project.

Only catalog.json lists a table's columns, and it may be missing or old, so they are learnt in two
passes. Downwards, each model's SQL says what it makes. Upwards, a column that a model names must
be in the table that it reads, even if that table only says `select *`.
"""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace

from catalog.model import ids
from catalog.model.address import Address
from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, NodeClaim, Ref
from catalog.model.coverage import ColumnCoverage, UnknownColumns
from catalog.model.props import Logic
from catalog.model.secrets import redact
from catalog.sources.dbt.cache import Cache, hashed
from catalog.sources.dbt.manifest import Resource
from catalog.sources.dbt.project import BUILT, Project
from catalog.sources.dbt.snapshots import with_history
from catalog.sources.dbt.sql import dialect_of, fingerprint_code, fingerprint_template, sql_of
from catalog.sources.dbt.target import Target
from catalog.sql.claims import coverage_of, derives, logic_of
from catalog.sql.relation import EVERY_COLUMN, Input, Relation, Untraceable, digest
from catalog.sql.trace import QueryLineage, trace_query


class _Outline(Struct, array_like=True):
    """What the downward pass learns of one table."""

    names: list[str]
    complete: bool
    leftovers: list[str]  # in the database, and not in the SQL
    tables: list[str]  # as its SQL names them


@dataclass
class Traced:
    """What is known of one table's columns. Its SQL is traced only if `query` is asked for."""

    key: str  # a hash of all that its outline and its query follow from
    trace: Callable[[], QueryLineage]
    outline: _Outline
    reads: dict[str, str]  # a name in the SQL → its `unique_id`
    names: dict[str, str] = field(default_factory=dict)  # by `ids.part`, in order

    @property
    def query(self) -> QueryLineage:
        return self.trace()

    @property
    def complete(self) -> bool:
        return self.outline.complete

    @cached_property
    def leftovers(self) -> dict[str, str]:
        return {ids.part(each): each for each in self.outline.leftovers}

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
    def __init__(self, project: Project, target: Target, earlier: Cache) -> None:
        self._cache = earlier
        self._project = project
        self._target = target
        self._dialect = dialect_of(project.adapter)
        self._by_relation = {ids.fold(_name(each)): k for k, each in project.tables.items()}
        self.traced: dict[str, Traced] = {}
        order = self._parents_first()
        for unique_id in order:
            self.traced[unique_id] = self._trace(project.tables[unique_id])
        for unique_id in reversed(order):
            self._propagate_to_parents(unique_id)

    def fingerprint(self, table: Resource) -> str:
        """Of all that the other methods say of a table, without tracing it."""
        traced = self.traced[table.unique_id]
        read = [
            (name, self._project.end(each), self.traced[each].names, self.traced[each].complete)
            for name, each in traced.reads.items()
        ]
        return hashed(traced.key, traced.names, read, self._project.server)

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
        for sql in table.config.other_sql if table.config else ():
            settings.append(fingerprint_template(sql, self._dialect))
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
        tables, target = self._project.tables, self._target
        parents = [tables[each] for each in self._project.parents(table) if each in tables]
        # A parent is not traced yet only in a cycle.
        known = [
            self.traced[it.unique_id].outline if it.unique_id in self.traced else None
            for it in parents
        ]
        as_read = [
            (it.unique_id, it.name, it.relation, outline and (outline.names, outline.complete))
            for it, outline in zip(parents, known, strict=True)
        ]
        stored = target.stored_columns(table)
        key = hashed(
            self._dialect, table, stored, bool(stored) and target.catalog_is_current, as_read
        )
        trace = cache(partial(self._query, table, parents, known))
        outline = self._cache.get(_Outline, key, lambda: self._outline(table, trace()))
        nearest = {ids.fold(_name(each)): each.unique_id for each in (table, *parents)}
        reads = {
            name: unique_id
            for name in outline.tables
            if (unique_id := nearest.get(ids.fold(name)) or self._by_relation.get(ids.fold(name)))
        }
        traced = Traced(key, trace, outline, reads)
        for name in outline.names:
            traced.add(name)
        return traced

    def _outline(self, table: Resource, query: QueryLineage) -> _Outline:
        is_traced = table.kind in BUILT and not query.opaque
        names, leftovers = [each.name for each in query.relation.columns], []
        stored, current = self._target.stored_columns(table), self._target.catalog_is_current
        for name in (each.name for each in stored.values()):
            # BigQuery lists each field of a struct too, after the struct.
            struct = ids.part(name.partition(".")[0])
            is_field = "." in name and struct in stored
            if not is_field and (not is_traced or query.relation.find(name)):
                names.append(name)
            elif current or (is_field and struct in map(ids.part, names)):
                leftovers.append(name)
        complete = (is_traced and not query.relation.rest) or (bool(stored) and current)
        if not complete:
            names += [each.name for each in (table.columns or {}).values()]
        distinct = {ids.part(name): name for name in reversed(names)}
        in_order = [distinct[each] for each in dict.fromkeys(map(ids.part, names))]
        return _Outline(in_order, complete, leftovers, list(query.tables))

    def _query(
        self, model: Resource, parents: list[Resource], outlines: list[_Outline | None]
    ) -> QueryLineage:
        if model.kind not in BUILT:
            return QueryLineage(Relation())
        try:
            sql = sql_of(model, parents, self._dialect)
        except Untraceable as reason:
            whole = fingerprint_code(model, self._dialect)
            return QueryLineage(Relation(), (), str(reason), (), whole)
        known = {
            name: Relation.of_table(name, it.names if it else (), complete=bool(it and it.complete))
            for name, it in zip(map(_name, parents), outlines, strict=True)
        }
        query = trace_query(sql, self._dialect, known)
        if not query.opaque and any(rest.table is None for rest in query.relation.rest):
            reason_text = "it makes columns whose names only the database can tell"
            query = dataclasses.replace(query, opaque=reason_text)
        if model.kind == "snapshot":
            query = dataclasses.replace(
                query, relation=with_history(query.relation, model, self._dialect)
            )
        return query

    def _propagate_to_parents(self, unique_id: str) -> None:
        traced = self.traced[unique_id]
        parents = {
            name: self.traced[each] for name, each in traced.reads.items() if each != unique_id
        }
        if all(each.complete for each in parents.values()):
            return

        def named() -> list[tuple[str, str]]:
            sure = (used for used, _ in traced.inputs() if not (used.candidate or used.doubt))
            return list({(it.table, it.column): 0 for it in sure if it.column != EVERY_COLUMN})

        for table, column in self._cache.get(
            list[tuple[str, str]], (traced.key, traced.names), named
        ):
            if table in parents and not parents[table].complete:
                parents[table].add(column)


def _name(table: Resource) -> str:
    return ".".join(table.relation)
