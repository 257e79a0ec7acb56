"""Runs a graph step by step. No eager operation may have run in this process.

After one has, TensorFlow marks nearly every output as an alias, and reports many sizes as 0.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.client import device_lib

from costviewer.errors import Error
from costviewer.graph.text import quoted
from costviewer.measure import summary
from costviewer.measure.failures import cause
from costviewer.measure.inputs import made_up
from costviewer.measure.job import Format, Job
from costviewer.ops.roles import BRANCHES, LEFTOVERS, PLACEHOLDERS, VARIABLES
from costviewer.progress import Progress
from costviewer.schema.run_metadata_pb2 import RunMetadata

_WARM_UP_STEPS = 3


def measure(job: Job, steps: int, progress: Progress) -> tuple[bytes, str]:
    """A `RunMetadata`, and the machine's devices as a printed list."""
    progress("Loading the graph", 0)
    total = _WARM_UP_STEPS + steps
    try:
        session, inputs, outputs = _load(job, total)
    except Error:
        raise
    except Exception as error:
        raise Error(f"TensorFlow can't load it: {cause(error)}") from error
    feeds, runs = _feeds(job, inputs), []
    with session:
        for step in range(1, total + 1):
            measured = step - _WARM_UP_STEPS
            progress(f"Step {measured} of {steps}" if measured > 0 else "Warming up", step / total)
            run = tf.compat.v1.RunMetadata()
            options = tf.compat.v1.RunOptions(
                trace_level="FULL_TRACE", output_partition_graphs=step == total
            )
            try:
                session.run(outputs, feeds, options, run)
            except Exception as error:
                raise Error(f"it fails when run: {cause(error)}") from error
            runs.append(RunMetadata.FromString(run.SerializeToString()))
    devices = ", ".join(map(str, device_lib.list_local_devices()))
    return summary.typical(runs[_WARM_UP_STEPS:]).SerializeToString(), f"[{devices}]\n"


def _load(job: Job, total: int) -> tuple[Any, dict[str, Any], Sequence[str]]:
    """A session whose last step gives a cost graph, its inputs by name, and what to run."""
    config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    config.graph_options.build_cost_model = 1
    config.graph_options.build_cost_model_after = total - 1
    with tf.Graph().as_default() as graph:
        if job.format is Format.SAVED_MODEL:
            session = tf.compat.v1.Session(config=config)
            return session, *_restore(session, job.path)
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(job.path.read_bytes()), name="")
    operations = graph.get_operations()
    if variable := next((op for op in operations if op.type in VARIABLES), None):
        raise Error(
            f"it is not frozen: {quoted(variable.name)} is a variable, whose value is not in the "
            "file. Give the SavedModel or the .keras file"
        )
    outputs = job.outputs or _ends(operations)
    # Freezing a loop leaves placeholders behind that nothing needs.
    needed = _ancestry(graph, outputs) | job.examples.keys()
    inputs = {
        op.name: op.outputs[0] for op in operations if op.type in PLACEHOLDERS and op.name in needed
    }
    if not inputs:
        # With nothing fed, the whole graph would be folded into one constant.
        config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
        config.graph_options.rewrite_options.constant_folding = "OFF"
    return tf.compat.v1.Session(graph=graph, config=config), inputs, outputs


def _restore(session: Any, folder: Path) -> tuple[dict[str, Any], Sequence[str]]:
    from tensorflow.python.saved_model.loader_impl import parse_saved_model

    tag_sets = [set(g.meta_info_def.tags) for g in parse_saved_model(str(folder)).meta_graphs]
    tags = {"serve"} if {"serve"} in tag_sets or not tag_sets else tag_sets[0]
    signatures = tf.compat.v1.saved_model.load(session, tags, str(folder)).signature_def
    names = sorted(name for name in signatures if not name.startswith("__"))
    if not names:
        raise Error("it has no signature to run; save it with `signatures=` or `model.export`")
    signature = signatures["serving_default" if "serving_default" in names else names[0]]
    inputs = {
        name: session.graph.get_tensor_by_name(info.name)
        for name, info in sorted(signature.inputs.items())
    }
    return inputs, sorted(info.name for info in signature.outputs.values())


def _ends(operations: Sequence[Any]) -> list[str]:
    """The operations whose results nothing in the graph uses."""
    used = {x.op.name for op in operations for x in op.inputs}
    used |= {waited.name for op in operations if op.type != "NoOp" for waited in op.control_inputs}
    ends = [
        op.name
        for op in operations
        if op.name not in used
        and op.type not in LEFTOVERS | BRANCHES
        and not (op.type == "Identity" and op.inputs[0].op.type in BRANCHES)
    ]
    if not ends:
        raise Error("it has no operation that computes anything")
    return ends


def _ancestry(graph: Any, outputs: Sequence[str]) -> set[str]:
    """The operations that run when these are asked for."""
    found: set[str] = set()
    waiting = [graph.get_operation_by_name(name.partition(":")[0]) for name in outputs]
    while waiting:
        if (op := waiting.pop()).name not in found:
            found.add(op.name)
            waiting += [*(x.op for x in op.inputs), *op.control_inputs]
    return found


def _feeds(job: Job, inputs: dict[str, Any]) -> dict[Any, Any]:
    lacking = {name: x for name, x in inputs.items() if name not in job.examples}
    shapes = job.sizes.complete(
        {name: None if x.shape.rank is None else x.shape.as_list() for name, x in lacking.items()}
    )
    values = {name: made_up(shapes[name], x.dtype.as_numpy_dtype) for name, x in lacking.items()}
    return {inputs[name]: value for name, value in {**values, **job.examples}.items()}
