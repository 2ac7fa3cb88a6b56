"""Which inputs of a statement feed each of its outputs, and which of their columns.

The `lineage` facet is believed first. Then `columnLineage` gives the columns, or else the SQL, and
the SQL gives the tables of a script. With none of them, each input feeds each output.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from catalog.model import ids
from catalog.sources.openlineage.events import (
    ColumnUse,
    Dataset,
    FieldLineage,
    Query,
    Transformation,
    Upstream,
)
from catalog.sources.openlineage.statements import Statement
from catalog.sources.openlineage.tables import by_sql_name
from catalog.sql.relation import EVERY_COLUMN, Derivation, Reveals

_DIRECT = {"IDENTITY": Derivation.COPIED, "AGGREGATION": Derivation.AGGREGATED}
_INDIRECT = {"JOIN": Derivation.JOINS, "GROUP_BY": Derivation.GROUPS, "WINDOW": Derivation.GROUPS}


@dataclass
class Flow:
    """How one output is made. Tables are by their `key`, in `ColumnUse` too."""

    sources: dict[str, Dataset] = field(default_factory=dict)
    assumed: dict[str, str] = field(default_factory=dict)  # a source → why it is not certain
    explicit: bool = False  # the `lineage` facet gives the sources, even if there are none
    facet: str = "facets.columnLineage"  # where the columns are from
    columns: dict[str, list[ColumnUse]] = field(default_factory=dict)
    conditions: list[ColumnUse] = field(default_factory=list)
    traced: set[str] = field(default_factory=set)  # the sources whose columns are followed
    complete: bool = False  # no other column is written
    unlisted: set[str] = field(default_factory=set)  # names that were not taken for tables
    unordered: set[str] = field(default_factory=set)  # other outputs, which may feed it


def flows_of(statement: Statement) -> dict[str, Flow]:
    queries = _queries_by_output(statement) if statement.queries else {}
    return {key: _flow(statement, key, queries) for key in statement.outputs}


def unordered_tables(flows: Mapping[str, Flow]) -> list[str]:
    """The outputs between which there may be an edge, in a direction that nothing tells."""
    return [
        key
        for key, flow in flows.items()
        if any(key in flows[other].unordered for other in flow.unordered)
    ]


def _flow(statement: Statement, key: str, queries: Mapping[str, Flow]) -> Flow:
    facets, of_sql = statement.outputs[key].said, queries.get(key)
    reported = _Reported(statement, trusted=False)
    if lineage := facets.column_lineage:
        reported.add(lineage.fields or {}, lineage.dataset or [])
    flow = reported.flow
    if of_sql and of_sql.traced and (not flow.traced or flow.unlisted or flow.assumed):
        flow = of_sql
    if (facet := facets.lineage) and (facet.inputs is not None or facet.fields):
        explicit = _Reported(statement, trusted=True)
        explicit.add(facet.fields or {}, facet.inputs or [])
        flow = explicit.flow if facet.fields else _restricted(flow, explicit.flow)
        if explicit.names_a_job:  # whose inputs are not told
            _add_pooled_inputs(statement, key, flow)
    elif of_sql and len(statement.outputs) > 1:
        flow.sources |= of_sql.sources
        if len(queries) == len(statement.outputs):  # An input that no SQL names is read somewhere.
            named = set(statement.outputs).union(*(each.sources for each in queries.values()))
            flow.sources |= {k: each for k, each in statement.inputs.items() if k not in named}
    else:
        _add_pooled_inputs(statement, key, flow)
    return flow


def _add_pooled_inputs(statement: Statement, key: str, flow: Flow) -> None:
    """Each input feeds it, but two tables that are both read and written do not feed each other."""
    steps = statement.inputs.keys() & statement.outputs.keys()
    for source, table in statement.inputs.items():
        if source in flow.sources or source == key:
            continue
        if source in steps and key in steps:
            flow.unordered.add(source)
            continue
        flow.sources[source] = table
        if source in steps or len(steps) > 1:
            flow.assumed[source] = "the run writes several tables, and does not say in what order"


def _restricted(flow: Flow, explicit: Flow) -> Flow:
    """The columns of one flow, as far as they come from the sources of another."""

    def kept(uses: list[ColumnUse]) -> list[ColumnUse]:
        return [each for each in uses if each.table in explicit.sources]

    explicit.columns = {name: kept(uses) for name, uses in flow.columns.items()}
    explicit.conditions += kept(flow.conditions)
    explicit.traced = flow.traced & explicit.sources.keys()
    explicit.facet, explicit.complete = flow.facet, flow.complete
    return explicit


class _Reported:
    """Reads the `lineage` facet, which is `trusted` to name real tables, or `columnLineage`."""

    def __init__(self, statement: Statement, *, trusted: bool) -> None:
        self._statement = statement
        self._listed = statement.outputs | statement.inputs
        self._trusted = trusted
        self._tables: dict[tuple[str | None, ...], Dataset | None] = {}
        self._by_name: dict[str, Dataset] | None = None
        self.flow = Flow(explicit=True, facet="facets.lineage") if trusted else Flow()
        self.names_a_job = False

    def add(self, fields: Mapping[str, FieldLineage], on_all_rows: list[Upstream]) -> None:
        flow = self.flow
        for name, field_ in sorted(fields.items()):
            kind = field_.transformation_type
            older = Transformation(kind, kind, field_.transformation_description, kind == "MASKED")
            inputs = field_.inputs or field_.input_fields or ()
            flow.columns[name] = [use for each in inputs for use in self._uses(each, older)]
            flow.traced.update(use.table for use in flow.columns[name])
        for each in on_all_rows:
            uses = list(self._uses(each, Transformation("INDIRECT"), on_all_rows=True))
            if each.field:
                flow.conditions += uses
                flow.traced.update(use.table for use in uses if flow.columns)

    def _uses(
        self, used: Upstream, otherwise: Transformation, *, on_all_rows: bool = False
    ) -> Iterator[ColumnUse]:
        self.names_a_job |= used.type == "JOB"
        if (named := (used.type, used.namespace, used.name)) not in self._tables:
            self._tables[named] = self._table(used)
        table = self._tables[named]
        doubt = None if table else f"the job does not say which input has '{used.field}'"
        sources = [table] if table else self._statement.inputs.values()
        listed = (ids.fold(column.name) for each in sources for column in each.columns)
        is_listed = not table and ids.fold(used.field or "") in listed
        for source in sources:
            if table:
                self.flow.sources[source.key] = source
            elif not is_listed:
                yield ColumnUse(source.key, EVERY_COLUMN, doubt=doubt)
            for how in used.transformations or [otherwise]:
                derivation, reveals = _meaning(how, on_all_rows)
                column, expression = used.field or EVERY_COLUMN, how.description or None
                yield ColumnUse(
                    source.key, column, derivation, reveals, not table, expression, doubt
                )

    def _table(self, used: Upstream) -> Dataset | None:
        """The SQL parser of Airflow and dbt-ol gives a CTE's name, or none, as a table's."""
        table, statement = used.table, self._statement
        if table is None:
            self.flow.unlisted.update([""] if used.type != "JOB" else [])
            return None
        if table.key in self._listed or self._trusted:
            return self._listed.get(table.key, table)
        if self._by_name is None:
            self._by_name = by_sql_name(self._listed.values())
        same = self._by_name.get(".".join(ids.split_name(ids.fold(table.name))))
        if same and any(each.namespace == table.namespace for each in same.addresses):
            return same
        servers = {each.namespace for each in statement.inputs.values()}
        if table.namespace in servers and statement.integration != "spark":
            self.flow.unlisted.add(table.name)
            return None
        self.flow.assumed[table.key] = "only the column lineage names it, and it may be a CTE"
        return table


def _meaning(how: Transformation, on_all_rows: bool) -> tuple[Derivation, Reveals]:
    if how.subtype == "CONDITIONAL" and not on_all_rows:  # as in `CASE WHEN age < 18`
        return Derivation.COMPUTED, Reveals.HASH if how.masking else Reveals.TEST
    if how.type == "INDIRECT":
        return _INDIRECT.get(how.subtype or "", Derivation.FILTERS), Reveals.VALUE
    derivation = _DIRECT.get(how.subtype or "", Derivation.COMPUTED)
    return derivation, Reveals.HASH if how.masking else Reveals.VALUE


def _queries_by_output(statement: Statement) -> dict[str, Flow]:
    """What the SQL says of each output for which all that it reads is a known table."""
    outputs = by_sql_name(statement.outputs.values())
    inputs = by_sql_name([*statement.inputs.values(), *statement.outputs.values()])
    # dbt sends a model's SELECT. In Spark a SELECT is only where a DataFrame starts.
    is_model = len(statement.queries) == len(statement.outputs) == 1
    flows: dict[str, Flow] = {}
    opaque, unresolved = set(), set()
    for query in statement.queries:
        target = _find(query.target, outputs) if query.target else None
        if is_model and query.tables and not query.target and statement.integration != "spark":
            (target,) = statement.outputs.values()
        if target is None:
            if query.target or query.opaque:  # It may write any output, from anything.
                return {}
            continue
        flow = flows.setdefault(target.key, Flow(facet="job.facets.sql", complete=True))
        tables = {name: _find(name, inputs) or _beside(name, target) for name in query.tables}
        _add_query(flow, query, {ids.fold(name): each for name, each in tables.items() if each})
        flow.complete &= bool(query.target) or statement.integration == "dbt"
        if query.opaque:
            opaque.add(target.key)
        if not all(tables.values()):
            unresolved.add(target.key)
    flows |= {key: Flow(flows[key].sources) for key in opaque}
    return {key: flow for key, flow in flows.items() if key not in unresolved}


def _add_query(flow: Flow, query: Query, tables: Mapping[str, Dataset]) -> None:
    def found(uses: list[ColumnUse]) -> Iterator[ColumnUse]:
        for use in uses:
            if table := tables.get(ids.fold(use.table)):
                yield replace(use, table=table.key)

    flow.sources |= {each.key: each for each in tables.values()}
    flow.traced.update(flow.sources)
    flow.conditions += found(query.conditions)
    flow.complete &= query.complete
    for name, uses in query.columns.items():
        flow.columns.setdefault(name, []).extend(found(uses))


def _find(name: str, tables: Mapping[str, Dataset]) -> Dataset | None:
    """SQL may also name more than the event does, such as the catalog of `db.orders`."""
    parts = ids.fold(name).split(".")
    shorter = tables.get(".".join(parts[1:])) if len(parts) > 2 else None
    is_whole_name = shorter and all(len(ids.split_name(e.name)) < 3 for e in shorter.addresses)
    return tables.get(".".join(parts)) or (shorter if is_whole_name else None)


def _beside(name: str, target: Dataset) -> Dataset | None:
    """A table that the event omits, as dbt-ol does a seed, if the SQL names it in full."""
    is_full = name.count(".") == target.name.count(".") > 0 and "/" not in target.name
    return Dataset(namespace=target.namespace, name=name) if is_full else None
