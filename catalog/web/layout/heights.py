"""Slides the nodes of ordered layers up and down until their edges are as level as can be."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from catalog.web.layout.order import Adjacency

_ROUNDS = 12


class Extent(NamedTuple):
    """The room that a node needs above and below the point where its edges meet it."""

    above: float
    below: float


def level(
    layers: Sequence[Sequence[int]],
    extents: Sequence[Extent],
    parents: Adjacency,
    children: Adjacency,
) -> list[float]:
    """The height of each node's meeting point."""
    height = [0.0] * len(extents)
    stacked = [_stacked(layer, extents) for layer in layers]
    for layer, offsets in zip(layers, stacked, strict=True):
        for node, offset in zip(layer, offsets, strict=True):
            height[node] = offset - offsets[-1] / 2

    both = [[*before, *after] for before, after in zip(parents, children, strict=True)]
    rightwards = list(zip(layers, stacked, strict=True))
    # Following one side at a time moves whole branches; following both then settles them.
    for pulled_by in (parents, children, parents, children, *[both] * _ROUNDS, parents):
        for layer, offsets in rightwards[::-1] if pulled_by is children else rightwards:
            wanted = [
                _middle([height[each] for each in pulled_by[node] or both[node] or [node]]) - offset
                for node, offset in zip(layer, offsets, strict=True)
            ]
            for node, offset, shift in zip(layer, offsets, _rising(wanted), strict=True):
                height[node] = offset + shift
    return height


def _stacked(layer: Sequence[int], extents: Sequence[Extent]) -> list[float]:
    steps = (extents[upper].below + extents[lower].above for upper, lower in pairwise(layer))
    return list(accumulate(steps, initial=0.0))


def _middle(values: list[float]) -> float:
    values.sort()
    return (values[len(values) // 2] + values[(len(values) - 1) // 2]) / 2


def _rising(values: Sequence[float]) -> list[float]:
    """The nearest rising sequence (isotonic regression). Nodes that meet move as one."""
    blocks: list[tuple[float, int]] = []
    for mean in values:
        size = 1
        while blocks and blocks[-1][0] > mean:
            earlier, count = blocks.pop()
            mean, size = (earlier * count + mean * size) / (count + size), count + size
        blocks.append((mean, size))
    return [mean for mean, size in blocks for _ in range(size)]
