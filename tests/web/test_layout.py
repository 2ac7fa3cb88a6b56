from itertools import combinations, pairwise

from hypothesis import given
from hypothesis import strategies as st

from catalog.web.layout.drawing import WIDTH, Box, draw

NAMES = "abcdefghijkl"
boxes = st.fixed_dictionaries(
    {name: st.builds(Box, st.integers(40, 400), st.just(20)) for name in NAMES}
)
edges = st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(NAMES)), max_size=30)


def drawn(pairs):
    return draw({name: Box(40, 20) for pair in pairs for name in pair}, pairs, 50)


def crossings(drawing):
    def port(name):
        return drawing.corners[name].x, drawing.corners[name].y + 20

    ways = ([port(a), *lanes, port(b)] for (a, b), lanes in drawing.lanes.items())
    steps = {step for way in ways for step in pairwise(way)}
    return sum(
        p[0] == r[0] and (p[1] - r[1]) * (q[1] - s[1]) < 0
        for (p, q), (r, s) in combinations(steps, 2)
    )


@given(boxes, edges)
def test_no_box_overlaps_another_or_a_lane_even_with_cycles(boxes, edges):
    drawing = draw(boxes, edges, 50)
    assert drawing.corners.keys() == boxes.keys()
    areas = [(x, y, y + boxes[name].height) for name, (x, y) in drawing.corners.items()]
    areas += {(x, y, y) for lanes in drawing.lanes.values() for x, y in lanes}
    for x, top, bottom in areas:
        assert 0 <= x <= drawing.width - WIDTH
        assert 0 <= top <= bottom <= drawing.height
    for (x1, top1, bottom1), (x2, top2, bottom2) in combinations(areas, 2):
        assert abs(x1 - x2) > WIDTH or bottom1 < top2 or bottom2 < top1


@given(boxes, edges, st.permutations(NAMES))
def test_without_cycles_every_edge_points_right(boxes, edges, order):
    forward = [(a, b) for a, b in edges if order.index(a) < order.index(b)]
    corners = draw(boxes, forward, 50).corners
    assert all(corners[a].x + WIDTH < corners[b].x for a, b in forward)


@given(boxes, edges)
def test_the_order_of_the_edges_does_not_change_the_picture(boxes, edges):
    assert draw(boxes, edges, 50) == draw(boxes, edges[::-1], 50)


@given(st.lists(st.integers(0, 100), min_size=1, max_size=40), st.booleans(), st.randoms())
def test_a_tree_has_no_crossings(choices, fans_out, random):
    names = [str(number) for number in random.sample(range(999), len(choices) + 1)]
    pairs = [(names[each % (index + 1)], names[index + 1]) for index, each in enumerate(choices)]
    assert crossings(drawn([pair if fans_out else pair[::-1] for pair in pairs])) == 0


def test_only_the_crossing_that_cannot_be_avoided_is_left():
    assert crossings(drawn(["az", "bx", "by", "cy", "cz", "dx"])) == 0
    assert crossings(drawn(["ax", "ay", "bx", "by"])) == 1


def test_a_long_chain_is_one_level_line():
    corners = drawn([*pairwise(map(str, range(1000)))]).corners
    assert len({y for _, y in corners.values()}) == 1
