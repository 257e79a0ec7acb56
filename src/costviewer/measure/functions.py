"""An optimized function as a graph that a session runs, with the same names and devices."""

import re
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from costviewer.errors import Error
from costviewer.graph.text import quoted
from costviewer.measure.inputs import made_up

_TAKES_BATCH = re.compile(r"IteratorGetNext\w*")
# Values by name, from each one's shape and type.
Values = Callable[[dict[str, tuple[Any, Any]]], dict[str, Any]]


def _become(node: Any, op: str, **attributes: Any) -> None:
    attributes = {key: tf.compat.v1.AttrValue(**value) for key, value in attributes.items()}
    node.CopyFrom(
        type(node)(name=node.name, op=op, input=node.input, device=node.device, attr=attributes)
    )


def _argument(node: Any, batches: dict[str, Any]) -> None:
    attr, name = node.attr, {"s": node.name.encode()}
    if attr["T"].type != tf.resource.as_datatype_enum:
        shapes = [*attr["_output_shapes"].list.shape, tf.TensorShape(None).as_proto()]
        _become(node, "Placeholder", dtype={"type": attr["T"].type}, shape={"shape": shapes[0]})
    elif reader := batches.get(node.name):
        told = {key: {"list": reader.attr[key].list} for key in ("output_types", "output_shapes")}
        _become(node, "IteratorV2", shared_name=name, container={"s": b""}, **told)
    elif types := attr["_handle_dtypes"].list.type:
        shape = {"shape": attr["_handle_shapes"].list.shape[0]}
        _become(node, "VarHandleOp", dtype={"type": types[0]}, shape=shape, shared_name=name)
    else:
        raise Error(
            f"its argument {quoted(node.name)} is a resource that can't be made up, such as a table"
        )


def as_graph(graph: Any, config: Any) -> list[str]:
    """Changes both, and returns the results' names."""
    batches = {node.input[0]: node for node in graph.node if _TAKES_BATCH.fullmatch(node.op)}
    results = [f"{node.name}:0" for node in graph.node if node.op == "_Retval"]
    for node in graph.node:
        if node.op == "_Arg":
            _argument(node, batches)
        elif node.op == "_Retval":
            _become(node, "Identity", T={"type": node.attr["T"].type})
        if cpu := re.search(r"CPU:(\d{1,3})$", node.device):
            config.device_count["CPU"] = max(config.device_count["CPU"], int(cpu[1]) + 1)
    # It has been optimised, and a second round would rename and remove nodes.
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    return results


def fill(session: Any, values: Values) -> dict[str, Any]:
    """Gives its variables and iterators made-up contents, and returns its placeholders' values."""
    operations, wanted = session.graph.get_operations(), {}
    for op in operations:
        if op.type == "Placeholder":
            wanted[op.name] = op.outputs[0].shape, op.outputs[0].dtype
        elif op.type == "IteratorV2":
            parts = zip(op.get_attr("output_shapes"), op.get_attr("output_types"), strict=True)
            wanted |= {f"{op.name}_{n}": (tf.TensorShape(s), t) for n, (s, t) in enumerate(parts)}
    found, setup = values(wanted), []
    for op in operations:
        with tf.device(op.device):
            if op.type == "VarHandleOp":
                shape, dtype = tf.TensorShape(op.get_attr("shape")), op.get_attr("dtype")
                # Small, so that a deep model does not overflow.
                value = made_up(tuple(size or 1 for size in shape), dtype.as_numpy_dtype)
                value = tf.constant(value / 64 if dtype.is_floating else value, dtype)
                setup.append(tf.raw_ops.AssignVariableOp(resource=op.outputs[0], value=value))
            elif op.type == "IteratorV2":
                batch = tuple(
                    found.pop(f"{op.name}_{n}") for n in range(len(op.get_attr("output_types")))
                )
                dataset = tf.data.Dataset.from_tensors(batch).repeat()._variant_tensor
                setup.append(tf.raw_ops.MakeIterator(dataset=dataset, iterator=op.outputs[0]))
    session.run(setup)
    return found
