"""A job that succeeds again with the same lineage makes no revision, only an entry in a list.

The graph still gets the new run and its tables' versions. The entry is enough to undo that, and
is used only where undoing it gives back exactly what there was.
"""

from collections.abc import Mapping
from typing import cast

from msgspec.structs import replace

from catalog.model import ids
from catalog.model.claims import Evidence
from catalog.model.graph import Claimed, Edge, Link, Node
from catalog.model.kinds import EdgeKind, NodeKind, Precedence
from catalog.model.props import Props
from catalog.model.records import Changes, EdgeChange, NodeChange, Rerun
from catalog.model.runs import Outcome
from catalog.store.collections import LATEST_RERUNS, RERUNS, key
from catalog.store.protocol import Reader, Write
from catalog.sync.relink import GraphDiff

_OF_A_RUN = dict.fromkeys(["version", "input_versions"])
_TABLES_IN_A_RECORD = 16


def record_rerun(reader: Reader, write: Write, diff: GraphDiff, job: str, at: str) -> bool:
    """Whether the difference is only that one successful run has displaced another."""
    if not job.startswith(NodeKind.JOB.prefix) or diff.raised or diff.cleared:
        return False
    old = [before for before, after in diff.nodes.values() if before and not after]
    new = [after for before, after in diff.nodes.values() if after and not before]
    tables = {each: (a, b) for each, (a, b) in diff.nodes.items() if a and b}
    if len(old) != 1 or len(new) != 1 or not all(map(_is_a_success, old + new)):
        return False
    if any({**a.props, **_OF_A_RUN} != {**b.props, **_OF_A_RUN} for a, b in tables.values()):
        return False
    props = old[0].props
    times = props.get("created_at", ""), props.get("updated_at", "")
    pipeline = props.get("details", {}).get("pipeline_run_id", "")
    latest, revision = RERUNS.one(reader, LATEST_RERUNS) or [], reader.state.revision
    if latest and latest[-1].revision == revision:
        at = max(at, latest[-1].at)  # They are undone in order, whatever the writers' clocks say.
    number, displaced = latest[-1].number + 1 if latest else 1, (old[0].name, *times, pipeline)
    rerun = Rerun(revision, at, number, new[0].id, job, dict.fromkeys(tables), *displaced)
    for table, (before, after) in tables.items():
        if _undone(rerun, after) != before.claims:
            said = next((each.props for each in before.claims if _is_of(job, each)), Props())
            rerun.tables[table] = cast(Props, {k: v for k, v in said.items() if k in _OF_A_RUN})
    undo = changes_of_rerun(rerun, {each: after for each, (_, after) in tables.items()})
    nodes = {each: before.claims if before else () for each, (before, _) in diff.nodes.items()}
    edges = {link: before for link, (before, _) in diff.edges.items()}
    if {e.id: e.before for e in undo.nodes} != nodes or {
        e.link: e.before for e in undo.edges
    } != edges:
        return False
    if sum(len(each.tables) for each in latest) >= _TABLES_IN_A_RECORD:
        RERUNS.put(write, key(latest[-1].revision, latest[-1].at, latest[-1].number), latest)
        latest = []
    RERUNS.put(write, LATEST_RERUNS, [*latest, rerun])
    return True


def changes_of_rerun(rerun: Rerun, afterwards: Mapping[str, Node]) -> Changes:
    """What a revision would have stored to undo it, given its tables as it left them."""
    run, displaced = rerun.run, ids.run(rerun.displaced)
    details = {"job": rerun.job, "pipeline_run_id": rerun.pipeline_run_id}
    props = Props(
        type="openlineage",
        status=Outcome.SUCCEEDED.value,
        created_at=rerun.started_at,
        updated_at=rerun.finished_at,
        details={name: value for name, value in details.items() if value},
    )
    claim = Claimed(rerun.job, Precedence.RUNTIME, rerun.displaced, props, count=len(rerun.tables))
    nodes, edges = [NodeChange(run), NodeChange(displaced, (claim,))], list[EdgeChange]()
    evidence = (Evidence("outputs", row=displaced, source=rerun.job),)
    for table in rerun.tables:
        nodes.append(NodeChange(table, _undone(rerun, afterwards[table]), afterwards[table].claims))
        wrote = Edge(displaced, EdgeKind.WROTE, table, evidence)
        edges += EdgeChange(Link(run, EdgeKind.WROTE, table)), EdgeChange(wrote.link, wrote)
    return Changes(tuple(nodes), tuple(edges))


def _undone(rerun: Rerun, table: Node) -> tuple[Claimed, ...]:
    def earlier(claim: Claimed) -> Claimed:
        run, inputs = rerun.displaced, claim.props.get("input_versions", {})
        usual = Props(
            version={"id": run, "at": rerun.finished_at, "run": ids.run(run)},
            input_versions={each: {"at": rerun.started_at} for each in inputs},
        )
        return replace(claim, props=claim.props | (rerun.tables[table.id] or usual))

    return tuple(earlier(each) if _is_of(rerun.job, each) else each for each in table.claims)


def _is_of(job: str, claim: Claimed) -> bool:
    return claim.source == job and "version" in claim.props


def _is_a_success(node: Node) -> bool:
    return node.kind is NodeKind.RUN and node.props.get("status") == Outcome.SUCCEEDED
