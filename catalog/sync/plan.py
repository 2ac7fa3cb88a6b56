"""Plans one sync: replaces a source's claims, and nothing else. Reads the store, never writes."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from catalog.model import time
from catalog.model.claims import Claims
from catalog.model.findings import Finding
from catalog.model.graph import Node
from catalog.model.kinds import NodeKind, SourceKind
from catalog.model.records import Counts, Revision, SourceState
from catalog.model.usage import Usage
from catalog.store import collections
from catalog.store.collections import StoredUnit, key
from catalog.store.protocol import Reader, Write
from catalog.sync import guards, history, outbox
from catalog.sync.canonical import alike, canonical
from catalog.sync.conflicts import update_conflicts
from catalog.sync.corrections import Signature, log_corrections, replace_corrections
from catalog.sync.cycles import update_cycles
from catalog.sync.deprecated import update_deprecated
from catalog.sync.job_renames import foreign_renames, without_renames
from catalog.sync.likely_renames import proposal, update_likely_renames
from catalog.sync.relink import GraphDiff, relink
from catalog.sync.renames import follow_renames
from catalog.sync.reruns import record_rerun
from catalog.sync.reuse import revise_for_reuse
from catalog.sync.units import Progress, Units, digest


@dataclass(frozen=True)
class SyncRequest:
    name: str
    claims: Claims
    units: Units
    named: bool = True  # False: the name is only the source's kind
    force: bool = False
    overdue_after_seconds: float | None = None
    by_steward: bool = True  # False: a server got it from a token that may sync, and no more
    is_draft: bool = False  # it is only checked or compared, and never committed
    signature: Signature | None = None  # of a correction by hand, which alone may write its source


class SyncReport(Struct, frozen=True):
    """What a sync changed, or in a dry run would change."""

    source: str
    revision: int
    changed: bool
    nodes: Counts
    edges: Counts
    new_findings: list[Finding]
    cleared_findings: int
    notes: list[str] = []  # what became of the open marks that it disturbed
    logic_changed: list[str] = []  # the tables and analyses whose SQL or steps mean something else


def plan_sync(reader: Reader, request: SyncRequest) -> tuple[Write, SyncReport]:
    name, claims = request.name, request.claims
    collection = collections.source_collection(name)
    known = collection.one(reader, name)
    if request.signature is None:
        guards.check_source(reader, name, claims, known, named=request.named)

    write = Write()
    is_whole = claims.replaces is None
    stored = collections.MANIFESTS.one(reader, name) if known and is_whole else None
    manifest = stored or dict.fromkeys(claims.replaces or (), "")
    changed = request.units.changed_since(manifest)
    gone = manifest.keys() - request.units.fingerprints.keys()
    new = {key(name, each): StoredUnit(name, claims.precedence, changed[each]) for each in changed}
    replaced = [key(name, each) for each in (changed.keys() | gone) & manifest.keys()]
    old = collections.UNITS.get(reader, replaced)
    if not request.by_steward:
        guards.check_needs_no_steward(reader, name, claims.precedence, old.values(), new.values())
    diff = _replace_units(reader, write, old, new)
    if foreign := [*foreign_renames(reader, old, new, diff)]:
        new |= {each: without_renames(new[each]) for each, _, _ in foreign}
        diff = _replace_units(reader, write := Write(), old, new)
        cause = f"{name} says that it renamed a table of another namespace"
        diff.raised |= {("", proposal(table.id, to, cause, name)) for _, table, to in foreign}
    if not request.is_draft:
        update_likely_renames(reader, diff, name)
    if is_whole and (changed or gone):
        collections.MANIFESTS.put(write, name, request.units.fingerprints)

    had = known.node_count if known else 0
    gained, lost = _declared_change(diff, name)
    # The ledger is our own record, read whole or not at all, so its removals are always meant.
    if not request.force and claims.kind != SourceKind.LEDGER:
        guards.check_removal(name, had, lost)

    for run in claims.runs:
        collections.RUNS.put(write, key(run.dataset, run.finished_at, run.id), run)
    now = time.now()
    state = SourceState(
        name,
        claims.kind,
        last_attempt=now,
        last_success=now,
        location=claims.location,
        environment=claims.environment,
        git_commit=claims.git_commit,
        node_count=had + gained - lost,
        overdue_after_seconds=request.overdue_after_seconds,
    )
    if is_whole:
        _save_state(write, name, claims.state, claims.usage)
    collection.put(write, name, state)
    save_graph(write, diff)
    follow_renames(reader, write, diff)
    if record_rerun(reader, write, diff, name, now):
        diff = GraphDiff()
    report = conclude(reader, write, diff, state, request.signature)
    outbox.queue_revision(reader, write, diff, known, claims.precedence)
    return write, report


def plan_forget(
    reader: Reader, source: SourceState, *, by_steward: bool = True
) -> tuple[Write, SyncReport]:
    """Takes back all of a source's claims. Marks, runs and history stay."""
    write = Write()
    if source.name.startswith(NodeKind.JOB.prefix):  # It keeps no manifest.
        old = collections.UNITS.scan(reader, source.name)
    else:
        manifest = collections.MANIFESTS.one(reader, source.name) or {}
        old = collections.UNITS.get(reader, [key(source.name, each) for each in manifest])
    if not by_steward:
        guards.check_needs_no_steward(reader, source.name, None, old.values(), ())
    diff = _replace_units(reader, write, old, {})
    update_likely_renames(reader, diff, source.name)
    collections.MANIFESTS.remove(write, source.name)
    _save_state(write, source.name, None, None)
    collections.source_collection(source.name).remove(write, source.name)
    farewell = replace(source, last_attempt=time.now(), git_commit=None)
    save_graph(write, diff)
    return write, conclude(reader, write, diff, farewell)


def plan_failure(reader: Reader, name: str, kind: str, error: str) -> Write:
    """Notes a failed attempt. The source's claims stay as they were."""
    collection, write, now = collections.source_collection(name), Write(), time.now()
    known = collection.one(reader, name) or SourceState(name, kind, now)
    failing = replace(known, last_attempt=now, error=error)
    collection.put(write, name, failing)
    if known.error is None:
        outbox.queue(reader, write, outbox.Event(now, failing_source=failing))
    return write


def _save_state(write: Write, source: str, state: object, usage: Usage | None) -> None:
    if state is None:
        collections.STATES.remove(write, source)
    else:
        collections.STATES.put(write, source, state)
    if usage is None:
        collections.USAGE.remove(write, source)
    else:
        collections.USAGE.put(write, source, usage)


def _replace_units(
    reader: Reader, write: Write, old: dict[str, StoredUnit], new: dict[str, StoredUnit]
) -> GraphDiff:
    for unit_key in [each for each in old if alike(old[each], new.get(each))]:
        del old[unit_key], new[unit_key]
    if not (old or new):
        return GraphDiff()
    revised = revise_for_reuse(reader, old, new)
    for unit_key in old.keys() - new.keys():
        collections.UNITS.remove(write, unit_key)
    for unit_key, stored in new.items():
        collections.UNITS.put(write, unit_key, stored)
    diff = graph_diff(reader, write, old, new)
    # One that is only revised is not made again, and so is not logged.
    unlogged = [each.unit.correction.id for each in revised.values() if each.unit.correction]
    changed = replace_corrections(write, old, new)
    diff.corrections += (e for e in changed if not (e[0] and e[1] and e[1].id in unlogged))
    return diff


def graph_diff(
    reader: Reader,
    write: Write,
    old: Mapping[str, StoredUnit],
    new: Mapping[str, StoredUnit],
    progress: Progress | None = None,
) -> GraphDiff:
    """What replacing these units does to the graph and to all its findings."""
    diff = relink(reader, old, new, write, progress)
    update_conflicts(diff)
    update_cycles(reader, diff)
    update_deprecated(diff)
    return diff


def _declared_change(diff: GraphDiff, source: str) -> tuple[int, int]:
    """How many nodes the source begins, and ceases, to declare."""

    def declares(node: Node | None) -> bool:
        return node is not None and source in [c.source for c in node.claims if not c.placeholder]

    steps = [declares(after) - declares(before) for before, after in diff.nodes.values()]
    return steps.count(1), steps.count(-1)


def conclude(
    reader: Reader,
    write: Write,
    diff: GraphDiff,
    source: SourceState,
    signature: Signature | None = None,
) -> SyncReport:
    """Adds a revision to the write, if the difference is a change."""
    changes = history.changes_of(reader, write, diff)
    nodes, edges = history.counts_of(changes.nodes), history.counts_of(changes.edges)
    raised, cleared = list(changes.raised), changes.cleared
    changed = any((nodes, edges, raised, cleared, diff.corrections))
    number = reader.state.revision + changed
    if changed:
        write.revision = number
        revision = Revision(
            number, source.last_attempt, source.name, nodes, edges, source.git_commit
        )
        collections.REVISIONS.put(write, key(number), revision)
        history.save_changes(write, number, changes)
    if diff.corrections:
        log_corrections(write, number, diff, signature)
    kept = ((old, new) for old, new in diff.nodes.values() if old and new)
    logic = sorted(new.id for old, new in kept if _has_other_logic(source.name, old, new))
    return SyncReport(
        source.name, number, changed, nodes, edges, raised, len(cleared), logic_changed=logic
    )


def _has_other_logic(source: str, *sides: Node) -> bool:
    before, after = (each.logic_by(source).get("fingerprints") for each in sides)
    return bool(before and after and before["whole"] != after["whole"])


def save_graph(write: Write, diff: GraphDiff) -> None:
    for node_id, (old_node, node) in diff.nodes.items():
        if node is None:
            write.removed_nodes.append(node_id)
        else:
            (write.changed_nodes if old_node else write.added_nodes).append(node)
    for link, (old_edge, edge) in diff.edges.items():
        if edge is None:
            write.removed_edges.append(link)
        else:
            (write.changed_edges if old_edge else write.added_edges).append(edge)
    for origin, finding in diff.cleared:
        collections.FINDINGS.remove(write, _finding_key(origin, finding))
    for origin, finding in diff.raised:
        collections.FINDINGS.put(write, _finding_key(origin, finding), finding)


def _finding_key(origin: str, finding: Finding) -> str:
    return key(finding.code, finding.node or "", digest(canonical([origin, finding])))
