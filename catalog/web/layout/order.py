"""Orders the nodes of each layer so that few edges cross. Every edge joins adjacent layers."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence

Adjacency = Sequence[Sequence[int]]

_SWEEPS = 8
_SWAPPING_PASSES = 3
_EDGES_SWEPT = 30_000  # a very dense picture gets fewer sweeps, and so takes no longer


def order_layers(
    layer_of: Sequence[int], parents: Adjacency, children: Adjacency
) -> list[list[int]]:
    """The best of several barycentre sweeps, from a depth-first order at either end."""
    candidates = []
    sweeps = max(1, min(_SWEEPS, _EDGES_SWEPT // (1 + sum(map(len, children)))))
    for back, onward in ((parents, children), (children, parents)):
        order = _Order(layer_of, parents, children, _depth_first(back, onward))
        for sweep in range(sweeps):
            order.sweep(rightwards=(sweep % 2 == 0) == (onward is children))
            order.swap_neighbours()
            candidates.append((order.crossings(), [list(layer) for layer in order.layers]))
            if candidates[-1][0] == 0:
                return candidates[-1][1]
    return min(candidates, key=lambda each: each[0])[1]


def _depth_first(back: Adjacency, onward: Adjacency) -> list[int]:
    visited: dict[int, None] = {}
    stack = [node for node in reversed(range(len(back))) if not back[node]]
    while stack:
        if (node := stack.pop()) not in visited:
            visited[node] = None
            stack += reversed(onward[node])
    return list(visited)


class _Order:
    def __init__(
        self, layer_of: Sequence[int], parents: Adjacency, children: Adjacency, first: list[int]
    ) -> None:
        self._parents, self._children = parents, children
        self._place = [0] * len(layer_of)
        self.layers: list[list[int]] = [[] for _ in range(max(layer_of) + 1)]
        for node in first:
            self._place[node] = len(self.layers[layer_of[node]])
            self.layers[layer_of[node]].append(node)

    def sweep(self, rightwards: bool) -> None:
        """Sorts by the mean place of the neighbours behind. A node with none keeps its place."""
        place, behind = self._place, self._parents if rightwards else self._children
        for layer in self.layers if rightwards else reversed(self.layers):
            pull = {
                node: sum(map(place.__getitem__, behind[node])) / len(behind[node])
                for node in layer
                if behind[node]
            }
            movers = iter(sorted(pull, key=pull.__getitem__))
            layer[:] = [next(movers) if node in pull else node for node in layer]
            for index, node in enumerate(layer):
                place[node] = index

    def swap_neighbours(self) -> None:
        place = self._place
        for layer in self.layers:
            ends = {
                node: (
                    sorted([place[each] for each in self._parents[node]]),
                    sorted([place[each] for each in self._children[node]]),
                )
                for node in layer
            }
            for _ in range(_SWAPPING_PASSES):
                swapped = False
                for index in range(len(layer) - 1):
                    upper, lower = layer[index : index + 2]
                    if _gain_of_swap(ends[upper], ends[lower]) > 0:
                        layer[index : index + 2] = lower, upper
                        place[lower], place[upper] = index, index + 1
                        swapped = True
                if not swapped:
                    break

    def crossings(self) -> int:
        total = 0
        for layer in self.layers:
            above: list[int] = []
            for node in layer:
                for end in sorted(self._place[each] for each in self._children[node]):
                    total += len(above) - bisect_right(above, end)
                    insort(above, end)
        return total


def _gain_of_swap(upper: Adjacency, lower: Adjacency) -> int:
    """How many fewer edges would cross, given the sorted places of each node's neighbours."""
    gain = 0
    for ours, theirs in zip(upper, lower, strict=True):
        for one in ours:
            gain += bisect_left(theirs, one) - (len(theirs) - bisect_right(theirs, one))
    return gain
