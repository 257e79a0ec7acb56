import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from costviewer.layout.layered import layered
from costviewer.layout.placement import Diagram, Placement, Style
from costviewer.progress import CancelledError

EVERY_EDGE = Style(longest_edge=None, hub_degree=None)
STYLES = [
    Style(),
    Style(longest_edge=2, hub_degree=3),
    Style(longest_edge=None, hub_degree=None, widest_layer=4, layer_gap=24),
]
TOLERANCE = 1e-6
seeded = settings(derandomize=True, deadline=None, max_examples=150)


def diagram_of(size, edges, weights=None, sizes=None) -> Diagram:
    source, target = np.array(edges, np.int64).reshape(-1, 2).T
    widths, heights = np.array(sizes or [(150, 40)] * size, float).reshape(-1, 2).T
    return Diagram(widths, heights, source, target, np.array(weights or [2] * len(edges), float))


def chain(size, first=0):
    return [(node, node + 1) for node in range(first, first + size - 1)]


@st.composite
def diagrams(draw):
    size = draw(st.integers(0, 40))
    node = st.integers(0, max(size - 1, 0))
    edges = draw(st.lists(st.tuples(node, node), max_size=2 * size))
    edges += chain(draw(st.integers(0, size)))
    shape = st.sampled_from([(150, 40), (150, 40), (33.3, 17.7), (220, 64), (1500, 900)])
    sizes = draw(st.lists(shape, min_size=size, max_size=size))
    weights = draw(st.lists(st.integers(0, 3), min_size=len(edges), max_size=len(edges)))
    return diagram_of(size, edges, weights, sizes)


def routes(placement: Placement):
    return np.split(placement.points, placement.starts[1:-1])[: len(placement.starts) - 1]


def assert_sound(diagram: Diagram, placement: Placement):
    """Nothing overlaps or sticks out, and each edge joins its boxes without touching another."""
    low = np.stack([placement.x, placement.y], axis=1)
    high = low + np.stack([diagram.widths, diagram.heights], axis=1)

    def boxes_within(start, end):
        return ((low + TOLERANCE < end) & (start < high - TOLERANCE)).all(axis=1).sum()

    everything = np.concatenate([low, high, placement.points])
    assert (everything >= -TOLERANCE).all()
    assert (everything <= np.array([placement.width, placement.height]) + TOLERANCE).all()
    assert all(boxes_within(*box) == 1 for box in zip(low, high, strict=True))
    for source, target, route in zip(
        diagram.source, diagram.target, routes(placement), strict=True
    ):
        if len(route):
            for box, end in ((source, route[0]), (target, route[-1])):
                assert ((low[box] - TOLERANCE <= end) & (end <= high[box] + TOLERANCE)).all()
            # The painter may curve a segment anywhere within its bounding box.
            for ends in zip(route[:-1], route[1:], strict=True):
                assert not boxes_within(np.minimum(*ends), np.maximum(*ends))


def layers(diagram, placement):
    return np.searchsorted(placement.cuts, placement.y + diagram.heights / 2)


@seeded
@given(diagrams(), st.sampled_from(STYLES))
def test_any_diagram_is_drawn_soundly_and_always_the_same(diagram, style):
    placement, again = layered(diagram, style), layered(diagram, style)
    assert_sound(diagram, placement)
    assert np.array_equal(placement.x, again.x)
    assert np.array_equal(placement.points, again.points)
    drawn = [route.tobytes() for route in routes(placement) if len(route)]
    assert len(set(drawn)) == len(drawn)
