"""What one person or team answers for or watches, and what of that needs their attention."""

from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import Annotated

from msgspec import Struct

from catalog.graph.subgraph import holder_of, holders_of, is_column
from catalog.graph.view import View
from catalog.model import ids
from catalog.model.findings import FindingCode, Severity
from catalog.model.graph import Node
from catalog.model.kinds import FLOW, Direction, NodeKind
from catalog.model.records import Watch
from catalog.questions.deprecations import deprecations_on
from catalog.questions.explain import suspects
from catalog.questions.filters import Filter
from catalog.questions.freshness.marks import flagged_by, flags, open_marks
from catalog.questions.freshness.outdated import outdated_by
from catalog.questions.freshness.slos import table_checks
from catalog.questions.gaps import Gap, GapCode, source_gaps
from catalog.questions.history.moments import readable
from catalog.questions.listings import findings_on
from catalog.questions.portfolio import Holding, Portfolio
from catalog.questions.runs import recent_runs
from catalog.store.collections import FINDINGS


class Trouble(StrEnum):
    """Why a node needs attention, the most urgent first."""

    BROKEN = "broken"
    FAILED = "failed"
    STALE = "stale"
    BREACHED = "breached"
    FLAGGED = "flagged"
    OUTDATED = "outdated"
    DEPRECATED = "deprecated"


class Concern(Struct, frozen=True):
    """One reason to look at one node."""

    trouble: Annotated[Trouble, "Which kind of reason."]
    node: Annotated[Node, "What they answer for or watch, or its column or table."]
    message: Annotated[str, "The reason in words."]


class Person(Struct, frozen=True):
    """A person or team, from whom each part of `mine` is worked out when it is asked for."""

    who: Annotated[str, "Their id."]
    principal: Annotated[Node | None, "Their User or Group, if the catalog has one."]
    watches: Annotated[list[Watch], "What they watch. A watched node may be gone."]


class Mine(Person, frozen=True):
    attention: list[Concern]
    holdings: list[Holding]
    gaps: list[Gap]


def all_of(view: View, it: Person) -> Mine:
    parts = attention_of(view, it), holdings_of(view, it), gaps_of(view, it)
    return Mine(it.who, it.principal, it.watches, *parts)


def holdings_of(view: View, it: Person) -> list[Holding]:
    return Portfolio(it.principal, Filter()).holdings(view) if it.principal else []


def gaps_of(view: View, it: Person) -> list[Gap]:
    unknown = Gap(GapCode.NONE_DECLARED, f"No source knows {it.who}. It may go by another name.")
    return [*([] if it.principal else [unknown]), *source_gaps(view)]


def attention_of(view: View, it: Person) -> list[Concern]:
    own = {each.node for each in holdings_of(view, it)} | {each.node for each in it.watches}
    nodes = view.nodes(sorted(own))
    found = sorted(set(_troubles(view, nodes)))
    concerned = view.nodes(node_id for _, node_id, _ in found)
    concerns = (Concern(trouble, concerned[node_id], text) for trouble, node_id, text in found)
    return sorted(concerns, key=lambda each: list(Trouble).index(each.trouble))


def _troubles(view: View, nodes: dict[str, Node]) -> Iterator[tuple[Trouble, str, str]]:
    holders = view.nodes(set(map(holder_of, nodes.values())))
    tables = [each for each, node in holders.items() if node.kind is NodeKind.DATASET]
    marked = view.nodes(open_marks(view)).values()
    runs = recent_runs(view, tables)
    for trouble, clues in (
        (Trouble.FAILED, suspects.failed_runs(view, runs)),
        (Trouble.FAILED, suspects.failed_rules(runs)),
        (Trouble.FAILED, suspects.failed_tests(holders.values())),
        (Trouble.FAILED, suspects.altered_files(nodes.values())),
        (Trouble.BREACHED, suspects.missed_slos(table_checks(view, tables))),
        (Trouble.STALE, suspects.marks(view, [e.id for e in marked if _is_among(e, nodes)])),
    ):
        yield from ((trouble, each.node, each.message) for each in clues)
    yield from ((Trouble.BROKEN, *each) for each in _broken(view, nodes))
    yield from ((Trouble.FLAGGED, *each) for each in _flagged(view, nodes))
    for node_id, changes in outdated_by(view, nodes).items():
        for change in changes:
            what = "the contract of " * change.is_of_contract + ids.key_of(change.table)
            yield Trouble.OUTDATED, node_id, f"{what} changed at {readable(change.changed_at)}"
    for node_id, deprecations in deprecations_on(view, nodes).items():
        for each in deprecations:
            use = f"; use {ids.key_of(each.replacement.id)}" if each.replacement else ""
            said = f"{ids.key_of(each.node.id)} is deprecated from {each.on}{use}"
            yield Trouble.DEPRECATED, node_id, said


def _is_among(node: Node, node_ids: Collection[str]) -> bool:
    return node.id in node_ids or holder_of(node) in node_ids


def _flagged(view: View, node_ids: Collection[str]) -> Iterator[tuple[str, str]]:
    """A column's mark flags columns and not their tables, whose owners must hear of it even so."""
    found = [(each, it) for each, marks in flagged_by(view, node_ids).items() for it in marks]
    flagged, marks = flags(view), open_marks(view)
    for column, table in holders_of(view, list(filter(is_column, flagged))).items():
        if table in node_ids:
            found += ((table, mark) for each in flagged[column] for mark in marks[each])
    for node_id, mark in found:
        yield node_id, f"{mark.by} marked {ids.key_of(mark.node)} stale: {mark.reason}"


def _broken(view: View, node_ids: Collection[str]) -> Iterator[tuple[str, str]]:
    """The nodes with an error of their own, and those that read what is missing or renamed."""
    for node_id, found in findings_on(view, node_ids).items():
        yield from ((node_id, each.message) for each in found if each.severity is Severity.ERROR)
    for each in FINDINGS.scan(view.reader, FindingCode.RENAMED_REFERENCE).values():
        readers = view.nodes(each.candidates).values()
        yield from ((it.id, each.message) for it in readers if _is_among(it, node_ids))
    codes = FindingCode.UNKNOWN_COLUMN, FindingCode.UNRESOLVED_REFERENCE
    named = {each.node for code in codes for each in FINDINGS.scan(view.reader, code).values()}
    missing = [each.id for each in view.nodes(filter(None, named)).values() if each.placeholder]
    links = view.reader.links(missing, FLOW, Direction.DOWNSTREAM)
    holders = holders_of(view, {link.end for link in links})
    for start, _, end in links:
        if reader := next((each for each in (holders[end], end) if each in node_ids), None):
            yield reader, f"it reads {ids.key_of(start)}, which no source declares"
