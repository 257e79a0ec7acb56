from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from costviewer.layout.layered import layered
from costviewer.layout.layered.coordinates import relaxed, with_upright_segments
from costviewer.layout.layered.model import Digraph, EdgeList, LayeredGraph, components
from costviewer.layout.layered.ordering import Ordering
from costviewer.layout.layered.trunk import Trunk
from costviewer.layout.placement import Diagram, Placement, Style
from costviewer.progress import CancelledError

EVERY_EDGE = Style(longest_edge=None, hub_degree=None)
STYLES = [
    Style(),
    Style(longest_edge=2, hub_degree=3),
    Style(longest_edge=None, hub_degree=None, widest_layer=4, layer_gap=24),
]
TOLERANCE = 1e-6
seeded = settings(derandomize=True, deadline=None, max_examples=50)


def diagram_of(size, edges, weights=None, sizes=None) -> Diagram:
    source, target = np.array(edges, np.int64).reshape(-1, 2).T
    widths, heights = np.array(sizes or [(150, 40)] * size, float).reshape(-1, 2).T
    return Diagram(widths, heights, source, target, np.array(weights or [2] * len(edges), float))


def idle():
    pass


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
            for ends in pairwise(route):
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


@pytest.mark.parametrize("seed", range(6))
def test_a_drawing_with_short_steps_is_sound_too(seed, monkeypatch):
    monkeypatch.setattr("costviewer.layout.layered.pipeline._WINDING", 0)
    chance = np.random.default_rng(seed)
    source = chance.integers(140, size=200)
    edges = np.stack([source, source + chance.integers(-1, 11, size=200)], axis=1).clip(0)
    diagram = diagram_of(150, edges.tolist(), sizes=chance.integers(30, 200, (150, 2)).tolist())
    assert_sound(diagram, layered(diagram))


@seeded
@given(diagrams(), st.sampled_from(STYLES))
def test_an_edge_is_left_out_only_for_its_length_or_a_hub(diagram, style):
    placement = layered(diagram, style)
    layer = layers(diagram, placement)
    pairs = set(zip(diagram.source, diagram.target, strict=True))
    for edge in np.flatnonzero(np.diff(placement.starts) == 0):
        source, target = diagram.source[edge], diagram.target[edge]
        assert style.longest_edge is not None
        fan = max(sum(s == source for s, _ in pairs), sum(t == target for _, t in pairs))
        assert abs(layer[target] - layer[source]) > style.longest_edge or fan > style.hub_degree


@seeded
@given(diagrams(), st.sampled_from(STYLES))
def test_without_cycles_edges_flow_down_in_one_straight_lane(diagram, style):
    ends = np.sort([diagram.source, diagram.target], axis=0)
    placement = layered(Diagram(diagram.widths, diagram.heights, *ends, diagram.weights), style)
    for source, target, route in zip(*ends, routes(placement), strict=True):
        if source != target:
            assert (np.diff(route[:, 1]) > 0).all()
            assert len(set(route[:, 0])) <= 3


@seeded
@given(diagrams())
def test_no_layer_is_wider_than_asked(diagram):
    placement = layered(diagram, Style(widest_layer=3))
    assert np.bincount(layers(diagram, placement)).max(initial=0) <= 3


def test_a_deep_chain_is_one_straight_line():
    placement = layered(diagram_of(14_000, chain(14_000)))
    assert placement.width == 150
    assert (np.diff(placement.starts) == 2).all()


def test_overlapping_side_branches_do_not_drift():
    trunk = 1200
    edges, size = chain(trunk), trunk
    for fork in range(0, trunk, 2):
        edges += [(fork, size), (size, size + 1), (size, size + 2), (size + 1, size + 2)]
        size += 3
    assert layered(diagram_of(size, edges)).width < 4000


def test_unconnected_parts_that_overlap_in_depth_stand_upright_and_not_as_stairs():
    trunk, parts, depth = 400, 100, 10
    size = trunk + parts * depth
    edges = [edge for first in range(trunk, size, depth) for edge in chain(depth, first)]
    layer = np.r_[np.arange(trunk), (3 * np.arange(parts)[:, None] + np.arange(depth)).ravel()]
    drawn = diagram_of(size, chain(trunk) + edges)
    edges = EdgeList(size, drawn.source, drawn.target, drawn.weights)
    graph, digraph, room = (
        LayeredGraph.of(layer, edges),
        Digraph.of(edges, idle),
        np.full(size, 100.0),
    )
    order = Ordering(digraph, graph, components(digraph, idle), idle).quick()
    x = with_upright_segments(graph, order, Trunk.of(graph, idle), room, room, idle)
    assert np.ptp(x) < 5 * 200
    assert (x[drawn.source] == x[drawn.target]).all()


def test_relaxing_finds_the_shortest_steps_of_a_case_worked_by_hand():
    # A root, two forks and four leaves. Each pair of siblings is at least 100 apart.
    drawn = diagram_of(7, [(0, 1), (0, 2), (1, 3), (1, 4), (2, 5), (2, 6)])
    edges = EdgeList(7, drawn.source, drawn.target, drawn.weights)
    graph, room = LayeredGraph.of(np.array([0, 1, 1, 2, 2, 2, 2]), edges), np.full(7, 50.0)
    start = np.array([900.0, -700, 800, -900, -300, 0, 700])
    x = relaxed(graph, np.arange(7), np.ones(6), start, room, room, idle)
    assert abs(x[drawn.source] - x[drawn.target]).sum() == pytest.approx(300, rel=0.05)
    assert np.diff(x[3:]) == pytest.approx([100] * 3, rel=0.05)


def test_a_variable_and_its_read_sit_right_above_their_consumer():
    diagram = diagram_of(12, [*chain(10), (10, 11), (11, 8)])
    assert layers(diagram, layered(diagram))[[10, 11, 8]].tolist() == [6, 7, 8]


def test_the_lightest_edge_of_a_cycle_is_the_one_that_points_up():
    placement = layered(diagram_of(3, [(0, 1), (1, 2), (2, 0)], [5, 1, 5]))
    assert placement.y[2] < placement.y[0] < placement.y[1]


def test_a_back_edge_runs_beside_the_forward_one():
    forward, back = routes(layered(diagram_of(2, [(0, 1), (1, 0)])))
    assert abs(forward[0, 0] - back[-1, 0]) > 3


def test_a_hub_keeps_the_edges_on_its_uncrowded_side():
    placement = layered(diagram_of(42, [(0, 1), *((1, leaf) for leaf in range(2, 42))]))
    assert np.flatnonzero(np.diff(placement.starts)).tolist() == [0]


@pytest.mark.parametrize(
    "edges",
    [[], [(0, leaf) for leaf in range(1, 4000)], [(leaf, 0) for leaf in range(1, 4000)]],
    ids=["isolated", "fed by a hub", "feeding a hub"],
)
def test_thousands_of_loose_boxes_make_a_block_and_not_a_row(edges):
    diagram = diagram_of(4000, edges)
    placement = layered(diagram)
    assert 0.5 < placement.width / placement.height < 4
    assert (placement.y[diagram.source] < placement.y[diagram.target]).all()


def test_a_shuffled_tree_has_no_crossings():
    name = np.random.default_rng(0).permutation(121)
    diagram = diagram_of(121, [(name[(child - 1) // 3], name[child]) for child in range(1, 121)])
    placement = layered(diagram, EVERY_EDGE)
    top, bottom = placement.x[diagram.source], placement.x[diagram.target]
    level = placement.y[diagram.source]
    crossed = (top[:, None] < top) & (bottom[:, None] > bottom) & (level[:, None] == level)
    assert not crossed.any()


def test_progress_rises_to_the_end_and_can_cancel():
    diagram, reported = diagram_of(50, chain(50)), []
    layered(diagram, progress=lambda _, done: reported.append(done))
    assert reported == sorted(reported)
    assert reported[-1] == 1

    def cancel(_, done):
        if done > 0:
            raise CancelledError

    with pytest.raises(CancelledError):
        layered(diagram, progress=cancel)


def test_arithmetic_on_weights_lies_beside_its_use_though_one_hub_waits_for_them_all():
    """As a batch norm is in a captured call: a scale and a shift that share a product."""
    steps, hub = 80, 80
    edges, at_hub = chain(steps), []
    for number, use in enumerate(range(1, steps - 1, 2)):
        gamma, mean, read, other, scale, shift = range(81 + 6 * number, 87 + 6 * number)
        edges += [(gamma, read), (mean, other), (read, scale), (scale, shift), (other, shift)]
        edges += [(scale, use), (shift, use + 1)]
        at_hub += [(gamma, hub), (mean, hub), (hub, read), (hub, other)]
    diagram = diagram_of(shift + 1, edges + at_hub)
    placement = layered(diagram)
    assert_sound(diagram, placement)
    assert all(len(route) for route in routes(placement)[: len(edges)])
    assert placement.width < 40 * 150


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("size", [8, 3000])
def test_ranks_are_those_that_networkx_gives(monkeypatch, style, size):
    # Two boxes that no edge ties down stay in the generations that they are said to be in.
    diagram = diagram_of(size + 2, chain(size))
    told = [[node] for node in range(size)]
    told[3].append(size), told[5].append(size + 1)
    monkeypatch.setattr(nx, "topological_generations", lambda _: told)
    assert layers(diagram, layered(diagram, style))[size:].tolist() == [3, 5]


@pytest.mark.parametrize("style", STYLES)
def test_the_first_order_is_that_of_networkxs_search(monkeypatch, style):
    diagram, search = diagram_of(4, [(0, 1), (0, 2), (0, 3)]), nx.dfs_labeled_edges
    assert np.argsort(layered(diagram, style).x[1:]).tolist() == [0, 1, 2]
    monkeypatch.setattr(nx, "dfs_labeled_edges", lambda *given: list(search(*given))[:0:-1])
    assert np.argsort(layered(diagram, style).x[1:]).tolist() == [2, 1, 0]


@pytest.mark.parametrize("seed", range(20))
def test_a_small_drawing_has_the_least_total_length_of_edges(seed):
    chance = np.random.default_rng(seed)
    edges = sorted({(a, b) for a, b in np.sort(chance.integers(6, size=(10, 2))).tolist() if a < b})
    source, target = np.array(edges).T
    every = np.stack(np.meshgrid(*[np.arange(6)] * 6), axis=-1).reshape(-1, 6)
    spans = every[:, target] - every[:, source]
    diagram = diagram_of(6, edges)
    rank = layers(diagram, layered(diagram, EVERY_EDGE))
    assert (rank[target] - rank[source]).sum() == spans[(spans > 0).all(axis=1)].sum(axis=1).min()
