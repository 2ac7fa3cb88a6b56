"""How much of the catalog has certain lineage and an owner, and what would close the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import Annotated, NamedTuple

from msgspec import Struct

from catalog.graph.column_edges import ColumnEdge, Part, Place, entering
from catalog.graph.column_flow import ColumnFlow
from catalog.graph.subgraph import Subgraph, is_dataset
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, EdgeKind, NodeKind, Precedence
from catalog.model.wording import first_few
from catalog.questions import listings
from catalog.questions.gaps import Gap, GapCode, gap_about, source_gaps
from catalog.questions.responsibility import Owner, owners_with_contacts
from catalog.sql.relation import Reveals

_HIDES_INPUTS = (FindingCode.UNREADABLE_SQL, FindingCode.UNDECLARED_READS)
_NAMED_IN_AN_ACTION = 3


class ShortfallReason(StrEnum):
    NO_INPUT = "NO_INPUT"  # it is an origin, or what writes it has not been synced
    UNDECLARED = "UNDECLARED"
    UNREADABLE_LOGIC = "UNREADABLE_LOGIC"
    INPUT_COLUMNS_UNKNOWN = "INPUT_COLUMNS_UNKNOWN"
    NO_COLUMN_LINEAGE = "NO_COLUMN_LINEAGE"
    ONLY_POSSIBLE = "ONLY_POSSIBLE"
    MISSING = "MISSING"  # a field that does not exist, or that reads what does not
    NO_OWNER = "NO_OWNER"
    NO_CONTACT = "NO_CONTACT"  # as when its only owner is a database's role


class Shortfall(Struct, frozen=True):
    """A table or a column without certain lineage, or a table with no owner to reach."""

    node: Annotated[str, "Its id."]
    reason: Annotated[ShortfallReason, "Which kind of shortfall."]
    message: Annotated[str, "The reason in words."]


class Share(Struct, frozen=True):
    """`certain`, `uncertain` and `withoutInput` add up to `total`."""

    total: Annotated[int, "How many there are."]
    certain: Annotated[int, "All their known inputs are certain, or their logic needs none."]
    uncertain: Annotated[int, "They may have other inputs than those known."]
    without_input: Annotated[int, "Nothing is known to write their table."]
    owned: Annotated[int, "They have an owner. A column has its table's."]
    with_contact: Annotated[int, "They have an owner who can be reached."]
    certain_share: Annotated[float | None, "`certain` out of `total`, from 0 to 1."]
    derived_share: Annotated[float | None, "The same, leaving out those without input."]
    owned_share: Annotated[float | None, "`owned` out of `total`."]


class CoverageAction(Struct, frozen=True):
    """One thing to do."""

    message: Annotated[str, "What to do."]
    closes: Annotated[int, "How many shortfalls it may close."]
    tables: Annotated[list[str], "The tables to do it for."]


class CoverageReport(Struct, frozen=True):
    """How complete the catalog is."""

    revision: Annotated[int, "The revision that this answer comes from."]
    tables: Annotated[Share, "The tables, with those that are only referred to."]
    columns: Annotated[Share, "Their known columns."]
    fields: Annotated[Share, "The fields of BI tools' models."]
    reasons: Annotated[dict[ShortfallReason, int], "The shortfalls, counted by reason."]
    actions: Annotated[list[CoverageAction], "What to do; that which closes most comes first."]
    shortfalls: Annotated[list[Shortfall], "Every one, by table."]
    gaps: Annotated[list[Gap], "What these figures leave out."]


class _Cause(NamedTuple):
    reason: ShortfallReason
    message: str
    table: Node  # the one that something is to be done about


_REMEDIES = {
    ShortfallReason.NO_INPUT: (
        "Unless they are origins, sync what writes {tables}: query history (--history, "
        "--query-log), scripts (--sql), dbt or OpenLineage"
    ),
    ShortfallReason.UNDECLARED: "Sync the database, or write the contract, that declares {tables}",
    ShortfallReason.UNREADABLE_LOGIC: "Make the logic of {tables} readable ({why})",
    ShortfallReason.NO_COLUMN_LINEAGE: "Sync the SQL that fills the columns of {tables}",
    ShortfallReason.ONLY_POSSIBLE: "Settle what {tables} is made from ({why})",
    ShortfallReason.MISSING: "Sync {tables}, or repair what `lineage findings` says it lacks",
    ShortfallReason.NO_OWNER: "Name an owner for {tables}",
    ShortfallReason.NO_CONTACT: "Name an owner who can be reached for {tables}",
}


def coverage_report(view: View, source: str | None = None) -> CoverageReport:
    """Of every table, or of those that one source declares or refers to."""
    judge = _CoverageCheck(view)
    tables, models = (
        [
            node
            for node in view.nodes(sorted(node_ids)).values()
            if source is None or any(claim.source == source for claim in node.claims)
        ]
        for node_ids in (view.reader.ids(NodeKind.DATASET), judge.models)
    )
    owners = owners_with_contacts(view, [each.id for each in (*tables, *models)])
    causes = [each for model in models for each in judge.causes_of_fields(model)]
    for table in tables:
        causes += judge.causes(table)
    lineage = {node: cause.reason for node, cause in causes}
    for table in (each for each in tables if not each.placeholder):
        if not (found := owners[table.id]):
            why = "it has no owner, declared or inherited"
            causes.append((table.id, _Cause(ShortfallReason.NO_OWNER, why, table)))
        elif not _can_be_reached(found):
            why = f"there is no contact for {', '.join(each.principal.name for each in found)}"
            causes.append((table.id, _Cause(ShortfallReason.NO_CONTACT, why, table)))
    columns = {column: each.id for each in tables for column in judge.columns[each.id]}
    return CoverageReport(
        view.revision,
        _share({each.id: each.id for each in tables}, lineage, owners),
        _share(columns, lineage, owners),
        _share({field: it.id for it in models for field in judge.columns[it.id]}, lineage, owners),
        dict(Counter(cause.reason for _, cause in causes).most_common()),
        _actions(cause for _, cause in causes),
        [Shortfall(node, cause.reason, cause.message) for node, cause in causes],
        [*judge.gaps(tables), *source_gaps(view)],
    )


class _CoverageCheck:
    """Measures coverage by the column flow that `impact` and `origins` walk, so they agree."""

    def __init__(self, view: View) -> None:
        subgraph = Subgraph.whole(view)
        self._view = view
        self._subgraph = subgraph
        self._flow = ColumnFlow(subgraph)
        self._nodes = view.nodes(subgraph.table_of)
        self.columns = subgraph.columns
        self.models = set(filter(subgraph.is_model, subgraph.holders))
        self._feeds: defaultdict[str, list[Edge]] = defaultdict(list)
        for edge in subgraph.edges:
            if edge.kind is EdgeKind.FEEDS:
                self._feeds[edge.end].append(edge)
        findings = listings.findings(view)
        self._unread: dict[str, Finding] = {
            each.node or f"{each.file}:{each.line}": each
            for each in findings
            if each.code in _HIDES_INPUTS and each.node not in self.models
        }
        unknown = (each for each in findings if each.code == FindingCode.UNKNOWN_COLUMN)
        self._missing = {each.node for each in unknown if each.severity is Severity.ERROR}

    def causes(self, table: Node) -> Iterator[tuple[str, _Cause]]:
        columns = self.columns[table.id]
        if cause := self._of_table(table):
            yield from ((each, cause) for each in (table.id, *columns))
            return
        formulas = set(map(ids.fold, table.props.get("logic", {}).get("formulas", ())))
        shared = self._inputs(entering(table.id))
        is_loaded = any(self._is_outside(edge.start) for edge in self._feeds[table.id])
        for column in columns:
            node, inputs = self._nodes[column], [*self._inputs(Place(column)), *shared]
            if doubted := next((each for each in inputs if each.doubt), None):
                yield column, self._of_doubt(table, doubted)
            elif not (inputs or is_loaded or ids.fold(node.name) in formulas):
                why = "nothing that is known to write its table gives it a value"
                yield column, _Cause(ShortfallReason.NO_COLUMN_LINEAGE, why, table)

    def causes_of_fields(self, model: Node) -> Iterator[tuple[str, _Cause]]:
        """A field is certain even where only its tool knows of the table that it reads."""
        opaque = model.props.get("logic", {}).get("opaque")
        why: str | None
        for field in map(self._nodes.__getitem__, self.columns[model.id]):
            edges = self._flow.edges(Place(field.id), Direction.UPSTREAM)
            inputs = [e for e in edges if e.stored and e.reveals is not Reveals.NOTHING]
            if field.placeholder:
                why = "a report uses it, but no synced model has it"
                yield field.id, _Cause(ShortfallReason.MISSING, why, model)
            elif why := opaque or field.props.get("details", {}).get("opaque"):
                yield field.id, _Cause(ShortfallReason.UNREADABLE_LOGIC, why, model)
            elif why := next((each.doubt for each in inputs if each.doubt), None):
                yield field.id, _Cause(ShortfallReason.ONLY_POSSIBLE, why, model)
            elif gone := [each.start.node for each in inputs if each.start.node in self._missing]:
                why = f"it reads {self._nodes[gone[0]].qualified_name}, which does not exist"
                yield field.id, _Cause(ShortfallReason.MISSING, why, model)

    def gaps(self, tables: Sequence[Node]) -> Iterator[Gap]:
        partial = {each.id for each in tables if not self._declares_columns(each.id)}
        partial |= {e.id for e in tables if _may_keep_more(e)}
        text = "Tables that may have more columns than are counted"
        yield from gap_about(GapCode.UNKNOWN_LOGIC, text, partial)
        elsewhere = [each for each in self._unread if not is_dataset(each)]
        text = "SQL that could not be read, and may write any table, is in"
        yield from gap_about(GapCode.UNREADABLE_SQL, text, elsewhere)

    def _of_table(self, table: Node) -> _Cause | None:
        logic, feeds = table.props.get("logic", {}), self._feeds[table.id]
        if table.placeholder:
            why = "it is referred to, but declared by no source"
            return _Cause(ShortfallReason.UNDECLARED, why, table)
        if "opaque" in logic:
            return _Cause(ShortfallReason.UNREADABLE_LOGIC, logic["opaque"], table)
        if finding := self._unread.get(table.id):
            place = f"{finding.file}:{finding.line}: " if finding.file else ""
            return _Cause(ShortfallReason.UNREADABLE_LOGIC, place + finding.message, table)
        if not feeds and not logic.get("formulas"):
            return _Cause(ShortfallReason.NO_INPUT, "nothing is known to write it", table)
        for edge in feeds:
            if edge.evidence and all(each.doubt for each in edge.evidence):
                return _Cause(ShortfallReason.ONLY_POSSIBLE, str(edge.evidence[0].doubt), table)
        return None

    def _inputs(self, place: Place) -> list[ColumnEdge]:
        """Those that give a value. What only picks rows is the table's lineage."""
        is_column = place.part is Part.ITSELF
        return [
            edge
            for edge in self._flow.edges(place, Direction.UPSTREAM)
            if edge.stored and (is_column or edge.reveals is not Reveals.NOTHING)
            if not self._is_outside(edge.start.node)
        ]

    def _is_outside(self, node_id: str) -> bool:
        """Files or another system, with no columns of their own: lineage ends there."""
        return node_id.startswith(NodeKind.SOURCE.prefix) and not self.columns[node_id]

    def _of_doubt(self, table: Node, edge: ColumnEdge) -> _Cause:
        holder, why = self._view.node(self._subgraph.holder(edge.start.node)), str(edge.doubt)
        if is_dataset(holder.id) and not self._declares_columns(holder.id):
            return _Cause(ShortfallReason.INPUT_COLUMNS_UNKNOWN, why, holder)
        untraced = edge.start.part is Part.ANY
        reason = ShortfallReason.NO_COLUMN_LINEAGE if untraced else ShortfallReason.ONLY_POSSIBLE
        return _Cause(reason, why, table)

    def _declares_columns(self, table: str) -> bool:
        return any(not self._nodes[each].placeholder for each in self.columns[table])


def _may_keep_more(table: Node) -> bool:
    """A database lists all the columns, whatever the SQL that writes them leaves open."""
    listed = any(claim.precedence is Precedence.DATABASE for claim in table.claims)
    return not listed and table.props.get("logic", {}).get("keeps_undeclared", False)


def _share(
    tables: dict[str, str], lineage: dict[str, ShortfallReason], owners: dict[str, list[Owner]]
) -> Share:
    """`tables` has the table of each node that is counted."""
    total, short = len(tables), [lineage[each] for each in tables if each in lineage]
    without = short.count(ShortfallReason.NO_INPUT)
    certain, with_owner = total - len(short), sum(bool(owners[each]) for each in tables.values())
    reached = sum(_can_be_reached(owners[each]) for each in tables.values())
    ratios = (certain, total), (certain, total - without), (with_owner, total)
    shares = (part / whole if whole else None for part, whole in ratios)
    return Share(total, certain, len(short) - without, without, with_owner, reached, *shares)


def _can_be_reached(owners: list[Owner]) -> bool:
    return any(each.contacts for each in owners)


def _actions(causes: Iterable[_Cause]) -> list[CoverageAction]:
    """One action serves many tables, unless each needs a change of its own."""
    groups: defaultdict[tuple[str, str], list[_Cause]] = defaultdict(list)
    for cause in causes:
        remedy = _REMEDIES.get(cause.reason, _REMEDIES[ShortfallReason.UNDECLARED])
        groups[remedy, cause.table.id if "{why}" in remedy else ""].append(cause)
    actions = []
    for (remedy, _), group in groups.items():
        tables = [each for each, _ in Counter(cause.table.id for cause in group).most_common()]
        names = {cause.table.id: cause.table.name for cause in group}
        named = first_few([names[each] for each in tables], _NAMED_IN_AN_ACTION)
        message = remedy.format(tables=named, why=group[0].message)
        actions.append(CoverageAction(message, len(group), tables))
    return sorted(actions, key=lambda each: (-each.closes, each.message))
