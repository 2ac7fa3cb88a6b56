"""The whole answer to "why might this number be wrong?"."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from typing import Annotated

from msgspec import Struct

from catalog.graph.reports import through_fields
from catalog.graph.subgraph import READER_KINDS, TABLE_KINDS, holder_of, is_column, is_field
from catalog.graph.view import View
from catalog.model import time
from catalog.model.errors import BadInput
from catalog.model.graph import Node
from catalog.model.kinds import BY_HAND, Direction, EdgeKind, NodeKind
from catalog.questions.deprecations import Deprecation, deprecations_on
from catalog.questions.explain import suspects
from catalog.questions.explain.formulas import Derivations, Formula
from catalog.questions.explain.stages import Stage, stage_of
from catalog.questions.explain.suspects import Cause, Clue
from catalog.questions.freshness.marks import marks_on
from catalog.questions.freshness.slo_checks import SloState
from catalog.questions.freshness.slos import table_checks
from catalog.questions.gaps import Gap, GapCode, gap_about, node_gaps, source_gaps
from catalog.questions.history.entries import Entry
from catalog.questions.history.log import changes_to_data
from catalog.questions.history.moments import When
from catalog.questions.history.past import now_in
from catalog.questions.history.revisions import opening_at, pruning
from catalog.questions.history.steps import table_of
from catalog.questions.impact import Reach
from catalog.questions.responsibility import Owner, owners_with_contacts
from catalog.questions.runs import last_success, runs_since_success
from catalog.store.collections import REVISIONS
from catalog.store.cut import cut_of

RECENTLY = "7d"

_LIKELIEST_FIRST = list(Cause)

_REVISIONS_PER_SCAN = 500


class Suspect(Struct, frozen=True):
    cause: Annotated[Cause, "Of which kind."]
    node: Annotated[Node, "Where; for something that is gone, the nearest thing that is not."]
    depth: Annotated[int, "How many steps upstream the node, or its table, is."]
    message: Annotated[str, "What happened to the node."]
    at: Annotated[str | None, "When, in ISO 8601 and UTC; null for a service level."]
    ordering_only: Annotated[bool, "No data is known to come from the node."]
    owners: Annotated[list[Owner], "Its owners; for an origin with none, its tables'."]


class Explanation(Struct, frozen=True):
    start: Annotated[Node, "The node asked about."]
    revision: Annotated[int, "The revision that this answer comes from."]
    since: Annotated[str, "From when a change to a contract is a suspect."]
    suspects: Annotated[list[Suspect], "The likeliest first."]
    formulas: Annotated[list[Formula], "Each column on the way to the source, the nearest first."]
    stages: Annotated[list[Stage], "Each table that data comes through, the nearest first."]
    nodes: dict[str, Node]  # the formulas' inputs
    deprecations: Annotated[list[Deprecation], "Its own, and those upstream of it."]
    gaps: Annotated[list[Gap], "What this answer cannot know."]


def explain(view: View, start: Node, since: When = RECENTLY) -> Explanation:
    if start.kind not in (*TABLE_KINDS, *READER_KINDS, NodeKind.COLUMN):
        raise BadInput(
            f"{start.id} holds no data. Explain a consumer, an insight, a table or a column."
        )
    return _Inquiry(view, start, since).explanation()


class _Inquiry:
    def __init__(self, view: View, start: Node, since: When) -> None:
        self._view = view
        self._start = start
        self._cut = cut_of(view.reader)
        self._derivations = Derivations(view, start)
        self._bearing = self._derivations.bearing()

        reach = Reach(view, view.node(holder_of(start)), Direction.UPSTREAM)
        walk = through_fields(view, reach.walk, field=start.id) if is_field(start) else reach.walk
        holders = {each: depth for each, depth in walk.depths.items() if not is_column(each)}
        self._depths = {reach.start.id: 0} | holders
        # A column's edge may lead to a table that no table's edge does.
        subgraph = self._derivations.subgraph
        above = set(map(subgraph.holder, self._bearing)) if walk.narrowed else subgraph.holders
        beyond = above - self._depths.keys()
        self._depths |= dict.fromkeys(beyond, max(self._depths.values()) + 1)
        self._ordering_only = reach.ordering_only(reach.walk.depths)
        self._above = view.nodes(sorted(self._depths, key=lambda n: (self._depths[n], n)))

        tables = [each for each in self._above if each.startswith(NodeKind.DATASET.prefix)]
        self._tables = [each for each in tables if each not in self._ordering_only]
        self._runs = runs_since_success(view, tables)
        self._checks = table_checks(view, tables)
        self._markable = sorted(self._above.keys() | self._bearing)
        if since == RECENTLY:  # What spoilt the data came before it went bad.
            marks = (it for found in marks_on(view, self._markable).values() for it in found)
            went_bad = min([now_in(view), *(it.since for it in marks if it.since)])
            since = time.parse(went_bad) - timedelta(days=7)
        self._since = opening_at(view.reader, since, now_in(view))

    def explanation(self) -> Explanation:
        formulas, stages = self._derivations.formulas(), list(self._stages())
        return Explanation(
            start=self._start,
            revision=self._view.revision,
            since=self._since.moment,
            suspects=self._ranked(list(self._clues())),
            formulas=formulas,
            stages=stages,
            nodes=self._view.nodes(each for formula in formulas for each in formula.inputs),
            deprecations=deprecations_on(self._view, [self._start.id])[self._start.id],
            gaps=list(self._gaps(stages)),
        )

    @cached_property
    def _changes(self) -> list[Entry]:
        """Those that shape the data: recent ones, and those that a table's last run predates."""
        unsure = (runs for table, runs in self._runs.items() if _may_lag(self._above[table]))
        ran = (run.finished_at for runs in unsure if (run := last_success(runs)))
        view, opening = self._view, self._since
        if (earliest := min([now_in(view), *ran])) < opening.moment:
            opening = opening_at(view.reader, earliest, now_in(view))
        found = changes_to_data(view, self._above[holder_of(self._start)], opening.revision)
        # A source's first sync, like a correction, is news to the catalog, and changes no data.
        found = [e for e in found if not (e.revision and e.revision.source == BY_HAND)]
        firsts = _first_syncs(self._view, {e.revision.source for e in found if e.revision})
        return [e for e in found if not (e.revision and e.revision.number in firsts)]

    def _stages(self) -> Iterator[Stage]:
        changes = defaultdict(list)
        for entry in self._changes:
            changes[entry.node].append(entry)
        for table in self._tables:
            node, depth = self._above[table], self._depths[table]
            yield stage_of(node, depth, self._runs[table], changes[table] if _may_lag(node) else ())

    def _clues(self) -> Iterator[Clue]:
        view, above = self._view, self._above.values()
        yield from suspects.marks(view, self._markable)
        yield from suspects.altered_files(above)
        yield from suspects.failed_runs(view, self._runs)
        yield from suspects.failed_tests(above)
        yield from suspects.outdated_inputs(view, self._start, above)
        yield from suspects.failed_rules(self._runs)
        yield from suspects.missed_slos(self._checks)
        yield from suspects.contract_changes(filter(self._is_recent_and_bears, self._changes))

    def _is_recent_and_bears(self, entry: Entry) -> bool:
        too_old = max(self._since.revision, self._cut.revision)
        if entry.revision is None or entry.revision.number <= too_old:
            return False
        table = table_of(entry.node or "", None)
        return table is None or table in self._bearing or entry.node in self._bearing

    def _ranked(self, clues: list[Clue]) -> list[Suspect]:
        mentioned = [each for clue in clues for each in (clue.node, table_of(clue.node, None))]
        present = self._view.nodes(filter(None, mentioned))
        nodes = [
            present.get(clue.node) or present.get(table_of(clue.node, None) or "") or self._start
            for clue in clues
        ]
        owners = self._whom_to_ask({node.id for node in nodes})
        beyond = max(self._depths.values()) + 1
        found = [
            Suspect(
                clue.cause,
                node,
                self._depths.get(holder_of(node), beyond),
                clue.message,
                clue.at,
                holder_of(node) in self._ordering_only,
                owners[node.id],
            )
            for clue, node in zip(clues, nodes, strict=True)
        ]
        found.sort(key=lambda each: each.at or "", reverse=True)
        found.sort(key=lambda s: (s.ordering_only, _LIKELIEST_FIRST.index(s.cause), s.depth))
        return found

    def _whom_to_ask(self, node_ids: set[str]) -> dict[str, list[Owner]]:
        """For an unowned origin, such as a file, falls back on the owners of what it feeds."""
        owners = owners_with_contacts(self._view, node_ids)
        unowned = [n for n in node_ids if not owners[n] and n.startswith(NodeKind.SOURCE.prefix)]
        feeds = self._view.reader.links(unowned, [EdgeKind.FEEDS], Direction.DOWNSTREAM)
        on_the_way = sorted(link for link in feeds if link.end in self._above)
        of_fed = owners_with_contacts(self._view, {link.end for link in on_the_way})
        for origin, _, fed in on_the_way:
            owners[origin] += [each for each in of_fed[fed] if each not in owners[origin]]
        return owners

    def _gaps(self, stages: list[Stage]) -> Iterator[Gap]:
        view = self._view
        if self._since.moment < self._cut.before:
            message = f"Changes to contracts may be missing. {pruning(self._cut)}"
            yield Gap(GapCode.BEFORE_HISTORY, message)
        doubts = self._derivations.doubts()
        for stage in stages:
            if reason := stage.table.props.get("logic", {}).get("opaque"):
                doubts[stage.table.id] = f"the logic of {stage.table.name} is opaque: {reason}"
        for node_id, doubt in sorted(doubts.items()):
            yield Gap(
                GapCode.UNKNOWN_LOGIC, f"Formulas may be missing or spare: {doubt}.", (node_id,)
            )
        if len(self._above) == 1 and self._start.kind in READER_KINDS:
            message = f"Nothing is declared upstream of {self._start.id}. There may be more."
            yield Gap(GapCode.NONE_DECLARED, message, (self._start.id,))
        yield from gap_about(
            GapCode.NO_RUN,
            "Tables with no recent good run on record, whose rows nobody counted",
            [stage.table.id for stage in stages if stage.run is None],
        )
        yield from gap_about(
            GapCode.NO_RUN,
            "Tables whose rules changed after their last good run",
            [stage.table.id for stage in stages if stage.changed_since_run],
        )
        yield from gap_about(
            GapCode.UNKNOWN_SLO,
            "Tables with a service level that could not be judged (see `lineage slos`)",
            [
                t
                for t, found in self._checks.items()
                if SloState.UNKNOWN in {c.state for c in found}
            ],
        )
        yield from node_gaps(view, set(self._above), Direction.UPSTREAM)
        yield from source_gaps(view)


def _may_lag(table: Node) -> bool:
    """Whether only history can tell if its last run had the rules that it has now."""
    logic, version = table.props.get("logic"), table.props.get("version")
    build = (logic or {}).get("fingerprints", {}).get("build")
    return bool(logic) and not (version and version.get("built_by") == [build])


def _first_syncs(view: View, sources: set[str]) -> set[int]:
    """The number of each source's first revision."""
    firsts: dict[str, int] = {}
    after = None
    while len(firsts) < len(sources) and (
        found := REVISIONS.scan(view.reader, after=after, limit=_REVISIONS_PER_SCAN)
    ):
        for each in found.values():
            if each.source in sources:
                firsts.setdefault(each.source, each.number)
        after = next(reversed(found))
    return set(firsts.values())
