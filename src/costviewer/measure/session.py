"""Runs a graph step by step. No eager operation may have run in this process.

After one has, TensorFlow marks nearly every output as an alias, and reports many sizes as 0.
"""

import pickle
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.python.client import device_lib

from costviewer.errors import Error
from costviewer.graph.text import quoted, shortened
from costviewer.measure import functions, user_code
from costviewer.measure.failures import cause
from costviewer.measure.inputs import Sizes, made_up
from costviewer.measure.job import Format, Job
from costviewer.ops.roles import BRANCHES, LEFTOVERS, PLACEHOLDERS, VARIABLES
from costviewer.progress import Progress

_WARM_UP_STEPS = 3
_MISSING_OP = "Op type not registered"
# A session, what to feed it, and what to run.
Runnable = tuple[Any, dict[Any, Any], Sequence[str]]


def measure(job: Job, steps: int, scratch: Path, progress: Progress) -> tuple[list[str], str, str]:
    """The steps' `RunMetadata` files, the devices as a printed list, and the setting in words."""
    progress("Loading the graph", 0)
    total, config = _WARM_UP_STEPS + steps, tf.compat.v1.ConfigProto.FromString(job.config)
    config.allow_soft_placement = config.gpu_options.allow_growth = True
    config.graph_options.build_cost_model = 1
    config.graph_options.build_cost_model_after = total - 1
    session, feeds, outputs = _load_with_its_ops(job, config)
    names = [f"step_{step}.pb" for step in range(1, steps + 1)]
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
            if measured > 0:
                (scratch / names[measured - 1]).write_bytes(run.SerializeToString())
    devices = ", ".join(map(str, device_lib.list_local_devices(config)))
    shapes = ", ".join(dict.fromkeys(str(list(value.shape)) for value in feeds.values()))
    setting = f"in TensorFlow {tf.__version__}" + f", on {shortened(shapes, 80)}" * bool(shapes)
    return names, f"[{devices}]\n", setting


def _load_with_its_ops(job: Job, config: Any) -> Runnable:
    """Modules are imported only for an op that is missing, as they may run eager code."""
    modules = list(map(user_code.located, job.imports))
    try:
        with tf.Graph().as_default():
            return _load(job, config)
    except Error:
        raise
    except Exception as error:
        if not (modules and _MISSING_OP in str(error)):
            raise Error(f"TensorFlow can't load it: {cause(error)}") from error
    user_code.imported(modules)
    return _load_with_its_ops(replace(job, imports=()), config)


def _load(job: Job, config: Any) -> Runnable:
    if job.format is Format.SAVED_MODEL:
        if job.examples and not _examples(job):
            _fold_nothing(config)
        session = tf.compat.v1.Session(config=config)
        inputs, outputs = _restore(session, Path(job.path))
        return session, _feeds(job, inputs), outputs
    graph_def = tf.compat.v1.GraphDef.FromString(Path(job.path).read_bytes())
    results = functions.as_graph(graph_def, config) if job.format is Format.FUNCTION else []
    tf.import_graph_def(graph_def, name="")
    if job.format is Format.FUNCTION:
        session = tf.compat.v1.Session(config=config)
        values = functions.fill(session, partial(_made_up, job.sizes))
        return session, {f"{name}:0": x for name, x in values.items()}, [*results, *job.targets]
    operations = (graph := tf.compat.v1.get_default_graph()).get_operations()
    if variable := next((op for op in operations if op.type in VARIABLES), None):
        raise Error(
            f"it is not frozen: {quoted(variable.name)} is a variable, whose value is not in the "
            "file. Give the SavedModel or the .keras file"
        )
    # Freezing a loop leaves placeholders behind that nothing needs.
    needed = _ancestry(graph, outputs := _ends(operations))
    inputs = {
        op.name: op.outputs[0] for op in operations if op.type in PLACEHOLDERS and op.name in needed
    }
    if not inputs:
        _fold_nothing(config)
    return tf.compat.v1.Session(config=config), _feeds(job, inputs), outputs


def _fold_nothing(config: Any) -> None:
    """With nothing fed, the whole graph would become one constant."""
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    config.graph_options.rewrite_options.constant_folding = "OFF"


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


def _made_up(sizes: Sizes, wanted: dict[str, tuple[Any, Any]]) -> dict[str, Any]:
    """From each one's shape and type."""
    shapes = sizes.complete(
        {name: None if s.rank is None else s.as_list() for name, (s, _) in wanted.items()}
    )
    return {
        name: made_up(shapes[name], dtype.as_numpy_dtype) for name, (_, dtype) in wanted.items()
    }


def _examples(job: Job) -> dict[str, Any]:
    return pickle.loads(Path(job.examples).read_bytes()) if job.examples else {}


def _feeds(job: Job, inputs: dict[str, Any]) -> dict[Any, Any]:
    values = _examples(job) or _made_up(
        job.sizes, {n: (x.shape, x.dtype) for n, x in inputs.items()}
    )
    return {inputs[name]: value for name, value in values.items()}
