"""Where to look for what is outdated. The lists may hold too much, but never too little.

A table is left out when an edge shows each input that it has read, at a version that it has seen.
Whether the others have missed anything can depend on runs and history, so the question decides.
"""

from collections import Counter

from catalog.model.graph import Link, Node
from catalog.model.kinds import EdgeKind, NodeKind
from catalog.model.versions import has_seen, inputs_read, may_have_other_contract
from catalog.store.collections import RUNS, key
from catalog.store.protocol import Reader
from catalog.store.summary.change import AFTER, BEFORE, SIDES, Change, Records
from catalog.store.summary.records import Listed, entry

_DATASET = NodeKind.DATASET.prefix
_TABLES = (_DATASET, NodeKind.SOURCE.prefix)
_RUN_OF_A_TABLE = key(RUNS.name, _DATASET)
_INTO_READERS = (EdgeKind.FEEDS, EdgeKind.ANALYZED_IN)
_RUNS_IN_A_SCAN = 1_000


def list_behind(change: Change) -> None:
    """Each read counts 1 against a table, and an edge from that input takes it back."""
    states = {
        side: {each: _state(node) for each, node in nodes.items() if each.startswith(_TABLES)}
        for side, nodes in change.written.items()
    }
    for side, tables in states.items():
        for table in tables:
            node = change.written[side][table]
            for name in dict(inputs_read(node)):
                change.counters[entry(Listed.BEHIND, name, table)] += side
            if may_have_other_contract(node):
                change.entries[entry(Listed.BEHIND, "contract", table)] += side
    before, after = states.values()
    changed = {each for each in before.keys() & after.keys() if before[each] != after[each]}
    links = change.links_at(changed, _INTO_READERS)
    same = change.untouched({end for side in SIDES for link in links[side] for end in link[::2]})
    for side in SIDES:
        nodes = same | change.written[side]
        for link in links[side]:
            if link.start.startswith(_TABLES) and link.start in nodes and link.end in nodes:
                _count_edge(change, side, link, nodes[link.start], nodes[link.end])


def list_unversioned(change: Change) -> None:
    """The tables that have runs and no claimed version, for which a run may give one."""
    records = change.write.records
    runs = [each for each in records if each.startswith(_RUN_OF_A_TABLE)]
    gaining = {_table_of(each) for each in runs if records[each]}
    touched = Counter(map(_table_of, runs))
    had, has = (
        {each for each, node in change.written[side].items() if "version" in node.props}
        for side in (BEFORE, AFTER)
    )
    same = change.untouched(set(touched))
    kept = (had & has) | {each for each, node in same.items() if "version" in node.props}

    def keeps_a_run(table: str) -> bool:
        prefix = key(RUNS.name, table)
        stored = change.reader.scan(f"{prefix}\t", f"{prefix}\n", touched[table] + 1)
        return any(each not in records for each, _ in stored)

    for table in {*touched, *had, *has} - kept:
        is_listed = table not in has and (table in gaining or keeps_a_run(table))
        change.out.records[entry(Listed.UNVERSIONED, table)] = "1" if is_listed else None


def one_run_each(reader: Reader) -> Records:
    """A stored run of every table that has one, which is all that the summary needs of them."""
    found: dict[str, tuple[str, str]] = {}
    low, high = _RUN_OF_A_TABLE, _RUN_OF_A_TABLE.replace(":", ";")
    while batch := reader.scan(low, high, _RUNS_IN_A_SCAN):
        found |= {_table_of(each): (each, run) for each, run in batch}
        low = key(RUNS.name, _table_of(batch[-1][0])) + "\n"
    return dict(found.values())


def _state(table: Node) -> object:
    """All of a table that `_count_edge` looks at."""
    return table.props.get("version"), inputs_read(table), _answers_for_all(table), table.aliases


def _answers_for_all(table: Node) -> bool:
    """Whether it is held to every input, as it has no run or one that names no input."""
    unnamed = any(claim.props.get("input_versions") == {} for claim in table.claims)
    return unnamed or not ("version" in table.props or "input_versions" in table.props)


def _count_edge(change: Change, side: int, link: Link, table: Node, reader: Node) -> None:
    is_table = reader.id.startswith(_TABLES)
    reads = dict(inputs_read(reader)) if is_table else {}
    names = reads and reads.keys() & {table.id, *table.aliases}
    for name in names:
        change.counters[entry(Listed.BEHIND, name, reader.id)] -= side
    if not (version := table.props.get("version")):
        return
    if names:
        is_behind = not all(has_seen(reads[name], version) for name in names)
    else:
        is_behind = not is_table or _answers_for_all(reader)
    if is_behind:
        change.entries[entry(Listed.BEHIND, link.kind, table.id, reader.id)] += side


def _table_of(run_key: str) -> str:
    return run_key.split("\t")[1]
