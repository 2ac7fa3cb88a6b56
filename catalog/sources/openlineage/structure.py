"""What a job says of its tables: what feeds what, their columns, and who owns them.

Nothing here names a run, so a job that does what it did before leaves this unit as it was.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any, cast

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, NodeClaim, Unit
from catalog.model.coverage import ListedColumns, UnknownColumns
from catalog.model.kinds import EdgeKind
from catalog.model.props import Props
from catalog.sources.namespaces import NamespaceRule
from catalog.sources.openlineage.events import (
    DatasetFacets,
    FieldLineage,
    InputField,
    Ownership,
    Transformation,
)
from catalog.sources.openlineage.fold import JobState, RunState, Table, Tables, table_key
from catalog.sources.openlineage.tables import table_claim
from catalog.sources.principals import principal_claim
from catalog.sql.relation import Derivation, Reveals

_DIRECT = {"IDENTITY": Derivation.COPIED, "AGGREGATION": Derivation.AGGREGATED}
_INDIRECT = {"JOIN": Derivation.JOINS, "GROUP_BY": Derivation.GROUPS, "WINDOW": Derivation.GROUPS}
_FIELD_OF_STRUCT = re.compile(r"(\w+)\.")
_UNFINISHED = "no run that named these tables has completed"


def structure_unit(job_id: str, state: JobState, rules: Sequence[NamespaceRule]) -> Unit:
    draft = _Draft(rules)
    for table in state.described.values():
        draft.table(table, first_hand=True)
    if state.shape:
        draft.job(job_id, state, state.shape)
    return Unit(draft.nodes, draft.edges)


def written_by(state: JobState) -> Tables:
    """The tables of its edges, and any that a later run wrote from no named input."""
    runs = (run for run in (state.success, state.shape) if run)
    return dict(sorted({key: each for run in runs for key, each in run.outputs.items()}.items()))


class _Draft:
    def __init__(self, rules: Sequence[NamespaceRule]) -> None:
        self._rules = rules
        self._ids: dict[str, str] = {}  # by `table_key`
        self._columns: set[str] = set()
        self.nodes: list[NodeClaim] = []
        self.edges: list[EdgeClaim] = []

    def job(self, job_id: str, state: JobState, run: RunState) -> None:
        assert state.job is not None
        owners = state.latest.facets.ownership
        for table in written_by(state).values():
            written = self.table(table, first_hand=True)
            self._edge(job_id, EdgeKind.WROTE, written, Evidence("outputs"))
            if not table.latest.facets.ownership:
                self._owners(written, owners, Evidence("job.facets.ownership", inferred=True))
        inputs = [self.table(run.inputs[key], first_hand=False) for key in sorted(run.inputs)]
        self.nodes.append(NodeClaim(job_id, state.job.name, _job_props(state, inputs)))
        self._owners(job_id, owners, Evidence("job.facets.ownership"))
        for key in sorted(run.outputs):
            self._flows(inputs, run.outputs[key], run)
        if inputs and run.settled and not written_by(state):
            self._reader(state.job.namespace, state.job.name, inputs, owners)

    def _reader(
        self, namespace: str, name: str, inputs: list[str], owners: Ownership | None
    ) -> None:
        """A Job is no step of a walk, so one that writes no table also stands as a Consumer."""
        consumer = ids.consumer(namespace, "job", name)
        self.nodes.append(NodeClaim(consumer, name, {"type": "job", "platform": namespace}))
        self._owners(consumer, owners, Evidence("job.facets.ownership"))
        for table in inputs:
            self._edge(table, EdgeKind.SERVES, consumer, Evidence("inputs"))

    def table(self, table: Table, *, first_hand: bool) -> str:
        key, facets = table_key(table), table.latest.facets
        if key in self._ids:
            return self._ids[key]
        claim = table_claim(table, self._rules)
        self._ids[key] = claim.id
        self._node(claim, _table_props(table, facets), first_hand)
        self._owners(claim.id, facets.ownership, Evidence("facets.ownership"))
        for position, field in enumerate((facets.schema and facets.schema.fields) or ()):
            column = NodeClaim(ids.column(claim.id, field.name), field.name, {"dataset": claim.id})
            if column.id not in self._columns:
                self._columns.add(column.id)
                said = _given(type=field.type, description=field.description)
                self._node(column, said | {"position": position}, first_hand)
                self._edge(claim.id, EdgeKind.HAS_COLUMN, column.id, Evidence("facets.schema"))
        return claim.id

    def _node(self, claim: NodeClaim, props: Props, first_hand: bool) -> None:
        """What a reader says of a table ranks last: it yields to the writer, with no conflict."""
        described = replace(claim, props=claim.props | props, placeholder=not first_hand)
        self.nodes += [described] if first_hand else [replace(claim, name=None), described]

    def _flows(self, inputs: list[str], output: Table, run: RunState) -> None:
        end = self._ids[table_key(output)]
        note = None if run.settled else _UNFINISHED
        evidence = Evidence("inputs", inferred=not run.settled, note=note)
        traced = dict.fromkeys(self._column_lineage(output, end, evidence))
        schema = output.latest.facets.schema
        # With no schema, the table may have more columns than its column lineage names.
        only = None if schema and schema.fields else tuple(sorted(_traced(output.latest.facets)))
        listed, unknown = ListedColumns(only, observed=True), UnknownColumns(observed=True)
        for start in dict.fromkeys([*inputs, *traced]):
            if start != end:  # An incremental job reads its own table, which is no cycle.
                covered = replace(evidence, coverage=listed if start in traced else unknown)
                self._edge(start, EdgeKind.FEEDS, end, covered)
        for name in _untraced(output.latest.facets):
            doubt = {"doubt": f"the job reports no column lineage for '{name}'"}
            unsure = Evidence("facets.columnLineage", inferred=True, details=doubt)
            for start in (each for each in traced if each != end):
                self._edge(start, EdgeKind.DERIVES, ids.column(end, name), unsure)

    def _column_lineage(self, output: Table, table: str, evidence: Evidence) -> Iterator[str]:
        """Adds the edges into a table's columns, and yields the tables that they come from."""
        lineage = output.latest.facets.column_lineage
        if lineage is None:
            return
        evidence = replace(evidence, field="facets.columnLineage")
        fields = sorted((lineage.fields or {}).items())
        ends = [(end, field) for name, field in fields for end in self._named(table, name)]
        on_all_rows = FieldLineage(input_fields=lineage.dataset, transformation_type="INDIRECT")
        for end, field in (*ends, (table, on_all_rows)):
            for used in field.input_fields or ():
                origin = self.table(Table(used.namespace, used.name), first_hand=False)
                starts = (each for each in self._named(origin, used.field) if each != end)
                for start, how in product(starts, _transformations(used, field)):
                    self._edge(start, EdgeKind.DERIVES, end, _derived(evidence, how))
                yield origin

    def _named(self, table: str, name: str) -> list[str | ColumnRef]:
        """A field of a struct stands for its column. Only a schema tells it from a dotted name."""
        spellings = (ids.column(table, each) for each in (name, name.partition(".")[0]))
        if known := next(filter(self._columns.__contains__, spellings), None):
            return [known]
        if struct := _FIELD_OF_STRUCT.match(name):
            return [ColumnRef(table, struct[1]), ColumnRef(table, name, optional=True)]
        return [ColumnRef(table, name)]

    def _owners(self, node: str, ownership: Ownership | None, evidence: Evidence) -> None:
        for owner in (ownership and ownership.owners) or ():
            if principal := principal_claim(owner.name):
                self.nodes.append(principal)
                # A slot of its own, so that it hides no owner that a contract inherits.
                said = replace(evidence, role=(owner.type or "owner").lower(), slot="openlineage")
                self._edge(node, EdgeKind.OWNED_BY, principal.id, said)

    def _edge(
        self, start: str | ColumnRef, kind: EdgeKind, end: str | ColumnRef, evidence: Evidence
    ) -> None:
        self.edges.append(EdgeClaim(start, kind, end, evidence))


def _job_props(state: JobState, inputs: list[str]) -> Props:
    assert state.job is not None
    facets = state.latest.facets
    return _given(
        type=facets.job_type and (facets.job_type.integration or "").lower(),
        description=facets.documentation and facets.documentation.description,
        url=facets.source_code_location and facets.source_code_location.url,
        details=_given(namespace=state.job.namespace, reads=inputs),
    )


def _table_props(table: Table, facets: DatasetFacets) -> Props:
    change = facets.lifecycle_state_change and facets.lifecycle_state_change.lifecycle_state_change
    return _given(
        addresses=[f"{table.namespace.rstrip('/')}/{table.name.lstrip('/')}"],
        description=facets.documentation and facets.documentation.description,
        status="dropped" if change == "DROP" else None,
    )


def _traced(facets: DatasetFacets) -> set[str]:
    traced = (facets.column_lineage and facets.column_lineage.fields) or {}
    return {each for name in traced for each in (name, name.partition(".")[0])}


def _untraced(facets: DatasetFacets) -> Iterable[str]:
    """The columns of the schema on which the column lineage is silent."""
    known = set(map(ids.part, _traced(facets)))
    fields = (facets.schema and facets.schema.fields) or ()
    return (each.name for each in fields if ids.part(each.name) not in known)


def _transformations(used: InputField, field: FieldLineage) -> list[Transformation]:
    kind, description = field.transformation_type, field.transformation_description
    older = Transformation(kind, kind, description, masking=kind == "MASKED")
    return used.transformations or [older]


def _derived(evidence: Evidence, how: Transformation) -> Evidence:
    if how.type == "INDIRECT":
        derivation = _INDIRECT.get(how.subtype or "", Derivation.FILTERS)
    else:
        derivation = _DIRECT.get(how.subtype or "", Derivation.COMPUTED)
    details = {"reveals": Reveals.HASH.value} if how.masking and derivation.gives_value else {}
    expression = how.description or None
    return replace(evidence, derivation=derivation.value, expression=expression, details=details)


def _given(**values: Any) -> Props:
    return cast(Props, {key: value for key, value in values.items() if value})
