import math

import numpy as np
import pytest
from support import cost_graph, document

from costviewer import Error


@pytest.fixture
def doc():
    return document(cost_graph("a 3", "b 10 a", "c 0 b"))


def test_many_nodes_change_in_one_step(doc):
    with doc.edit() as b:
        b.nodes(["a", "b", "a"]).scale("compute_cost", np.float32(0.5)).set("device", "/gpu:0")
    changed = [(node.compute_cost, node.device) for node in doc.message.node]
    assert changed == [(2, "/gpu:0"), (5, "/gpu:0"), (0, "/cpu:0")]
    doc.undo()
    assert not doc.modified


def test_scaling_sizes_leaves_an_unknown_one_unknown(doc):
    with doc.edit() as b:
        b.node("a").child("output_info", 0).set("size", -1)
        b.nodes(["a", "b"]).scale("output_size", 8)
    assert [node.output_info[0].size for node in doc.message.node] == [-1, 800, 100]


@pytest.mark.parametrize(
    ("field", "factor"),
    [("compute_cost", -1), ("compute_cost", math.nan), ("compute_cost", 1e30), ("id", 2)],
)
def test_a_senseless_scaling_is_refused(doc, field, factor):
    with pytest.raises(Error), doc.edit() as b:
        b.nodes(["a"]).scale(field, factor)


def test_totals_change_only_when_they_are_recomputed(doc):
    with doc.edit() as b:
        b.root.add_all("cost", [{"dimension": d, "cost": 1.5} for d in ("power", "compute")])
        b.node("c").set("device", "/gpu:0")
    assert [entry.cost for entry in doc.message.cost] == [1.5, 1.5]
    with doc.edit() as b:
        b.recompute_totals()
    totals = {entry.dimension: entry.cost for entry in doc.message.cost}
    assert totals == {"power": 1.5, "compute": 13, "memory": 300, "network": 100}
