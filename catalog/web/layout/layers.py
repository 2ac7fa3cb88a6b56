"""Puts each node in a layer, so that edges point right and stay short."""

from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter

Pair = tuple[int, int]

_TIGHTENING_ROUNDS = 8


def neighbours(count: int, pairs: Iterable[Pair]) -> tuple[list[list[int]], list[list[int]]]:
    """Each node's parents, and each node's children."""
    parents: list[list[int]] = [[] for _ in range(count)]
    children: list[list[int]] = [[] for _ in range(count)]
    for start, end in pairs:
        parents[end].append(start)
        children[start].append(end)
    return parents, children


def without_cycles(count: int, pairs: Sequence[Pair]) -> list[Pair]:
    """The same edges, but for those that close a cycle. A depth-first search finds them."""
    parents, children = neighbours(count, pairs)
    finished: dict[int, int] = {}
    seen: set[int] = set()
    for root in sorted(range(count), key=lambda node: bool(parents[node])):
        stack = [] if root in seen else [(root, iter(children[root]))]
        seen.add(root)
        while stack:
            node, rest = stack[-1]
            child = next((each for each in rest if each not in seen), None)
            if child is None:
                finished[node] = len(finished)
                stack.pop()
            else:
                seen.add(child)
                stack.append((child, iter(children[child])))
    return [(start, end) for start, end in pairs if finished[start] > finished[end]]


def assign_layers(count: int, pairs: Sequence[Pair]) -> list[int]:
    """As far left as possible at first; then each node slides to where more of its edges lead."""
    parents, children = neighbours(count, pairs)
    order = list(TopologicalSorter(dict(enumerate(parents))).static_order())
    layer = [0] * count
    for node in order:
        layer[node] = max((layer[each] + 1 for each in parents[node]), default=0)
    for _ in range(_TIGHTENING_ROUNDS):
        for node in reversed(order):
            if len(children[node]) > len(parents[node]):
                layer[node] = min(layer[each] for each in children[node]) - 1
        for node in order:
            if len(parents[node]) > len(children[node]):
                layer[node] = max(layer[each] for each in parents[node]) + 1
    dense = {each: index for index, each in enumerate(sorted(set(layer)))}
    return [dense[each] for each in layer]
