"""From boxes and the edges between them to coordinates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

from catalog.web.layout.heights import Extent, level
from catalog.web.layout.layers import Pair, assign_layers, neighbours, without_cycles
from catalog.web.layout.order import order_layers

WIDTH = 184

_WIDEST_GAP = 420
_BOX_MARGIN = 10
_LANE = Extent(7, 7)
_PART_MARGIN = 56
_SCREEN_ASPECT = 1.7


class Box(NamedTuple):
    height: int
    port: int  # how far below its top its edges meet it


class Point(NamedTuple):
    x: int
    y: int


@dataclass
class Drawing:
    """A finished layout. `lanes` has, for each rightward edge, where it passes each layer."""

    width: int = 0
    height: int = 0
    corners: dict[str, Point] = field(default_factory=dict)
    lanes: dict[tuple[str, str], list[Point]] = field(default_factory=dict)

    def passing(self, start: str, end: str) -> list[Point]:
        """Where an edge enters and leaves each layer between its ends."""
        lanes = self.lanes.get((start, end), ())
        return [Point(x + offset, y) for x, y in lanes for offset in (0, WIDTH)]

    def add(self, part: "Drawing", x: int, y: int) -> None:
        self.width = max(self.width, x + part.width)
        self.height = max(self.height, y + part.height)
        self.corners |= {key: Point(at.x + x, at.y + y) for key, at in part.corners.items()}
        for edge, lanes in part.lanes.items():
            self.lanes[edge] = [Point(at.x + x, at.y + y) for at in lanes]


def draw(
    boxes: Mapping[str, Box],
    edges: Sequence[tuple[str, str]],
    gap: int,
    most_layers: int | None = None,
) -> Drawing:
    """The same input always gives the same drawing, so a shared link shows the same picture.

    With `most_layers`, neighbouring layers are merged, so an edge may stay within one.
    """
    parts = [
        _draw_connected(boxes, *part, gap, most_layers)
        for part in _connected_parts(list(boxes), edges)
    ]
    parts.sort(key=lambda part: (-part.width, -part.height))
    total = sum(part.height + _PART_MARGIN for part in parts)
    tallest = max((part.height for part in parts), default=0)
    packings = (_packed(parts, max(tallest, total * share // 24)) for share in range(24, 0, -1))
    return min(packings, key=lambda each: max(each.width, each.height * _SCREEN_ASPECT))


def _connected_parts(
    keys: list[str], edges: Sequence[tuple[str, str]]
) -> Iterator[tuple[list[str], list[Pair]]]:
    around: dict[str, list[str]] = {key: [] for key in keys}
    for start, end in edges:
        around[start].append(end)
        around[end].append(start)
    seen: set[str] = set()
    for key in keys:
        if key in seen:
            continue
        part = [key]
        seen.add(key)
        for member in part:
            part += (new := sorted(set(around[member]) - seen))
            seen.update(new)
        index = {member: number for number, member in enumerate(sorted(part))}
        yield list(index), sorted({(index[a], index[b]) for a, b in edges if a in index})


def _draw_connected(
    boxes: Mapping[str, Box], keys: list[str], pairs: list[Pair], gap: int, most_layers: int | None
) -> Drawing:
    forward = without_cycles(len(keys), pairs)
    layer_of = assign_layers(len(keys), forward)
    depth = max(layer_of) + 1
    if most_layers and depth > most_layers:
        layer_of = [layer * most_layers // depth for layer in layer_of]
        forward = [(start, end) for start, end in forward if layer_of[start] < layer_of[end]]
    ways = _ways(forward, layer_of)
    steps = sorted({step for way in ways for step in pairwise(way)})
    parents, children = neighbours(len(layer_of), steps)

    sizes = [boxes[key] for key in keys]
    extents = [Extent(box.port + _BOX_MARGIN, box.height - box.port + _BOX_MARGIN) for box in sizes]
    extents += [_LANE] * (len(layer_of) - len(keys))
    layers = order_layers(layer_of, parents, children)
    is_merged = len(layers) < depth
    heights = _centred(layers, extents) if is_merged else level(layers, extents, parents, children)
    top = min(height - extent.above for height, extent in zip(heights, extents, strict=True))
    lefts = _lefts(layer_of, steps, heights, gap)
    at = [Point(lefts[layer], round(y - top)) for layer, y in zip(layer_of, heights, strict=True)]
    return Drawing(
        width=lefts[-1] + WIDTH,
        height=round(
            max(point.y + extent.below for point, extent in zip(at, extents, strict=True))
        ),
        corners={key: Point(at[n].x, at[n].y - sizes[n].port) for n, key in enumerate(keys)},
        lanes={(keys[way[0]], keys[way[-1]]): [at[n] for n in way[1:-1]] for way in ways},
    )


def _centred(layers: list[list[int]], extents: list[Extent]) -> list[float]:
    """Each layer packed around one axis, where levelling its edges would spread it out."""
    heights = [0.0] * len(extents)
    for layer in layers:
        top = -sum(sum(extents[each]) for each in layer) / 2
        for each in layer:
            heights[each] = top + extents[each].above
            top += sum(extents[each])
    return heights


def _ways(pairs: list[Pair], layer_of: list[int]) -> list[list[int]]:
    """Gives a long edge a lane in each layer that it passes, and appends those to `layer_of`.

    The edges of one parent share their lanes, and branch off like a tree.
    """
    lanes: dict[Pair, int] = {}
    ways = []
    for start, end in pairs:
        passed = range(layer_of[start] + 1, layer_of[end])
        for layer in passed:
            if (start, layer) not in lanes:
                lanes[start, layer] = len(layer_of)
                layer_of.append(layer)
        ways.append([start, *(lanes[start, layer] for layer in passed), end])
    return ways


def _lefts(layer_of: list[int], steps: list[Pair], heights: list[float], gap: int) -> list[int]:
    """Where each layer starts. A gap with many steep edges is wider, so they can be told apart."""
    climbs = [0.0] * max(layer_of)
    for start, end in steps:
        climbs[layer_of[start]] += abs(heights[end] - heights[start])
    gaps = (min(_WIDEST_GAP, gap + round(climb / 45)) for climb in climbs)
    return list(accumulate((WIDTH + each for each in gaps), initial=0))


def _packed(parts: list[Drawing], height: int) -> Drawing:
    """The parts one below another, in columns of this height."""
    whole, x, y = Drawing(), 0, 0
    for part in parts:
        if y + part.height > height:
            x, y = whole.width + 2 * _PART_MARGIN, 0
        whole.add(part, x, y)
        y += part.height + _PART_MARGIN
    return whole
