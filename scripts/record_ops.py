"""Writes the signatures of TensorFlow's ops into the package: `make ops`.

They are kept as a `GraphDef` with one empty function for each op, and TensorFlow's graph version.
"""

from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework.op_def_pb2 import OpList
from tensorflow.python.client import pywrap_tf_session as c_api

TARGET = Path(__file__).parent.parent / "resources/ops/signatures.pb"


def signatures() -> bytes:
    graph = tf.compat.v1.GraphDef(versions={"producer": tf.version.GRAPH_DEF_VERSION})
    ops = OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList())).op
    for op in sorted(ops, key=lambda op: op.name):
        op.ClearField("summary")
        for described in (op, *op.input_arg, *op.output_arg, *op.attr):
            described.ClearField("description")
        for argument in (*op.input_arg, *op.output_arg):
            argument.ClearField("experimental_full_type")
        if op.HasField("deprecation"):
            op.deprecation.ClearField("explanation")
        graph.library.function.add(signature=op)
    return graph.SerializeToString(deterministic=True)


if __name__ == "__main__":
    TARGET.write_bytes(signatures())
