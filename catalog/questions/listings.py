"""Plain lists: findings, sources, runs and a node's edges."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from catalog.graph.paging import Listing, check_size
from catalog.graph.view import View
from catalog.model.areas import CATALOG
from catalog.model.errors import BadInput, UnknownValue
from catalog.model.findings import CheckCode, Finding, FindingCode, Severity, code_of, reading_order
from catalog.model.graph import Edge, Node
from catalog.model.kinds import Direction, EdgeKind
from catalog.model.records import SourceState
from catalog.model.runs import Run
from catalog.questions.runs import writing_jobs
from catalog.store import collections
from catalog.store.summary.records import FINDINGS_IN_ORDER, FINDINGS_ON, subject_of, tally


def findings(
    view: View, codes: Collection[str] = (), severities: Collection[Severity] = ()
) -> Sequence[Finding]:
    """The findings of all syncs, the worst first. Only as many are read as are used."""
    reader, wanted = view.reader, [each for each in Severity if each in (severities or Severity)]
    if codes:
        found = (each for code in sorted(map(code_of, codes)) for each in _with_code(view, code))
        return sorted({each for each in found if each.severity in wanted}, key=reading_order)

    def head(count: int) -> list[Finding]:
        found: list[Finding] = []
        for severity in filter(counts.get, wanted):
            place = list(Severity).index(severity)
            found += FINDINGS_IN_ORDER.scan(reader, place, limit=count - len(found)).values()
        return found

    counts = tally(reader, CATALOG).findings
    return Listing(sum(counts.get(each, 0) for each in wanted), head, wanted)


def findings_on(view: View, node_ids: Collection[str]) -> dict[str, list[Finding]]:
    """Each node's own findings, the worst first."""
    stored = FINDINGS_ON.get(view.reader, set(map(subject_of, node_ids)))
    return {
        each: [it for it, _ in stored.get(subject_of(each), ()) if it.node == each]
        for each in node_ids
    }


def _with_code(view: View, code: str) -> Collection[Finding]:
    found = collections.FINDINGS.scan(view.reader, code).values()
    if not found and code not in set(FindingCode):
        if code in set(CheckCode):
            raise BadInput(f"A sync does not look for {code}. Run `lineage check --all`.")
        raise UnknownValue("finding code", code, {*FindingCode, *(f.code for f in findings(view))})
    return found


def sources(view: View) -> list[SourceState]:
    both = (collections.SOURCES, collections.JOB_SOURCES)
    return [source for collection in both for source in collection.scan(view.reader).values()]


def runs(
    view: View, dataset: str, first: int = 20, after: str | None = None
) -> tuple[list[Run], str | None]:
    """A table's runs, the latest first, and the cursor from which older ones follow, if any.

    They include its jobs' failures that name no output, which are filed under those jobs.
    """
    check_size("first", first)
    found = {}
    for holder in (dataset, *(link.start for link in writing_jobs(view, [dataset]))):
        start = after and collections.key(holder, after)
        page = collections.RUNS.scan(
            view.reader, holder, after=start, limit=first + 1, reverse=True
        )
        for run in page.values():
            found[collections.key(run.finished_at, run.id)] = replace(run, dataset=dataset)
    keys = sorted(found, reverse=True)[:first]
    return [found[key] for key in keys], keys[-1] if keys and len(found) > first else None


def edges_around(view: View, node_id: str) -> list[Edge]:
    """Every edge that starts or ends at a node."""
    found = {
        edge.link: edge
        for direction in Direction
        for edge in view.reader.edges([node_id], list(EdgeKind), direction)
    }
    return [found[link] for link in sorted(found)]


def columns_of(view: View, table_ids: Collection[str]) -> dict[str, list[Node]]:
    """Each table's columns, in their declared order."""
    links = view.reader.links(table_ids, [EdgeKind.HAS_COLUMN], Direction.DOWNSTREAM)
    nodes = view.nodes(link.end for link in links)
    columns: dict[str, list[Node]] = {each: [] for each in table_ids}
    for link in links:
        columns[link.start].append(nodes[link.end])
    for each in columns.values():
        each.sort(key=lambda column: (column.props.get("position", 2**31), column.id))
    return columns
