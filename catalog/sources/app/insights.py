"""Insights, the links between them, and knowledge pages."""

import re
from collections.abc import Iterator

from catalog.model import ids
from catalog.model.claims import EdgeClaim, NodeClaim, Unit
from catalog.model.kinds import EdgeKind
from catalog.model.secrets import redact
from catalog.sources.app.people import People
from catalog.sources.app.rows import (
    Analysis,
    Insight,
    InsightLink,
    Page,
    Snapshot,
    known,
    known_props,
)

NAME_LENGTH = 80

_MARKDOWN = re.compile(r"^\s*(?:[-*•>]|#+)\s+|\*\*|`")


def insight_units(snapshot: Snapshot, people: People) -> Iterator[tuple[str, Unit]]:
    links = [
        link
        for link in snapshot.links.values()
        if link.parent_id != link.child_id and link.child_id in snapshot.insights
    ]
    decisions = {link.child_id for link in links} - {link.parent_id for link in links}
    for row in snapshot.insights.values():
        yield row.unit_name, _insight_unit(row, row.id in decisions, snapshot, people)
    for link in snapshot.links.values():
        yield link.unit_name, _link_unit(link, snapshot)


def page_units(snapshot: Snapshot, people: People) -> Iterator[tuple[str, Unit]]:
    for row in snapshot.pages.values():
        yield row.unit_name, _page_unit(row, snapshot, people)


def headline(content: str) -> str:
    """Markdown as one short line.

    >>> headline("- **Rides** fell\\n  by 4%")
    'Rides fell by 4%'
    """
    line = " ".join(_MARKDOWN.sub("", content).split())
    if len(line) <= NAME_LENGTH:
        return line
    words, _, _ = line[:NAME_LENGTH].rpartition(" ")
    return (words if len(words) > NAME_LENGTH // 2 else line[: NAME_LENGTH - 1]) + "…"


def _insight_unit(row: Insight, is_decision: bool, snapshot: Snapshot, people: People) -> Unit:
    node = ids.insight(row.id)
    content = row.content and redact(row.content)
    props = known_props(
        content=content,
        verified=row.is_verified,
        published=row.is_published,
        decision=is_decision,
        created_at=row.created_at,
        updated_at=row.updated_at,
        details=known(assumptions=row.assumptions, limitations=row.limitations),
    )
    unit = Unit([NodeClaim(node, headline(content or "") or None, props)])
    if key := row.analysis_id:
        # An analysis that we cannot see stays a placeholder, so that answers report the gap.
        evidence = row.evidence("analysis_id")
        unit.edges.append(EdgeClaim(ids.analysis(key), EdgeKind.PRODUCED, node, evidence))
        if Analysis.table in snapshot.tables and key not in snapshot.analyses:
            unit.findings.append(row.dangling(node, "analysis_id", key, "app.analyses"))
    people.add_owner_and_creator(unit, node, row)
    if row.is_verified:
        people.add_reviewer(unit, node, row)
        people.check_reviewer(unit, node, row)
    return unit


def _link_unit(row: InsightLink, snapshot: Snapshot) -> Unit:
    parent, child = ids.insight(row.parent_id), ids.insight(row.child_id)
    has_parent = row.parent_id in snapshot.insights
    if row.child_id not in snapshot.insights:
        node = parent if has_parent else None
        return Unit(findings=[row.dangling(node, "child_id", row.child_id, "app.insights")])
    unit = Unit(edges=[EdgeClaim(parent, EdgeKind.SUPPORTS, child, row.evidence())])
    if not has_parent:
        unit.findings.append(row.dangling(child, "parent_id", row.parent_id, "app.insights"))
    return unit


def _page_unit(row: Page, snapshot: Snapshot, people: People) -> Unit:
    node = ids.page(row.id)
    props = known_props(type=row.source, created_at=row.created_at, updated_at=row.updated_at)
    unit = Unit([NodeClaim(node, row.title, props)])
    if row.source == "insight" and (key := row.source_id):
        evidence = row.evidence("source_id")
        unit.edges.append(EdgeClaim(ids.insight(key), EdgeKind.SUPPORTS, node, evidence))
        if key not in snapshot.insights:
            unit.findings.append(row.dangling(node, "source_id", key, "app.insights"))
    people.add_owner_and_creator(unit, node, row)
    people.add_reviewer(unit, node, row)
    return unit
