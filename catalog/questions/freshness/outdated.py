"""What was built from content that has since changed. Derived from data, never from marks."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Annotated

from msgspec import Struct

from catalog.graph.reports import through_fields
from catalog.graph.view import View
from catalog.graph.walks import Walk
from catalog.model import ids
from catalog.model.graph import Link, Node
from catalog.model.kinds import TABLE_DATA_FLOW, Direction, EdgeKind, NodeKind
from catalog.model.props import AsOf, Version
from catalog.model.runs import Run
from catalog.model.versions import as_of, build_of, has_seen, inputs_read, may_have_other_contract
from catalog.questions.runs import RECENT, last_success, recent_runs, runs_of
from catalog.store.bfs import levels, links_beyond
from catalog.store.collections import ACCEPTED, NAMES, key
from catalog.store.summary.records import Listed, among, listed

_CONTRACT_VERSION = "contract as of "
_READ_BY = (EdgeKind.FEEDS, EdgeKind.ANALYZED_IN)


class Outdated(Struct, frozen=True):
    """A change to `table` that a node has not caught up with."""

    table: Annotated[str, "The table that changed."]
    version: Annotated[str, "The table's current version."]
    changed_at: Annotated[str, "When it changed, in ISO 8601 and UTC."]
    run: Annotated[str | None, "The id of the run that changed it, if known."] = None

    @property
    def is_of_contract(self) -> bool:
        """Whether it is the table's contract that has changed, under rows that it still has."""
        return self.version.startswith(_CONTRACT_VERSION)


def outdated_by(view: View, node_ids: Collection[str]) -> dict[str, list[Outdated]]:
    columns = view.nodes(each for each in node_ids if each.startswith(NodeKind.COLUMN.prefix))
    judged_by = {each: each for each in node_ids}
    judged_by |= {each: node.props.get("dataset", each) for each, node in columns.items()}
    starts = set(judged_by.values())
    above = levels(view.reader, starts, TABLE_DATA_FLOW, Direction.UPSTREAM)
    links = [link for level in above for link in level]
    missed = _missed_changes(view, starts | {link.start for link in links}, links)
    causes = _spread(view, list(missed), links)
    return {each: causes.get(judged_by[each], []) for each in node_ids}


def all_outdated(view: View) -> dict[str, list[Outdated]]:
    """Every outdated node in the catalog."""

    def find() -> dict[str, list[Outdated]]:
        missed = _all_missed_changes(view)
        behind = {node_id for node_id, _ in missed}
        below = links_beyond(view.reader, behind, TABLE_DATA_FLOW, Direction.DOWNSTREAM)
        return dict(sorted(_spread(view, missed, below).items()))

    return view.per_commit("outdated", find)


def _all_missed_changes(view: View) -> list[tuple[str, Outdated]]:
    """Looks only at the nodes that the summary says may be behind, and at their inputs."""
    reader = view.reader
    by_runs = reader.links(listed(reader, Listed.UNVERSIONED), _READ_BY, Direction.DOWNSTREAM)
    suspects = {*listed(reader, Listed.BEHIND), *(link.end for link in by_runs)}
    links = reader.links(suspects, _READ_BY, Direction.UPSTREAM)
    insights = reader.links(suspects, [EdgeKind.PRODUCED], Direction.DOWNSTREAM)
    suspects |= {link.end for link in insights}
    # An input that is read by an alias need not have an edge to its reader.
    read = {name for node in view.nodes(suspects).values() for name, _ in inputs_read(node)}
    aliases = NAMES.get(reader, read - view.nodes(read).keys()).values()
    inputs = {provider.node for alias in aliases for provider, _ in alias.providers}
    inputs |= {link.start for link in links}
    missed = _missed_changes(view, suspects | inputs, links + insights)
    return [(node_id, cause) for node_id, cause in missed if node_id in suspects]


def _spread(
    view: View, missed: list[tuple[str, Outdated]], links: list[Link]
) -> dict[str, list[Outdated]]:
    """Propagates each change from the tables that missed it, up to a node that accepted it."""
    missed_by = defaultdict(set)
    for node_id, cause in missed:
        missed_by[cause].add(node_id)
    if not missed_by:
        return {}
    accepted = view.per_commit("accepted", lambda: ACCEPTED.scan(view.reader))
    children = defaultdict(set)
    for link in links:
        children[link.start].add(link.end)

    def accepts(node_id: str, cause: Outdated) -> bool:
        event = accepted.get(key(node_id, cause.table))
        return event is not None and event.version == cause.version

    causes = defaultdict(list)
    for cause in sorted(missed_by, key=lambda each: (each.changed_at, each.table)):
        frontier = set() if accepts(cause.table, cause) else missed_by[cause]
        seen = set() if cause.is_of_contract else {cause.table}
        reached: dict[str, int] = {}
        while frontier := {each for each in frontier - seen if not accepts(each, cause)}:
            seen |= frontier
            reached |= dict.fromkeys(frontier, 1)
            frontier = {child for each in frontier for child in children[each]}
        if starts := sorted(missed_by[cause] & reached.keys()):
            walk = Walk(starts[0], Direction.DOWNSTREAM, TABLE_DATA_FLOW, reached)
            for each in through_fields(view, walk, also_from=starts).depths:
                causes[each].append(cause)
    return dict(causes)


def _missed_changes(
    view: View, subgraph: set[str], links: list[Link]
) -> Iterator[tuple[str, Outdated]]:
    nodes = view.nodes(each for each in subgraph if each.startswith(("dataset:", "insight:")))
    yield from missed_inputs(view, nodes.values())
    yield from _missed_without_runs(view, nodes, links)
    yield from ((each.table, each) for each in _changed_contracts(view, nodes.values()))

    # An insight records no version, only when it was made.
    analyzed = {link.start for link in links if link.kind is EdgeKind.ANALYZED_IN}
    versions = _versions(view, [nodes[each] for each in analyzed & nodes.keys()])
    latest = {table: _change(table, version) for table, version in versions.items()}
    tables_of = defaultdict(list)
    for link in links:
        if link.kind is EdgeKind.ANALYZED_IN and link.start in latest:
            tables_of[link.end].append(link.start)
    for link in links:
        if link.kind is EdgeKind.PRODUCED and (made := nodes[link.end].props.get("created_at")):
            for table in tables_of[link.start]:
                if made < latest[table].changed_at:
                    yield link.end, latest[table]


def _changed_contracts(view: View, nodes: Iterable[Node]) -> Iterator[Outdated]:
    """The tables with rows of another contract than that of their last run, or one synced since."""
    differing = []
    for node in filter(may_have_other_contract, nodes):
        if change := node.props.get("details", {}).get("contract_changed"):
            yield Outdated(node.id, _CONTRACT_VERSION + change["at"], change["at"], change["run"])
        else:
            differing.append(node.id)
    if not differing:
        return
    from catalog.questions.history.revisions import changes_since

    runs = {t: last_success(found) for t, found in recent_runs(view, differing).items()}
    ran_at = {table: run.started_at if (run := runs.get(table)) else "" for table in differing}
    for at, changes in changes_since(view.reader, min(ran_at.values())):
        for each in changes.nodes:
            if at > ran_at.get(each.id, at) and build_of(each.before) != build_of(each.after):
                del ran_at[each.id]
                yield Outdated(each.id, _CONTRACT_VERSION + at, at)


def _missed_without_runs(
    view: View, nodes: dict[str, Node], links: list[Link]
) -> Iterator[tuple[str, Outdated]]:
    """Nothing shows that a table with no recorded run has caught up with a rewritten input."""
    feeds = [
        link
        for link in links
        if link.kind is EdgeKind.FEEDS and link.start != link.end
        if link.start in nodes and link.end in nodes
        if not {"version", "input_versions"} & nodes[link.end].props.keys()
    ]
    versions = _versions(view, [nodes[each] for each in {e for a, _, b in feeds for e in (a, b)}])
    feeds = [link for link in feeds if link.start in versions and link.end not in versions]
    rewritten = _rewritten(view, {link.start: versions[link.start] for link in feeds})
    for table, _, reader in feeds:
        if table in rewritten:
            yield reader, _change(table, versions[table])


def _rewritten(view: View, versions: dict[str, Version]) -> set[str]:
    """The tables whose current version is not their first."""

    def ran_before(table: str, runs: list[Run]) -> bool:
        version = versions[table]
        # A run that writes the same content again names the version of the run that made it.
        writers = (version.get("run"), ids.run(version["id"]))
        earlier = [r for r in runs if r.finished_at <= version["at"] and r.id not in writers]
        return last_success(earlier) is not None

    found = {table for table, version in versions.items() if "replaces" in version}
    unsure = versions.keys() - found
    for most in (3, RECENT, None):  # The run before the last usually tells.
        runs = runs_of(view, unsure, most)
        found |= {table for table in unsure if ran_before(table, runs[table])}
        unsure = {table for table in unsure - found if len(runs[table]) == most}
    return found


def missed_inputs(view: View, subgraph: Collection[Node]) -> Iterator[tuple[str, Outdated]]:
    """Each of these tables with each change that the last run to read that input did not see."""
    reads = {node.id: read for node in subgraph if (read := inputs_read(node))}
    for table, name, started in _unnamed_reads(view, subgraph):
        reads.setdefault(table, []).insert(0, (name, started))
    names = {name for read in reads.values() for name, _ in read}
    inputs = view.nodes(names)
    merged_into = _merged(names - inputs.keys(), [*subgraph, *inputs.values()])
    versions = _versions(view, (inputs | view.nodes(merged_into.values())).values())
    for node_id, read in reads.items():
        for table, seen in {merged_into.get(name, name): seen for name, seen in read}.items():
            if table in versions and not has_seen(seen, versions[table]):
                yield node_id, _change(table, versions[table])


def _unnamed_reads(view: View, subgraph: Collection[Node]) -> Iterator[tuple[str, str, AsOf]]:
    """A writer that names no input is taken to have read all that feeds its table."""
    run_of = {
        table.id: run
        for table in subgraph
        for claim in table.claims
        if claim.props.get("input_versions") == {}
        if (version := claim.props.get("version")) and version == table.props.get("version")
        if (run := version.get("run"))
    }
    if not run_of:
        return
    runs = view.nodes(run_of.values())
    for parent, _, table in view.reader.links(run_of, [EdgeKind.FEEDS], Direction.UPSTREAM):
        if parent != table and (last := runs.get(run_of[table])):
            yield table, parent, as_of(last.props["created_at"])


def _versions(view: View, tables: Collection[Node]) -> dict[str, Version]:
    """A job that has moved on to other tables no longer claims a version, but its run is kept."""
    versions = {each.id: version for each in tables if (version := each.props.get("version"))}
    unclaimed = [each.id for each in tables if each.id not in versions]
    for table, runs in recent_runs(view, among(view.reader, Listed.UNVERSIONED, unclaimed)).items():
        if (run := last_success(runs)) and run.job:
            versions[table] = {"id": ids.key_of(run.id), "at": run.finished_at, "run": run.id}
    return versions


def _merged(names: set[str], nodes: Iterable[Node]) -> dict[str, str]:
    """The node that each of these tables has become, since a run elsewhere named it."""
    if not names:
        return {}
    return {alias: node.id for node in nodes for alias in names.intersection(node.aliases)}


def _change(table: str, version: Version) -> Outdated:
    return Outdated(table, version["id"], version["at"], version.get("run"))
