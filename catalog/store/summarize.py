"""What a write does to the summary. It costs what the write touches, not what the catalog holds.

Each part takes back what the touched nodes, edges and findings contributed, and adds what they
will. So summarizing a whole catalog is summarizing one write that adds it to an empty one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b

from msgspec import json
from msgspec.structs import replace

from catalog.model import ids
from catalog.model.areas import CATALOG, MEMBER_KINDS, area_of, parent_of
from catalog.model.findings import Finding, reading_order
from catalog.model.graph import Link, Node
from catalog.model.kinds import TABLE_DATA_FLOW, Direction, EdgeKind, NodeKind
from catalog.store.collections import FINDINGS, RUNS, key
from catalog.store.protocol import Reader, Write
from catalog.store.summary import (
    FINDINGS_IN_ORDER,
    FINDINGS_ON,
    LISTS,
    TALLIES,
    WORDS,
    Listed,
    Tally,
    subject_of,
    words_in,
)

Records = dict[str, str | None]

_MEMBERS = tuple(kind.prefix for kind in MEMBER_KINDS)
_COLUMN, _DATASET = NodeKind.COLUMN.prefix, NodeKind.DATASET.prefix
_TO_OWNER = (EdgeKind.OWNED_BY, EdgeKind.CREATED_BY)
_RUN_OF_A_TABLE = key(RUNS.name, _DATASET)
_CONTROL = re.compile(r"[\x00-\x1f]")
_LONGEST_IN_A_KEY = 600
_RUNS_IN_A_SCAN = 1_000


def with_summary(reader: Reader, write: Write) -> Write:
    return replace(write, records=write.records | summarized(reader, write))


def summarized(reader: Reader, write: Write) -> Records:
    """The records to commit with a write. `reader` sees the catalog as it is before it."""
    change = _Change(reader, write)
    change.count_nodes()
    change.count_flows()
    change.count_findings()
    change.list_unowned()
    return change.records() | runs_listed(reader, write)


def runs_listed(reader: Reader, write: Write) -> Records:
    """The part of `summarized` that follows from runs."""
    runs = [each for each in write.records if each.startswith(_RUN_OF_A_TABLE)]
    gaining = {_table_of(each) for each in runs if write.records[each]}
    losing = Counter(table for each in runs if (table := _table_of(each)) not in gaining)

    def keeps_a_run(table: str) -> bool:
        prefix = key(RUNS.name, table)
        stored = reader.scan(f"{prefix}\t", f"{prefix}\n", losing[table] + 1)
        return any(each not in write.records for each, _ in stored)

    emptied = (_entry(Listed.WITH_RUNS, table) for table in losing if not keeps_a_run(table))
    return dict.fromkeys(emptied) | {_entry(Listed.WITH_RUNS, table): "1" for table in gaining}


def one_run_each(reader: Reader) -> Records:
    """A stored run of every table that has one, which is all that the summary needs of them."""
    found: dict[str, tuple[str, str]] = {}
    low, high = _RUN_OF_A_TABLE, _RUN_OF_A_TABLE.replace(":", ";")
    while batch := reader.scan(low, high, _RUNS_IN_A_SCAN):
        found |= {_table_of(each): (each, run) for each, run in batch}
        low = key(RUNS.name, _table_of(batch[-1][0])) + "\n"
    return dict(found.values())


class _Change:
    def __init__(self, reader: Reader, write: Write) -> None:
        self._reader = reader
        self._write = write
        self._added = [edge.link for edge in write.added_edges]
        self._removed = set(write.removed_edges)
        self._before = reader.nodes([*write.removed_nodes, *(n.id for n in write.changed_nodes)])
        self._after = {node.id: node for node in (*write.added_nodes, *write.changed_nodes)}
        self._new = self._after.keys() - self._before.keys()
        self._tallies: Counter[tuple[str, str, str]] = Counter()  # area, field of Tally, name
        self._texts: Counter[str] = Counter()
        self._entries: Counter[str] = Counter()
        self._out = Write()
        self._areas = {
            sign: {n.id: area_of(n.id, n.props) for n in nodes.values() if _has_area(n)}
            for sign, nodes in self._sides()
        }

    def count_nodes(self) -> None:
        for sign, nodes in self._sides():
            for node in nodes.values():
                for text in _texts(node):
                    self._texts[text] += sign
                if node.props.get("pii"):
                    self._entries[_entry(Listed.PII, node.id)] += sign
                if node.id.startswith(_COLUMN):
                    self._tallies[CATALOG, "kinds", NodeKind.COLUMN.value] += sign
                elif node.id.startswith(_MEMBERS):
                    self._count_member(node, self._areas[sign][node.id], sign)

    def count_flows(self) -> None:
        before, after = self._areas[-1], self._areas[1]
        moved = [each for each in before.keys() & after.keys() if before[each] != after[each]]
        stored = {link for way in Direction for link in self._stored(moved, TABLE_DATA_FLOW, way)}
        old = [link for link in stored | self._removed if link.kind in TABLE_DATA_FLOW]
        new = [e for e in (*stored - self._removed, *self._added) if e.kind in TABLE_DATA_FLOW]
        ends = {end for link in (*old, *new) for end in (link.start, link.end)}
        untouched = self._reader.nodes(ends - self._before.keys() - self._after.keys())
        same = {each: area_of(each, n.props) for each, n in untouched.items() if _has_area(n)}
        pairs: Counter[tuple[str, str]] = Counter()
        for sign, links in ((-1, old), (1, new)):
            areas = same | self._areas[sign]
            for start, _, end in links:
                if start in areas and end in areas and areas[start] != areas[end]:
                    pairs[areas[start], areas[end]] += sign
        for (start, end), count in pairs.items():
            for field, near, far in (("outflows", start, end), ("inflows", end, start)):
                if parent_of(near) != parent_of(far):
                    far = parent_of(far)
                    self._tallies[parent_of(near), field, far] += count
                self._tallies[near, field, far] += count

    def count_findings(self) -> None:
        written = {k: v for k, v in self._write.records.items() if k.startswith("finding\t")}
        steps: defaultdict[str, Counter[Finding]] = defaultdict(Counter)
        for sign, values in ((-1, self._reader.records(written)), (1, written)):
            for value in filter(None, values.values()):
                finding = json.decode(value, type=FINDINGS.type)
                steps[_subject(finding)][finding] += sign
        before, after = self._areas[-1], self._areas[1]
        moved = (
            each for each in before.keys() | after.keys() if before.get(each) != after.get(each)
        )
        subjects = {*steps, *map(subject_of, moved)}
        stored = FINDINGS_ON.get(self._reader, subjects)
        old = {each: Counter(dict(stored.get(each, ()))) for each in stored.keys() | steps.keys()}
        new = {each: found + steps.get(each, Counter()) for each, found in old.items()}
        for subject in steps:
            self._save_findings(subject, old[subject], new[subject])

        # A finding on a column counts for its table, whose kind the column's id does not say.
        held = {f for side in (old, new) for found in side.values() for f in found}
        holders = {holder for finding in held for holder in _holders(finding)}
        untouched = self._reader.nodes(holders - self._before.keys() - self._after.keys())
        same = {each: area_of(each, n.props) for each, n in untouched.items() if _has_area(n)}
        for sign, side in ((-1, old), (1, new)):
            areas = same | self._areas[sign]
            for finding in (each for found in side.values() for each in found):
                inner = next(filter(None, map(areas.get, _holders(finding))), CATALOG)
                for area in {CATALOG, parent_of(inner), inner}:
                    self._tallies[area, "findings", finding.severity.value] += sign

    def list_unowned(self) -> None:
        """A node is unowned if neither it nor anything that it inherits from has an owner."""
        touched = {child for child, _ in _ties((*self._added, *self._removed))}
        affected = touched | {each for each in self._new if each.startswith(_MEMBERS)}
        frontier = touched - self._new
        while frontier:
            links = self._stored(frontier, [EdgeKind.PART_OF], Direction.UPSTREAM)
            links += self._stored(_of(NodeKind.ANALYSIS, frontier), [EdgeKind.PRODUCED])
            frontier = {child for child, _ in _ties(links)} - affected
            affected |= frontier
        gone = self._before.keys() - self._after.keys()
        members = {each for each in affected | gone if each.startswith(_MEMBERS)}
        entries = {each: _entry(Listed.UNOWNED, ids.kind_of(each), each) for each in members}
        were = self._reader.records([entries[each] for each in members - self._new])
        are = members - gone - self._owned(members - gone)
        for each, entry in entries.items():
            step = (each in are) - (entry in were)
            self._entries[entry] += step
            self._tallies[CATALOG, "unowned", ids.kind_of(each).value] += step

    def records(self) -> Records:
        words: Counter[str] = Counter()
        for text, step in self._texts.items():
            for word in words_in(text) if step else ():
                words[word] += step
        steps = {word: step for word, step in words.items() if step}
        counted = WORDS.get(self._reader, steps)
        for word, step in steps.items():
            count = counted.get(word, 0) + step
            self._out.records[key(WORDS.name, word)] = str(count) if count else None
        self._save_tallies()
        entries = {each: "1" if step > 0 else None for each, step in self._entries.items() if step}
        return self._out.records | entries

    def _sides(self) -> tuple[tuple[int, dict[str, Node]], ...]:
        return (-1, self._before), (1, self._after)

    def _count_member(self, node: Node, inner: str, sign: int) -> None:
        outer, kind, props = parent_of(inner), node.kind, node.props
        self._entries[_entry(Listed.MEMBERS, outer, inner, node.id)] += sign
        self._tallies[CATALOG, "parts", outer] += sign
        self._tallies[outer, "parts", inner] += sign
        for area in (CATALOG, outer, inner):
            self._tallies[area, "kinds", kind.value] += sign
            if kind is NodeKind.DATASET:
                self._tallies[area, "layers", props.get("layer", "")] += sign
        if kind is NodeKind.DATASET and props.get("slo"):
            self._entries[_entry(Listed.WITH_SLO, node.id)] += sign
        if "version" in props or "input_versions" in props or _contract_changed(node):
            self._entries[_entry(Listed.WITH_VERSION, node.id)] += sign

    def _save_findings(self, subject: str, old: Counter[Finding], new: Counter[Finding]) -> None:
        for finding in old.keys() - new.keys():
            FINDINGS_IN_ORDER.remove(self._out, _place(finding))
        for finding in new.keys() - old.keys():
            FINDINGS_IN_ORDER.put(self._out, _place(finding), finding)
        if new:
            FINDINGS_ON.put(self._out, subject, sorted(new.items(), key=lambda e: _place(e[0])))
        else:
            FINDINGS_ON.remove(self._out, subject)

    def _save_tallies(self) -> None:
        steps = {each: step for each, step in self._tallies.items() if step}
        areas = {area for area, _, _ in steps}
        tallies = {area: Tally() for area in areas} | TALLIES.get(self._reader, areas)
        for (area, field, name), step in steps.items():
            counts = getattr(tallies[area], field)
            counts[name] = counts.get(name, 0) + step
            if not counts[name]:
                del counts[name]
        for area, tally in tallies.items():
            # Sorted, so that equal counts are equal records whatever their history.
            encoded = json.encode(tally, order="sorted").decode() if tally != Tally() else None
            self._out.records[key(TALLIES.name, area)] = encoded

    def _owned(self, node_ids: set[str]) -> set[str]:
        added = defaultdict(list)
        for child, parent in _ties(self._added) if node_ids else ():
            added[child].append(parent)
        heirs: defaultdict[str | None, list[str]] = defaultdict(list)
        seen, frontier = set(node_ids), node_ids
        while frontier:
            links = self._stored(frontier, [*_TO_OWNER, EdgeKind.PART_OF])
            insights = _of(NodeKind.INSIGHT, frontier)
            links += self._stored(insights, [EdgeKind.PRODUCED], Direction.UPSTREAM)
            ties = [*_ties(link for link in links if link not in self._removed)]
            ties += ((child, parent) for child in frontier for parent in added[child])
            for child, parent in ties:
                heirs[parent].append(child)
            frontier = {parent for _, parent in ties if parent} - seen
            seen |= frontier
        owned: set[str] = set()
        frontier = set(heirs[None])
        while frontier:
            owned |= frontier
            frontier = {child for each in frontier for child in heirs[each]} - owned
        return owned

    def _stored(
        self,
        node_ids: Iterable[str],
        kinds: Collection[EdgeKind],
        direction: Direction = Direction.DOWNSTREAM,
    ) -> list[Link]:
        existing = set(node_ids) - self._new
        return self._reader.links(existing, kinds, direction) if existing else []


def _has_area(node: Node) -> bool:
    """A domain, a system or a contract is no member of its area, but its findings count there."""
    if node.id.startswith(_MEMBERS):
        return True
    return "domain" in node.props and not node.id.startswith(_COLUMN)


def _texts(node: Node) -> Iterator[str]:
    if not node.id.startswith(NodeKind.RUN.prefix):
        props = node.props
        yield from (node.name, props.get("title", ""), props.get("description", ""))
        yield from props.get("tags", ())


def _contract_changed(node: Node) -> bool:
    return "contract_changed" in node.props.get("details", {})


def _ties(links: Iterable[Link]) -> Iterator[tuple[str, str | None]]:
    """Each node with what it inherits owners from, or with None if the link gives it one."""
    for start, kind, end in links:
        if kind in _TO_OWNER:
            yield start, None
        elif kind is EdgeKind.PART_OF:
            yield start, end
        elif kind is EdgeKind.PRODUCED:
            yield end, start


def _of(kind: NodeKind, node_ids: Iterable[str]) -> list[str]:
    return [each for each in node_ids if each.startswith(kind.prefix)]


def _subject(finding: Finding) -> str:
    return subject_of(finding.node) if finding.node else _in_a_key(f"/{finding.file}")


def _holders(finding: Finding) -> list[str]:
    if finding.node and finding.node.startswith(_COLUMN):
        return [prefix + subject_of(finding.node) for prefix in _MEMBERS[:3]]
    return [finding.node] if finding.node else []


def _place(finding: Finding) -> str:
    severity, file, line, code, message = reading_order(finding)
    digest = blake2b(json.encode(finding), digest_size=8).hexdigest()
    return key(severity, _in_a_key(file), line, _in_a_key(code), _in_a_key(message), digest)


def _in_a_key(text: str) -> str:
    return _CONTROL.sub(" ", text[:_LONGEST_IN_A_KEY])


def _entry(which: Listed, *parts: str) -> str:
    return "\t".join((LISTS.name, which, *parts))


def _table_of(run_key: str) -> str:
    return run_key.split("\t")[1]
