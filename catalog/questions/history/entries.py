"""What one revision did, in plain words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.graph import Edge, Link, Node
from catalog.model.kinds import FLOW, EdgeKind, NodeKind, Precedence
from catalog.model.records import CorrectionEvent, MarkAction, MarkEvent, Revision
from catalog.questions.history.differences import (
    VERIFIED_AT,
    FieldChange,
    coverage_differences,
    edge_differences,
    node_differences,
    one_or_all,
    summarize,
)
from catalog.questions.history.logic import LogicChanges, LogicState
from catalog.questions.history.scope import subject_of
from catalog.questions.history.steps import RevisionStep, Sides, table_of


class Action(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"
    RAN = "ran"
    FINDING_RAISED = "finding_raised"
    FINDING_CLEARED = "finding_cleared"
    MARKED = "marked"
    RESOLVED = "resolved"
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    UNDONE = "undone"


class Entry(Struct, frozen=True):
    """One thing that happened to `node`. A sync's has a `revision`, and a person's has `by`."""

    at: Annotated[str, "When, in ISO 8601 and UTC."]
    action: Annotated[Action, "What happened."]
    node: Annotated[str | None, "To which node, if it is about one."]
    message: Annotated[str, "The same in plain words."]
    fields: Annotated[tuple[FieldChange, ...], "Each value that changed."] = ()
    link: Annotated[Link | None, "The edge that came, went or changed, if it was one."] = None
    revision: Annotated[Revision | None, "The sync that did it; null for a mark."] = None
    by: Annotated[str | None, "Who set or cleared the mark, or the correction."] = None
    shapes_the_data: Annotated[bool, "It can alter the rows or values of a run."] = False
    no_longer_upstream: Annotated[bool, "Its node is not upstream any more."] = False


# The message for an edge that is added, and for one that is removed.
_EDGE_MESSAGES = {
    EdgeKind.FEEDS: ("{end} now reads {start}", "{end} no longer reads {start}"),
    EdgeKind.PRECEDES: ("{end} now runs after {start}", "{end} no longer runs after {start}"),
    EdgeKind.SERVES: ("{start} now serves {end}", "{start} no longer serves {end}"),
    EdgeKind.ANALYZED_IN: ("{end} now reads {start}", "{end} no longer reads {start}"),
    EdgeKind.PRODUCED: ("{end} now comes from {start}", "{end} no longer comes from {start}"),
    EdgeKind.SUPPORTS: ("{end} now rests on {start}", "{end} no longer rests on {start}"),
    EdgeKind.USED_BY: ("{end} now uses {start}", "{end} no longer uses {start}"),
    EdgeKind.GOVERNS: ("{end} now has a contract", "{end} no longer has a contract"),
    EdgeKind.HAS_COLUMN: ("{start} now has {end}", "{start} no longer has {end}"),
    EdgeKind.PART_OF: ("{start} is now part of {end}", "{start} is no longer part of {end}"),
    EdgeKind.OWNED_BY: ("{end} now answers for {start}", "{end} no longer answers for {start}"),
    EdgeKind.CREATED_BY: ("{end} created {start}", "{end} is no longer the creator of {start}"),
    EdgeKind.VERIFIED_BY: ("{end} verified {start}", "{end} is no longer the verifier of {start}"),
    EdgeKind.MEMBER_OF: ("{start} joined {end}", "{start} left {end}"),
    EdgeKind.WROTE: ("{start} now writes {end}", "{start} no longer writes {end}"),
    EdgeKind.REFERENCES: ("{start} now references {end}", "{start} no longer references {end}"),
    EdgeKind.DENIED: (
        "an edge from {start} to {end} is now denied",
        "an edge from {start} to {end} is no longer denied",
    ),
}
_LOADS = ("{start} was loaded into {end}", "{end} no longer holds rows of {start}")
_QUOTED = (NodeKind.CONSUMER, NodeKind.ANALYSIS, NodeKind.INSIGHT, NodeKind.PAGE)


def mark_entry(event: MarkEvent, name: Callable[[str], str]) -> Entry:
    subject = _quoted(event.node, name(event.node))
    changed = name(event.table or event.node)
    did = {
        MarkAction.MARKED: f"marked {subject} stale",
        MarkAction.RESOLVED: f"cleared a mark on {subject}",
        MarkAction.ACCEPTED: f"accepted, for {subject}, a change to {changed}",
    }[event.action]
    message = f"{event.by} {did}" + (f": {event.reason}" if event.reason else "")
    return Entry(event.at, Action(event.action), event.node, message, by=event.by)


def correction_entry(event: CorrectionEvent, revision: Revision, node: str | None) -> Entry:
    it = event.correction
    message = f"{it.by} {it.summary} (correction {it.id})"
    if event.undone:
        who = event.by or f"A change to the source '{it.source}'"
        message = f"{who} undid the correction {it.id}, by which {it.by} {it.summary}"
    message += f": {event.reason}" if event.reason else ""
    action = Action.UNDONE if event.undone else Action.CORRECTED
    return Entry(revision.at, action, node, message, revision=revision, by=event.by)


class EntryBuilder:
    """Builds log entries. An added or removed node is one, with its columns and own edges."""

    def __init__(self, step: RevisionStep, concerns: Callable[[str], bool]) -> None:
        self._step = step
        self._concerns = concerns
        self._whole = {n for n, sides in step.nodes.items() if sides.came_or_went and concerns(n)}
        self._columns = Counter(map(self._table_of, self._whole))
        self._edges: Counter[str] = Counter()
        self._moved: Counter[str] = Counter()
        self._logic = LogicChanges(step)
        self._verified_again = 0
        self._loads: set[str] = set()  # the files whose loading has an entry

    def entries(self) -> list[Entry]:
        of_edges = list(self._edge_entries())  # First, since it counts the edges that it folds.
        about_graph = sorted([*self._node_entries(), *of_edges], key=self._reading_order)
        if moved := _listed(self._moved):
            message = f"Only where they are declared changed for {moved}"
            about_graph.append(self._entry(Action.CHANGED, None, message))
        if files := _listed({"file": self._verified_again}):
            message = f"Verified {files} again, with the same result"
            about_graph.append(self._entry(Action.CHANGED, None, message))
        return [*about_graph, *self._finding_entries()]

    def _node_entries(self) -> Iterator[Entry]:
        for node_id, sides in self._step.nodes.items():
            kind = ids.kind_of(node_id)
            if kind is NodeKind.RUN or not self._concerns(node_id):
                continue  # A run is logged by its edge to the table.
            if sides.before and sides.after:
                yield from self._changed(sides.before, sides.after)
            elif kind is NodeKind.CONTRACT or node_id in self._loads:
                continue  # So are these.
            elif self._table_of(node_id) not in self._whole:
                yield self._came_or_went(sides)

    def _came_or_went(self, sides: Sides[Node]) -> Entry:
        node = sides.latest
        parts = _listed({"column": self._columns[node.id], "edge": self._edges[node.id]})
        action = Action.ADDED if sides.after else Action.REMOVED
        message = f"{action.title()} {self._described(node)}" + (f", with {parts}" if parts else "")
        if sides.after and node.formerly:
            message += f", renamed from {' and '.join(map(ids.key_of, node.formerly))}"
        is_logic = node.kind in (NodeKind.DATASET, NodeKind.COLUMN) and _is_declared(node)
        # An upgrade may only have learnt that a column is a snapshot's, or has another name.
        was_guessed = node.name.startswith("dbt_") or not node.name.isidentifier()
        if was_guessed and (table := self._table_of(node.id)):
            is_logic &= self._logic.state(table) is not LogicState.FIRST_READ
        is_logic &= not self._logic.knows_fewer_columns(self._table_of(node.id) or "")
        return self._entry(action, node.id, message, shapes=is_logic and not sides.after)

    def _changed(self, before: Node, after: Node) -> Iterator[Entry]:
        fields = node_differences(before, after)
        if after.kind is NodeKind.CONTRACT:  # The rest repeats its table.
            fields = [each for each in fields if each.field == "contract_version"]
        if self._columns[self._table_of(after.id)]:  # A neighbour came or went.
            fields = [each for each in fields if each.field != "position"]
        state = self._logic.state(after.id)
        if state is LogicState.SAME and any(each.rule for each in fields):  # Only its layout did.
            fields = [each for each in fields if not each.rule]
            self._moved["node"] += not fields
        name = self._name(after.id)
        if _is_declared(before) != _is_declared(after):
            gone, message = _is_declared(before), f"{name} is now declared"
            if gone:
                message = f"{name} is no longer declared, but is still referred to"
            action = Action.REMOVED if gone else Action.ADDED
            yield self._entry(action, after.id, message, fields, shapes=gone)
        elif [each.field for each in fields] == [VERIFIED_AT]:
            self._verified_again += 1
        elif fields and all(each.only_moves for each in fields):
            self._moved["node"] += 1
        elif fields:
            is_logic = after.kind in (NodeKind.DATASET, NodeKind.COLUMN)
            # A table's `type` is only what dbt calls it.
            own = (f for f in fields if f.field != "type" or after.kind is NodeKind.COLUMN)
            if after.claims[0].precedence is not Precedence.CONTRACT:  # whose types are casts
                own = (f for f in own if not _is_only_learnt(f))
            if state in (LogicState.SAME, LogicState.FIRST_READ):
                own = (f for f in own if not _is_of_the_reading(f))
            shapes = is_logic and any(each.shapes_the_data for each in own)
            message = self._what_changed(after, fields)
            yield self._entry(Action.CHANGED, after.id, message, fields, shapes=shapes)

    def _what_changed(self, node: Node, fields: list[FieldChange]) -> str:
        if not any(each.field == "version.id" for each in fields):
            return f"Changed {self._described(node)}: {summarize(fields)}"
        others = [f for f in fields if not f.bookkeeping and f.field != "details.loaded_by"]
        also = summarize(replace(f, field=f.field.removeprefix("details.")) for f in others)
        return f"{self._name(node.id)} has new content" + (f" ({also})" if also else "")

    def _edge_entries(self) -> Iterator[Entry]:
        derivations = defaultdict(list)
        for link, sides in self._step.edges.items():
            subject = subject_of(link)
            table = self._table_of(subject)
            if link.kind is EdgeKind.WROTE and link.start.startswith(NodeKind.RUN.prefix):
                if sides.before is None:  # One that goes has only made way for a later run.
                    yield self._ran(link)
            elif subject in self._whole or table in self._whole:
                if link.kind not in (EdgeKind.HAS_COLUMN, EdgeKind.GOVERNS):
                    self._edges[table if table and table in self._whole else subject] += 1
            elif link.kind is EdgeKind.DERIVES and self._is_undeclared_now(subject):
                continue  # That entry says it all.
            elif link.kind is EdgeKind.DERIVES:
                derivations[subject].append(sides)
            else:
                yield from self._edge(link, sides)
        refingerprinted = {n: change for n, change in self._logic.subjects() if self._concerns(n)}
        for subject in {**derivations, **refingerprinted}:
            yield from self._derivation(subject, derivations[subject], refingerprinted.get(subject))

    def _edge(self, link: Link, sides: Sides[Edge]) -> Iterator[Entry]:
        subject, names = subject_of(link), {"start": self._name(link.start)}
        names["end"] = self._name(link.end)
        if sides.before and sides.after:
            fields = edge_differences(sides.before, sides.after)
            if link.kind is EdgeKind.FEEDS and self._changed_unseen(link.end):
                fields += coverage_differences(sides.before, sides.after)
            if not all(each.only_moves for each in fields):
                edge = f"the {link.kind} edge from {names['start']} to {names['end']}"
                message = f"Changed {edge}: {summarize(fields)}"
                yield self._entry(Action.CHANGED, subject, message, fields, link)
            elif _not_by_runs(sides.before) != _not_by_runs(sides.after):
                self._moved["edge"] += 1  # Each run signs its inputs' edges, and has an entry.
            return
        is_load = link.kind is EdgeKind.FEEDS and link.start.startswith("source:file/")
        if is_load:
            self._loads.add(link.start)
        template = (_LOADS if is_load else _EDGE_MESSAGES[link.kind])[sides.after is None]
        roles = dict.fromkeys(each.role for each in sides.latest.evidence if each.role)
        message = template.format(**names) + (f", as {' and '.join(roles)}" if roles else "")
        is_declared = bool(_not_by_runs(sides.latest)) and not is_load
        shapes = link.kind in FLOW - {EdgeKind.PRECEDES} and is_declared
        action = Action.ADDED if sides.after else Action.REMOVED
        yield self._entry(action, subject, message, link=link, shapes=shapes)

    def _changed_unseen(self, table: str) -> bool:
        """As in a revision from format 1, where only the columns that pass through differ."""
        sides = self._step.nodes.get(table)
        if not (sides and sides.before and sides.after):
            return False
        return sides.before.props == sides.after.props

    def _derivation(
        self, subject: str, changed: list[Sides[Edge]], fingerprint: FieldChange | None
    ) -> Iterator[Entry]:
        """All the edges into one column are one formula; those into a table, its conditions."""
        old, new = ([e for s in changed if (e := getattr(s, side))] for side in ("before", "after"))
        table, name = self._table_of(subject), self._name(subject)
        rules = set() if table else self._rules_of(subject)
        fields = self._made_otherwise(old, new, rules, is_column=table is not None)
        if table and fingerprint:
            fields += filter(_differs, [self._logic.definitions(table, subject)])
        state = self._logic.state(table or subject)
        shapes = state is not LogicState.SAME
        if state is LogicState.FIRST_READ:  # What was or is a guess may only be read better now.
            guessed = {each.link for each in (*old, *new) if _is_a_guess(each)}
            old, new = ([each for each in side if each.link not in guessed] for side in (old, new))
            certain = self._made_otherwise(old, new, rules, is_column=table is not None)
            was_known = bool(old or not guessed) and not self._logic.was_misread(table or subject)
            shapes = was_known and bool(certain)
        if fields:
            what = f"how {name} is made" if shapes else f"what is known of how {name} is made"
            message = f"Changed {what}: {summarize(fields)}"
            yield self._entry(Action.CHANGED, subject, message, fields, shapes=shapes)
        elif fingerprint and not rules:
            what = "the SQL or a step behind it changed"
            if not table:
                is_table = subject.startswith(NodeKind.DATASET.prefix)
                what = "its SQL or steps changed" if is_table else "its code changed"
                what += " in a way that may bear on every row"
            message = f"Changed how {name} is made: {what}"
            yield self._entry(Action.CHANGED, subject, message, [fingerprint], shapes=True)
        elif not rules:
            self._moved["edge"] += len(changed)

    def _made_otherwise(
        self, old: list[Edge], new: list[Edge], rules: set[str], *, is_column: bool
    ) -> list[FieldChange]:
        formulas, inputs = (
            [one_or_all(sorted(of(edges))) for edges in (old, new)]
            for of in (lambda edges: self._expressions(edges, rules), self._inputs)
        )
        fields = [FieldChange("formula" if is_column else "conditions", *formulas)]
        if is_column or not rules:
            fields.append(FieldChange("inputs", *inputs))
        return list(filter(_differs, fields))

    def _is_undeclared_now(self, node_id: str) -> bool:
        sides = self._step.nodes.get(node_id, Sides(None, None))
        was_declared = sides.before is not None and _is_declared(sides.before)
        return was_declared and not _is_declared(sides.latest)

    def _rules_of(self, table: str) -> set[str]:
        """The rules that the table's own entry reports."""
        sides = self._step.nodes.get(table)
        if not (sides and sides.before and sides.after):
            return set()
        fields = (f for f in node_differences(sides.before, sides.after) if f.shapes_the_data)
        return {value for f in fields for value in (f.before, f.after) if isinstance(value, str)}

    def _expressions(self, edges: list[Edge], but: set[str]) -> set[str]:
        found = {each.expression for edge in edges for each in edge.evidence if each.expression}
        return found - but

    def _inputs(self, edges: list[Edge]) -> set[str]:
        return {self._name(edge.start) for edge in edges}

    def _ran(self, link: Link) -> Entry:
        props = self._step.known[link.start].props
        error = props.get("details", {}).get("error")
        message = f"A run of {self._name(link.end)} {props.get('status', 'ended')}"
        return self._entry(
            Action.RAN, link.end, message + (f": {error}" if error else ""), link=link
        )

    def _finding_entries(self) -> Iterator[Entry]:
        for each in self._step.raised:
            message = f"New finding: {each.message} [{each.code}]"
            yield self._entry(Action.FINDING_RAISED, each.node, message)
        for each in self._step.cleared:
            message = f"No longer found: {each.message} [{each.code}]"
            yield self._entry(Action.FINDING_CLEARED, each.node, message)

    def _entry(
        self,
        action: Action,
        node_id: str | None,
        message: str,
        fields: list[FieldChange] | None = None,
        link: Link | None = None,
        *,
        shapes: bool = False,
    ) -> Entry:
        revision = self._step.revision
        changed = tuple(fields or ())
        return Entry(revision.at, action, node_id, message, changed, link, revision, None, shapes)

    def _described(self, node: Node) -> str:
        noun = "table" if node.kind is NodeKind.DATASET else node.kind.lower()
        if node.kind is NodeKind.CONSUMER or node.props.get("type") == "file":
            noun = node.props.get("type", noun).replace("_", " ")
        return f"the {'undeclared ' * node.placeholder}{noun} {self._name(node.id)}"

    def _name(self, node_id: str) -> str:
        return _quoted(node_id, self._step.name(node_id))

    def _table_of(self, node_id: str) -> str | None:
        return table_of(node_id, self._step.known.get(node_id))

    def _reading_order(self, entry: Entry) -> tuple[bool, int, str, str, int, str]:
        """What shapes the data first; then by table, with its columns after it."""
        node_id = entry.node or ""
        holder = self._table_of(node_id) or node_id
        kind, action = list(NodeKind).index(ids.kind_of(holder)), list(Action).index(entry.action)
        own = "" if node_id == holder else node_id
        return not entry.shapes_the_data, kind, holder, own, action, entry.message


def _is_declared(node: Node) -> bool:
    """A dbt model or a job keeps a column that it reads in the graph, by a claim with no name."""
    if node.kind is NodeKind.COLUMN:
        return any(claim.name and not claim.placeholder for claim in node.claims)
    return not node.placeholder


def _is_only_learnt(change: FieldChange) -> bool:
    """A type, or the whole list of columns, became known or unknown."""
    sides = (change.before, change.after)
    if change.field == "logic.keeps_undeclared":
        return False in sides
    return change.field == "type" and None in sides


def _is_of_the_reading(field: FieldChange) -> bool:
    """Whether it can be due to a change in our SQL tracing, and not in the SQL."""
    came_or_went = field.before is None or field.after is None
    is_formula = field.field.startswith("logic.formulas.") and came_or_went
    return is_formula or field.field in ("logic.opaque", "logic.keeps_undeclared")


def _differs(field: FieldChange) -> bool:
    return bool(field.before != field.after)


def _is_a_guess(edge: Edge) -> bool:
    from_any_column = not edge.start.startswith(NodeKind.COLUMN.prefix)
    return from_any_column or all(each.inferred or each.doubt for each in edge.evidence)


def _listed(counts: Mapping[str, int]) -> str:
    return " and ".join(f"{n:,} {noun}{'s' * (n > 1)}" for noun, n in counts.items() if n)


def _quoted(node_id: str, name: str) -> str:
    return f"'{name}'" if ids.kind_of(node_id) in _QUOTED else name


def _not_by_runs(edge: Edge) -> list[Evidence]:
    declared = (e for e in edge.evidence if not (e.row or "").startswith(NodeKind.RUN.prefix))
    return [replace(each, coverage=None) for each in declared]
