"""Applies the corrections that name their nodes by a pattern, to nodes as they come and go."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache

from msgspec.structs import replace

from catalog.model.findings import Finding, FindingCode, Severity
from catalog.model.graph import Claimed, Link, Node
from catalog.model.kinds import EdgeKind, NodeKind, Precedence
from catalog.model.patterns import Pattern
from catalog.store.collections import RULES, StoredRule, StoredUnit
from catalog.store.protocol import Reader, Write
from catalog.sync.link import Linked


def rule_changes(
    reader: Reader,
    write: Write,
    old: Mapping[str, StoredUnit],
    new: Mapping[str, StoredUnit],
    nodes: Mapping[str, tuple[Node | None, Node | None]],
) -> Iterator[tuple[str, Linked, Linked]]:
    """For each rule, its unit's key, what it no longer adds to the graph, and what it now adds.

    A rule matches the declared nodes, by their ids. Only one that has changed is tried on them all.
    """
    changed = {key for units in (old, new) for key, stored in units.items() if stored.unit.rule}
    stored = RULES.scan(reader) if changed or any(_came_or_went(nodes)) else {}
    if not (stored or changed):
        return
    flipped = set(_came_or_went(nodes))
    came = {each for each in flipped if _is_declared(nodes[each][1])}
    went = flipped - came
    ids_of = cache(reader.ids)
    for key in sorted(stored.keys() | changed):
        before = after = stored.get(key)
        if key in changed:
            rule = new[key].unit.rule if key in new else None
            after = StoredRule(new[key].source, rule, 0) if rule else None
            lost = _declared(reader, before, ids_of)
            gained = (_declared(reader, after, ids_of) - went) | _matching(after, came)
            after = after and replace(after, matches=len(gained))
        else:
            lost, gained = _matching(before, went), _matching(before, came)
            after = after and replace(after, matches=after.matches + len(gained) - len(lost))
        if after is None:
            RULES.remove(write, key)
        elif after != before:
            RULES.put(write, key, after)
        yield key, _linked(before, lost), _linked(after, gained)


def _came_or_went(nodes: Mapping[str, tuple[Node | None, Node | None]]) -> Iterator[str]:
    return (each for each, (was, now) in nodes.items() if _is_declared(was) != _is_declared(now))


def _is_declared(node: Node | None) -> bool:
    return node is not None and not node.placeholder


def _matching(stored: StoredRule | None, node_ids: set[str]) -> set[str]:
    return set(filter(Pattern.of(stored.rule.pattern).matches, node_ids)) if stored else set()


def _declared(
    reader: Reader, stored: StoredRule | None, ids_of: Callable[[NodeKind], list[str]]
) -> set[str]:
    """What a rule matches in the graph as it was."""
    if stored is None:
        return set()
    pattern = Pattern.of(stored.rule.pattern)
    found = set(filter(pattern.matches, ids_of(pattern.kind)))
    return found.difference(reader.having(found, {"placeholder": [True]}))


def _linked(stored: StoredRule | None, node_ids: set[str]) -> Linked:
    if stored is None:
        return Linked()
    source, rule = stored.source, stored.rule
    evidence = replace(rule.evidence, source=source, details={"pattern": rule.pattern})
    claimed = Claimed(source, Precedence.PLACEHOLDER, overrides=rule.props, tags=rule.tags)
    claim, owning = replace(claimed, evidence=evidence), evidence.owning
    linked = Linked(
        {each: [claim] for each in node_ids},
        {Link(each, EdgeKind.OWNED_BY, by): [owning] for each in node_ids for by in rule.owners},
    )
    if not stored.matches:
        message = f"the pattern '{rule.pattern}' of the correction {evidence.row} matches nothing"
        code, place = FindingCode.UNMATCHED_CORRECTION, (evidence.file, evidence.line)
        linked.findings.add(Finding(code, Severity.WARNING, message, None, *place, source=source))
    return linked
