"""TensorFlow runs what was inserted, moved and cut out."""

import random

from support import sample

import costviewer

SECOND_CPU = "/job:localhost/replica:0/task:0/device:CPU:1"
# Optimising this takes as long as the decompositions, and only slow functions are cached.
CACHED = """
import os, sys
os.environ["TF_GRAPH_CACHING"] = "cache"
import numpy as np
import tensorflow as tf

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
weight = tf.Variable(1.75)

@tf.function
def step(x):
    slow = tf.constant(np.random.default_rng(0).random((150, 150), "float32"))
    for _ in range(int(sys.argv[1])):
        slow = tf.linalg.svd(slow)[1] + slow
    product = tf.multiply(x, weight, name="product")
    return tf.realdiv(tf.subtract(x, product, name="less"), x, name="ratio"), slow

print(float(step(tf.constant(2.0))[0]))
"""
IMPORT = """
import glob
import tensorflow as tf

for path in glob.glob("part_*.pb"):
    with tf.Graph().as_default():
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(open(path, "rb").read()), name="")
print(len(glob.glob("part_*.pb")))
"""


def cast(builder, name, source, from_type, to_type):
    types = {"SrcT": {"type": from_type}, "DstT": {"type": to_type}}
    builder.add_node(name, op="Cast", attr=types).connect(source)


def test_a_cached_function_runs_with_a_cast_and_on_two_devices(tmp_path, run_script):
    for turns in (600, 1800, 5400):
        assert run_script(tmp_path, CACHED, turns) == "-0.75\n"
        if cached := list(tmp_path.glob("cache/*step*")):
            break
    document = costviewer.open(cached[0])
    with document.edit() as builder:
        cast(builder, "whole", "product", "DT_FLOAT", "DT_INT64")
        cast(builder, "rounded", "whole", "DT_INT64", "DT_FLOAT")
        builder.node("less").disconnect("product").connect("rounded")
        builder.nodes(["rounded", "less", "ratio"]).set("device", SECOND_CPU)
    assert document.check() == {"problems": []}
    document.save()
    assert costviewer.open(cached[0]).to_networkx().nodes["less"]["device"].endswith("CPU:1")
    assert run_script(tmp_path, CACHED, turns) == "-0.5\n"


def test_tensorflow_imports_any_extract(tmp_path, run_script, models):
    chance = random.Random(0)
    paths = [sample("mlp_train.graph.pb"), models / "cnn_frozen.pb", models / "rnn_frozen.pb"]
    for number, document in enumerate(list(map(costviewer.open, paths)) * 20):
        names = [node.name for node in document.message.node]
        part = document.extract(chance.sample(names, chance.randint(1, len(names))))
        part.save(tmp_path / f"part_{number}.pb")
    assert run_script(tmp_path, IMPORT) == "60\n"
