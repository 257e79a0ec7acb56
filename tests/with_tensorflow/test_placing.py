"""TensorFlow runs what was placed, with the same results."""

import random

from support import sample

import costviewer
from costviewer.schema.cost_graph_pb2 import CostGraphDef

FAST = {"lanes": 1, "overhead": 0, "bandwidth": "100GB/s", "latency": "1us"}
# Optimising this takes as long as the decompositions, and only slow functions are cached.
TRAINING = """
import os, sys
os.environ["TF_GRAPH_CACHING"] = "cache"
import numpy as np
import tensorflow as tf

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 3)
chance = np.random.default_rng(0)
weights = [tf.Variable(chance.random((8, 8), "float32") / 8) for _ in range(3)]

@tf.function
def step(x):
    slow = tf.constant(np.random.default_rng(0).random((150, 150), "float32"))
    for _ in range(int(sys.argv[1])):
        slow = tf.linalg.svd(slow)[1] + slow
    with tf.GradientTape() as tape:
        towers = [tf.tanh(x @ each) for each in weights]
        for _ in tf.range(3):
            towers[0] = tf.sin(towers[0] @ weights[1])
        loss = tf.reduce_sum(tf.add_n(towers) ** 2)
    for each, gradient in zip(weights, tape.gradient(loss, weights)):
        each.assign_sub(gradient * 1e-3)
    return loss, slow

x = tf.constant(chance.random((4, 8), "float32"))
losses = [round(float(step(x)[0]), 3) for _ in range(3)]
print(losses, step(x)[0].device[-5:])
"""
SESSION = """
import sys
import numpy as np
import tensorflow.compat.v1 as tf

with tf.Graph().as_default() as graph:
    tf.import_graph_def(tf.GraphDef.FromString(open(sys.argv[1], "rb").read()), name="")
    ops, run = graph.get_operations(), tf.RunMetadata()
    fed = [op.outputs[0] for op in ops if op.type == "Placeholder"]
    feed = {x: np.ones([size or 4 for size in x.shape.as_list()]) for x in fed}
    with tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session:
        for op in (op for op in ops if op.type == "AssignVariableOp"):
            shape = op.inputs[0].op.get_attr("shape")
            session.run(op, {op.inputs[1]: np.full([d.size for d in shape.dim], 0.01)})
        wanted = [op.outputs[0] for op in ops if op.type == "MatMul"]
        found = session.run(wanted, feed, tf.RunOptions(output_partition_graphs=True), run)
print(len(run.partition_graphs), [round(float(np.abs(each).sum()), 3) for each in found])
"""


def test_a_placed_training_function_gives_the_same_losses(tmp_path, run_script):
    for turns in (600, 1800, 5400):
        before = run_script(tmp_path, TRAINING, turns)
        if cached := list(tmp_path.glob("cache/*step*")):
            break
    chance, costs = random.Random(0), CostGraphDef()
    for number, node in enumerate(costviewer.open(cached[0]).message.function_graph.node):
        costs.node.add(name=node.name, id=number, compute_cost=chance.randrange(50, 500))
    (tmp_path / "costs.pb").write_bytes(costs.SerializeToString())
    document = costviewer.open(cached[0], costs=tmp_path / "costs.pb")
    found = document.place("CPU:0,CPU:1,CPU:2", **FAST)
    assert all(each["nodes"] for each in found["devices"]) and document.check() == {"problems": []}
    document.save()
    saved = cached[0].read_bytes()
    assert run_script(tmp_path, TRAINING, turns) == before
    assert cached[0].read_bytes() == saved


def test_a_placed_graph_gives_the_same_tensors(tmp_path, run_script):
    document = costviewer.open(sample("mlp_train.graph.pb"), costs=sample("mlp_train.cost.pb"))
    document.place("CPU:0,CPU:1", **FAST)
    document.save(tmp_path / "placed.pb")
    before, after = (
        run_script(tmp_path, SESSION, path).split(" ", 1)
        for path in (sample("mlp_train.graph.pb"), "placed.pb")
    )
    assert (before[0], after) == ("1", ["2", before[1]])
