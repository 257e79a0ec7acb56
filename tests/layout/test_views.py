"""What the groups, hot and neighbourhood views promise, on real graphs and under any naming."""

import random

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CORPUS, cost_graph, needs_corpus, opened, random_cost_graphs, sample, seeded

from costviewer.analysis.matching import counterparts
from costviewer.document.opening import open_path
from costviewer.export.geometry import geometry
from costviewer.graph.metrics import TIME
from costviewer.layout import excerpts
from costviewer.layout.grouping.tree import Grouping
from costviewer.layout.groups_view import groups_scene
from costviewer.layout.views import View, ViewOptions, scene_of
from costviewer.present.legends import graph_legend
from costviewer.present.picture import Picture
from costviewer.present.themes import LIGHT
from costviewer.schema.cost_graph_pb2 import CostGraphDef
from costviewer.session.heat_choice import Colouring

NAMINGS = {
    "as they are": lambda name, index, chance: name,
    "none": lambda name, index, chance: f"node_{index}",
    "flat Keras": lambda name, index, chance: (
        f"{chance.choice(['conv2d', 'activation'])}_{index}/Op"
    ),
    "siblings": lambda name, index, chance: f"model/cell/{chance.getrandbits(40):x}",
    "deep": lambda name, index, chance: "/".join(f"s{bit}" for bit in f"{index:012b}"),
    "staircase": lambda name, index, chance: "in/" * min(index // 12, 60) + f"op{index}",
    "one name": lambda name, index, chance: "same",
}
# The room for the drawing in a window of 1440 by 900, and the least scale at which it reads.
CANVAS, READABLE = (1070, 540), 0.65


def graph_of(message):
    return opened(message.SerializeToString(), "cost_graph").graph()


def pictured(scene, graph):
    colouring = Colouring(TIME.key, TIME, graph.column(TIME.key))
    return Picture(scene, graph, colouring, LIGHT, cost_metric=TIME)


def first_screen(graph):
    costs = graph.column(TIME.key)
    return geometry(pictured(groups_scene(Grouping(graph, costs), ()), graph))


def assert_reads_at_a_glance(graph):
    drawn, costs = first_screen(graph), graph.column(TIME.key)
    boxes = drawn["boxes"]
    assert 10 <= len(boxes) <= 40
    assert min(CANVAS[0] / drawn["width"], CANVAS[1] / drawn["height"]) >= READABLE
    assert sum(box["nodes"] for box in boxes) == graph.structure.operations.sum()
    assert all(box["label"] for box in boxes)
    if costs:
        assert sum(box["value"] or 0 for box in boxes) == costs.total
        assert all(box["nodes"] == 1 or (box["value"] or 0) <= 0.3 * costs.total for box in boxes)


@pytest.mark.parametrize("naming", NAMINGS)
@pytest.mark.parametrize(
    "name", ["resnet50_train.cost.pb", "mobilenetv2_b1.cost.pb", "cnn_4gpu.cost.pb"]
)
def test_the_first_screen_reads_at_a_glance_under_any_naming(name, naming):
    message, chance = CostGraphDef.FromString(sample(name).read_bytes()), random.Random(0)
    for index, node in enumerate(message.node):
        if node.name not in ("_SOURCE", "_SINK"):
            node.name = NAMINGS[naming](node.name, index, chance)
    assert_reads_at_a_glance(graph_of(message))


@needs_corpus
def test_the_first_screen_of_every_large_sample_reads_at_a_glance():
    paths = [p for p in CORPUS.glob("*/*/*") if p.is_file() and "gnmt" not in p.name]
    graphs = [graph for path in paths if len(graph := open_path(path).graph()) > 62]
    assert len(graphs) > 15
    for graph in graphs:
        assert_reads_at_a_glance(graph)


@pytest.mark.parametrize("shape", ["one hot node", "no edges", "a star"])
def test_the_first_screen_holds_for_odd_shapes(shape):
    inputs = {
        "one hot node": lambda i: f"n{i - 1}",
        "no edges": lambda i: "",
        "a star": lambda i: "n0",
    }[shape]
    lines = [f"n{i} {10**6 if i == 333 else 1} {inputs(i) if i else ''}" for i in range(1000)]
    assert_reads_at_a_glance(graph_of(cost_graph(*lines)))


def test_groups_are_named_after_families_and_ranges():
    labels = [
        box["label"]
        for box in first_screen(open_path(sample("resnet50_train.cost.pb")).graph())["boxes"]
    ]
    assert {"conv4_*", "Momentum", "gradients/conv4_block6 … conv4_block5"} <= set(labels)
    assert labels[-1] == "Momentum"
    assert labels.index("conv4_*") < labels.index("gradients/conv4_block6 … conv4_block5")


@seeded(30)
@given(random_cost_graphs(), st.randoms(use_true_random=False))
def test_open_groups_hold_each_node_once_and_nothing_overlaps(message, chance):
    copies = CostGraphDef()
    for copy in range(6):
        for node in message.node:
            twin = copies.node.add()
            twin.CopyFrom(node)
            twin.name, twin.id = f"s{copy % 3}/t{copy}/{node.name}", node.id + 1000 * copy
            twin.control_input[:] = [other + 1000 * copy for other in node.control_input]
            for entry in twin.input_info:
                entry.preceding_node += 1000 * chance.choice([copy, max(copy - 1, 0)])
    graph = graph_of(copies)
    grouping = Grouping(graph, graph.column(TIME.key))
    nodes = [chance.randrange(len(graph)) for _ in range(3)]
    scene = groups_scene(
        grouping, {group.key for node in nodes for group in grouping.lineage(node)}
    )
    assert np.array_equal(scene.box_of >= 0, graph.structure.operations)
    left, top, right, bottom = scene.boxes[:, :, None]
    assert ((left < right.T) & (right > left.T) & (top < bottom.T) & (bottom > top.T)).sum() == len(
        scene
    )
    for edge in np.flatnonzero(scene.routes.drawn):
        line = scene.routes.line(edge)
        x, y = np.linspace(line[:-1], line[1:], 9).reshape(-1, 2).T
        assert not ((left + 1 < x) & (x < right - 1) & (top + 1 < y) & (y < bottom - 1)).any()
    routes, (marked_in, marked_out) = scene.routes, scene.left_out
    assert marked_out[routes.source[~routes.drawn]].all()
    assert marked_in[routes.target[~routes.drawn]].all()


def test_groups_are_carried_over_an_edit():
    message = CostGraphDef.FromString(sample("mobilenetv2_b1.cost.pb").read_bytes())
    old = graph_of(message)
    grouping = Grouping(old, old.column(TIME.key))
    home = grouping.children(grouping.root)[3]
    message.node.add(name="zzz", id=9999).input_info.add(
        preceding_node=message.node[home.nodes[0]].id
    )
    new = graph_of(message)
    carried = grouping.carried_over(new, None, counterparts(new.names, old.names))
    assert [g.label for g in carried.children(carried.root)] == [
        g.label for g in grouping.children(grouping.root)
    ]
    assert next(carried.lineage(len(new) - 1)).label == home.label


def test_the_hot_path_bridges_what_it_hides_and_says_how_much_that_is():
    graph = graph_of(cost_graph("a 50", "cold 1 a", "b 40 cold", "c 8 b", "d 1 c"))
    costs = graph.column(TIME.key)
    scene = scene_of(Grouping(graph, costs), costs, ViewOptions(View.HOT, share=0.95))
    drawn = geometry(pictured(scene, graph))
    assert [box["label"] for box in drawn["boxes"]] == ["a", "b", "c"]
    assert {(e["source"], e["target"], e["kind"]) for e in drawn["edges"]} == {
        (0, 1, "bridge"),
        (1, 2, "data"),
    }
    assert (
        graph_legend(pictured(scene, graph)).note
        == "3 of 5 operations, 98% of compute cost; 2 hidden, 2 µs"
    )


@seeded()
@given(random_cost_graphs(cycles=False), st.randoms(use_true_random=False))
def test_bridges_keep_exactly_what_reaches_what(message, chance):
    structure = graph_of(message).structure
    real = structure.real_edges
    whole = nx.DiGraph()
    whole.add_edges_from(structure.edges.rows()[real, :2].tolist())
    nodes = sorted(node for node in whole if chance.random() < 0.5)
    part = whole.subgraph(nodes).copy()
    part.add_edges_from(excerpts.bridges(structure, np.array(nodes, np.int64)).tolist())
    for node in nodes:
        assert nx.descendants(part, node) == nx.descendants(whole, node) & set(nodes)


def test_a_short_branch_ends_just_above_where_it_joins():
    trunk = ["t0 1", *(f"t{i} 1 t{i - 1}" for i in range(1, 7))]
    graph = graph_of(
        cost_graph(*trunk, "side 1 t0", "weights 1", "end 1 side weights", "join 1 t6 end")
    )
    scene = scene_of(Grouping(graph, None), None, ViewOptions(View.FLAT, wrap=False))
    top = dict(zip(graph.names, scene.boxes[1].tolist(), strict=True))
    assert (top["end"], top["weights"]) == (top["t6"], top["t5"])
