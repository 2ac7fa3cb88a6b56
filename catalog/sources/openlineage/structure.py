"""What a job says of its tables: what feeds what, their columns, and who owns them.

Nothing here names a run, so a job that does what it did before leaves these units as they were.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import ColumnRef, EdgeClaim, Evidence, NodeClaim, Rename, Unit
from catalog.model.coverage import ByName, ListedColumns, UnknownColumns
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.kinds import EdgeKind
from catalog.model.props import Props
from catalog.sources.openlineage.events import ColumnUse, Dataset, Named, Owner, Ownership, Tag
from catalog.sources.openlineage.flows import Flow, unordered_tables
from catalog.sources.openlineage.job_state import NO_OUTPUT, JobState, Renaming
from catalog.sources.openlineage.statements import Statement
from catalog.sources.openlineage.tables import Rules, table_claim
from catalog.sources.openlineage.tags import tag_props
from catalog.sources.principals import principal_claim
from catalog.sql.relation import EVERY_COLUMN, Reveals

_FIELD_OF_STRUCT = re.compile(r"(\w+)\.")
_UNFINISHED = "the run that named these tables has not succeeded"
_OF_JOB = Evidence("job.facets.ownership")


def job_unit(job_id: str, state: JobState, reads: list[str], dropped: Iterable[str]) -> Unit:
    """The job itself. `dropped` tells of the parts of its events that could not be read."""
    draft, facets = _Draft(()), state.facets
    node = job_id if state.job else None
    draft.unit.findings += (
        Finding(FindingCode.UNREADABLE_FACET, Severity.WARNING, each, node)
        for each in sorted(set(dropped))
    )
    if state.job:
        props = tag_props((facets.tags and facets.tags.tags) or ()) | _given(
            type=facets.job_type and (facets.job_type.integration or "").lower(),
            description=facets.documentation and facets.documentation.description,
            url=facets.source_code_location and facets.source_code_location.url,
            details=_given(namespace=state.job.namespace, reads=reads),
        )
        props.pop("pii", None)
        draft.unit.nodes.append(NodeClaim(job_id, state.job.name, props))
        draft.owners(job_id, owners_of(state), _OF_JOB)
        if is_consumer(state):
            consumer = _consumer(state.job)
            draft.unit.nodes.append(consumer)
            draft.owners(consumer.id, owners_of(state), _OF_JOB)
    return draft.unit


def table_unit(job_id: str, state: JobState, table: Dataset, whole: bool, rules: Rules) -> Unit:
    """A table that the job writes. Unless `whole`, its schema may lack columns."""
    draft = _Draft(rules)
    written = draft.table(table, first_hand=True, whole=whole)
    if state.job:
        draft.edge(job_id, EdgeKind.WROTE, written, Evidence("outputs"))
        if not table.said.ownership:
            draft.owners(written, owners_of(state), replace(_OF_JOB, inferred=True))
    return draft.unit


def statement_unit(
    job: Named | None,
    statement: Statement,
    flows: Mapping[str, Flow],
    settled: Mapping[str, bool],
    rules: Rules,
) -> Unit:
    """The edges into those outputs of a statement that are in `settled`."""
    draft = _Draft(rules)
    for key in sorted(settled.keys() & flows.keys()):
        draft.flow(statement, statement.outputs[key], flows[key], settled[key])
    if job and NO_OUTPUT in settled:
        for table in statement.inputs.values():
            read = draft.table(table, first_hand=False)
            draft.edge(read, EdgeKind.SERVES, _consumer(job).id, Evidence("inputs"))
    if job and (keys := unordered_tables(flows)):
        unordered = [statement.outputs[key] for key in keys]
        tables = tuple(draft.table(each, first_hand=False) for each in unordered)
        message = (
            f"{job.name} both reads and writes {', '.join(each.name for each in unordered)}, and "
            "sends no `sql` or `lineage` facet that tells which of them feeds which"
        )
        job_id = ids.job(job.namespace, job.name)
        draft.unit.findings.append(
            Finding(FindingCode.UNORDERED_TABLES, Severity.INFO, message, job_id, candidates=tables)
        )
    return draft.unit


def rename_unit(renaming: Renaming, rules: Rules) -> Unit:
    """The edge counts only if the old name is used again: the rows did come from there."""
    old, new = (table_claim(each, rules) for each in (renaming.old, renaming.new))
    if old.id == new.id:
        return Unit()
    evidence = Evidence("facets.lifecycleStateChange")
    edge = EdgeClaim(old.id, EdgeKind.FEEDS, new.id, replace(evidence, coverage=ByName()))
    alias = ids.dataset(None, old.name)
    rename = Rename(old.id, new.id, replace(evidence, at=renaming.at), (alias,))
    return Unit([replace(new, name=None)], [edge], renames=[rename])


def owners_of(state: JobState) -> list[Owner]:
    """Airflow calls the owner `airflow` when nobody is set."""
    return [each for each in _owners(state.facets.ownership) if each.name.strip() != "airflow"]


def is_consumer(state: JobState) -> bool:
    """A Job is no step of a walk, so one that only reads stands as a Consumer. A test does not."""
    job_type, only = state.facets.job_type, state.unnamed
    is_test = job_type is not None and job_type.job_type == "TEST"
    reads = only is not None and only.best.has_inputs and only.best.settled
    return reads and not state.leading and not is_test


class _Draft:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._ids: dict[str, str] = {}  # by table key
        self._columns: set[str] = set()
        self.unit = Unit()

    def table(self, table: Dataset, *, first_hand: bool, whole: bool = True) -> str:
        """What a reader says of a table ranks last: it yields to the writer, with no conflict."""
        if table.key in self._ids:
            return self._ids[table.key]
        claim, facets = table_claim(table, self._rules), table.said
        self._ids[table.key] = claim.id
        tags: defaultdict[str | None, list[Tag]] = defaultdict(list)
        for tag in (facets.tags and facets.tags.tags) or ():
            tags[(tag.field or "").strip() or None].append(tag)
        props = tag_props(tags.pop(None, ())) | _given(
            addresses=[f"{e.namespace.rstrip('/')}/{e.name.lstrip('/')}" for e in table.addresses],
            description=facets.documentation and facets.documentation.description,
        )
        described = replace(claim, props=props, placeholder=not first_hand)
        self.unit.nodes += [described] if first_hand else [replace(claim, name=None), described]
        self.owners(claim.id, _owners(facets.ownership), Evidence("facets.ownership"))
        for position, field in enumerate(table.columns):
            if (column := ids.column(claim.id, field.name)) not in self._columns:
                self._columns.add(column)
                said = _given(type=field.type, description=field.description)
                if whole:
                    said["position"] = position
                self._column(claim.id, field.name, said, "facets.schema", first_hand, whole)
        for name, of_column in tags.items():
            assert name is not None
            column_name = self._in_schema(claim.id, name) or name
            self._column(claim.id, column_name, tag_props(of_column), "facets.tags", False, False)
        return claim.id

    def _column(
        self, table: str, name: str, props: Props, field: str, first_hand: bool, declares: bool
    ) -> None:
        """Only a whole schema declares columns, since any other name is then a mistake."""
        claim = NodeClaim(ids.column(table, name), name, {"dataset": table})
        described = replace(claim, props=claim.props | props)
        self.unit.nodes.append(replace(described, placeholder=not (first_hand and declares)))
        if declares and not first_hand:
            self.unit.nodes.append(replace(claim, name=None))
        self.edge(table, EdgeKind.HAS_COLUMN, claim.id, Evidence(field))

    def flow(self, statement: Statement, output: Dataset, flow: Flow, settled: bool) -> None:
        claim, whole = table_claim(output, self._rules), statement.has_whole_schemas
        self.unit.nodes.append(replace(claim, name=None))
        end, names = claim.id, {ids.part(each.name) for each in output.columns}
        evidence = Evidence("inputs", inferred=not settled, note=None if settled else _UNFINISHED)
        starts = {
            key: end if key == output.key else self.table(table, first_hand=False, whole=whole)
            for key, table in sorted(flow.sources.items())
        }
        traced = {each for name in flow.columns for each in (name, name.partition(".")[0])}
        # With no schema, the table may have more columns than are traced.
        only = None if flow.complete or (names and whole) else tuple(sorted(traced))
        listed, unknown = ListedColumns(only, observed=True), UnknownColumns(observed=True)
        said = {
            key: replace(evidence, inferred=True, note=why) for key, why in flow.assumed.items()
        }
        for key, start in starts.items():
            if start != end:  # An incremental job reads its own table, which is no cycle.
                coverage = listed if key in flow.traced else unknown
                self.edge(
                    start, EdgeKind.FEEDS, end, replace(said.get(key, evidence), coverage=coverage)
                )

        columns = dict(sorted(flow.columns.items()))
        known = set(map(ids.part, traced))
        for name in (each.name for each in output.columns if not flow.complete):
            if ids.part(name) not in known:
                doubt = f"the job reports no column lineage for '{name}'"
                others = sorted(flow.traced - {output.key})
                columns[name] = [ColumnUse(key, EVERY_COLUMN, doubt=doubt) for key in others]
        ends: list[tuple[str | ColumnRef, list[ColumnUse]]] = [(end, flow.conditions)]
        ends += ((ref, uses) for name, uses in columns.items() for ref in _refs(end, name, names))
        for ref, uses in ends:
            for use in (each for each in uses if each.table in starts):
                how = _derived(replace(said.get(use.table, evidence), field=flow.facet), use)
                for origin in self._origins(starts[use.table], use):
                    if _id_of(origin) != _id_of(ref):
                        self.edge(origin, EdgeKind.DERIVES, ref, how)
        for name in sorted(flow.unlisted):
            self.unit.findings.append(_unlisted(name, output, end))

    def _origins(self, table: str, use: ColumnUse) -> Sequence[str | ColumnRef]:
        if use.column == EVERY_COLUMN:
            return [table]
        if name := self._in_schema(table, use.column):
            return [ids.column(table, name)]
        return [
            replace(ref, optional=ref.optional or use.candidate)
            for ref in _refs(table, use.column, set())
        ]

    def _in_schema(self, table: str, name: str) -> str | None:
        spellings = (name, name.partition(".")[0])
        return next((each for each in spellings if ids.column(table, each) in self._columns), None)

    def owners(self, node: str, owners: Iterable[Owner], evidence: Evidence) -> None:
        for owner in owners:
            if principal := principal_claim(owner.name):
                self.unit.nodes.append(principal)
                # A slot of its own, so that it hides no owner that a contract inherits.
                said = replace(evidence, role=(owner.type or "owner").lower(), slot="openlineage")
                self.edge(node, EdgeKind.OWNED_BY, principal.id, said)

    def edge(
        self, start: str | ColumnRef, kind: EdgeKind, end: str | ColumnRef, evidence: Evidence
    ) -> None:
        self.unit.edges.append(EdgeClaim(start, kind, end, evidence))


def _refs(table: str, name: str, schema: set[str]) -> list[ColumnRef]:
    """A field of a struct stands for its column. Only a schema tells it from a dotted name."""
    for spelling in (name, name.partition(".")[0]):
        if ids.part(spelling) in schema:
            return [ColumnRef(table, spelling)]
    if struct := _FIELD_OF_STRUCT.match(name):
        return [ColumnRef(table, struct[1]), ColumnRef(table, name, optional=True)]
    return [ColumnRef(table, name)]


def _id_of(end: str | ColumnRef) -> str:
    return end if isinstance(end, str) else ids.column(str(end.table), end.column)


def _derived(evidence: Evidence, use: ColumnUse) -> Evidence:
    details = {"doubt": doubt} if (doubt := use.doubt or evidence.note) else {}
    if use.derivation.gives_value and use.reveals is not Reveals.VALUE:
        details["reveals"] = use.reveals.value
    return replace(
        evidence,
        inferred=bool(doubt),
        derivation=None if use.doubt and use.column == EVERY_COLUMN else use.derivation.value,
        expression=use.expression,
        details=details,
    )


def _unlisted(name: str, output: Dataset, node: str) -> Finding:
    what = f"names '{name}', which is not an input and is taken for a CTE" if name else None
    message = (
        f"The column lineage of {output.name} {what or 'leaves a table blank'}. "
        "Those columns possibly come from any input"
    )
    return Finding(FindingCode.UNLISTED_TABLE, Severity.INFO, message, node)


def _consumer(job: Named) -> NodeClaim:
    props = Props(type="job", platform=job.namespace)
    return NodeClaim(ids.consumer(job.namespace, "job", job.name), job.name, props)


def _owners(ownership: Ownership | None) -> list[Owner]:
    return (ownership and ownership.owners) or []


def _given(**values: Any) -> Props:
    return cast(Props, {key: value for key, value in values.items() if value})
