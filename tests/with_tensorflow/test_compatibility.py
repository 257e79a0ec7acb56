"""TensorFlow itself reads what we save."""

import json

import pytest
from support import sample

import costviewer

PARSE = """
import json, sys
from google.protobuf import json_format, text_format
from tensorflow.core.framework import (cost_graph_pb2, device_attributes_pb2, graph_pb2,
    graph_transfer_info_pb2, optimized_function_graph_pb2)
from tensorflow.core.protobuf import config_pb2

TYPES = {
    "cost_graph": cost_graph_pb2.CostGraphDef,
    "optimized_function": optimized_function_graph_pb2.OptimizedFunctionGraph,
    "run_metadata": config_pb2.RunMetadata,
    "graph": graph_pb2.GraphDef,
    "devices": device_attributes_pb2.DeviceAttributes,
    "transfer_info": graph_transfer_info_pb2.GraphTransferInfo,
}
found = {}
for kind, message_type in TYPES.items():
    binary = message_type.FromString(open(kind + ".pb", "rb").read())
    size = binary.ByteSize()
    binary.DiscardUnknownFields()
    text = text_format.Parse(open(kind + ".pbtxt").read(), message_type())
    from_json = json_format.Parse(open(kind + ".json").read(), message_type())
    found[kind] = {
        "all known": binary.ByteSize() == size,
        "forms agree": binary == text == from_json,
        "edited": "our_edit" in str(binary),
    }
print(json.dumps(found))
"""
BUILD = """
import tensorflow as tf

with tf.Graph().as_default() as graph:
    x = tf.compat.v1.placeholder(tf.float32, (), name="x")
    product = tf.multiply(x, tf.constant(3.0, name="factor"), name="product")
    with tf.control_dependencies([product]), tf.compat.v1.colocate_with(product):
        tf.add(product, 1.0, name="result")
tf.io.write_graph(graph, ".", "graph.pb", as_text=False)
"""
RUN = """
import tensorflow as tf

with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    tf.import_graph_def(tf.compat.v1.GraphDef.FromString(open("graph.pb", "rb").read()), name="")
    print(*session.run(["scaled:0", "result:0"], {"x:0": 4.0}))
"""
SAMPLES = [
    "mlp_train.cost.pb",
    "small_step.ofg.pb",
    "mlp_train.runmeta.pb",
    "mlp_train.graph.pb",
    "gpu1.device_attributes.pb",
    "cnn.transfer.pb",
]


def test_tensorflow_parses_each_kind_in_each_encoding_after_an_edit(tmp_path, run_script):
    for name in SAMPLES:
        document = costviewer.open(sample(name))
        with document.edit() as builder:
            if document.kind == "devices":
                builder.root.child("device", 0).set("physical_device_desc", "our_edit")
            else:
                builder.node(list(document.to_networkx())[-1]).rename("our_edit")
        for ending in ("pb", "pbtxt", "json"):
            document.save(tmp_path / f"{document.kind}.{ending}")
    found = json.loads(run_script(tmp_path, PARSE))
    assert found == {
        kind: {"all known": True, "forms agree": True, "edited": True} for kind in found
    }


def test_tensorflow_runs_a_graph_with_a_renamed_node_and_a_changed_constant(tmp_path, run_script):
    run_script(tmp_path, BUILD)
    document = costviewer.open(tmp_path / "graph.pb")
    with document.edit() as builder:
        builder.node("product").rename("scaled")
        builder.node("factor").child("attr", "value").child("tensor").set("float_val", [5.0])
    document.save()
    assert run_script(tmp_path, RUN) == "20.0 21.0\n"


@pytest.mark.parametrize("order", [1, -1], ids=["tensorflow first", "costviewer first"])
def test_both_import_in_either_order(tmp_path, run_script, order):
    imports = [
        "import tensorflow as tf",
        "import costviewer, sys; document = costviewer.open(sys.argv[1]); costviewer.show",
    ]
    use = "print(int(tf.constant(2) * 3), document.kind)"
    script = "\n".join([*imports[::order], use])
    assert run_script(tmp_path, script, sample("small_step.ofg.pb")) == "6 optimized_function\n"
