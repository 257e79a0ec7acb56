"""Writes a Keras model or a function as a graph that another process can run."""

import gc
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from costviewer.errors import Error
from costviewer.measure.failures import cause
from costviewer.measure.inputs import Sizes, made_up
from costviewer.measure.job import Format, Job
from costviewer.ops.roles import WRITES_VARIABLE
from costviewer.progress import Progress

# A GraphDef holds 2 GB at most, and its constants are copied several times on the way.
_MOST_FROZEN_BYTES = 1 << 30


def export_keras_file(job: Job, scratch: Path, progress: Progress) -> Job:
    import keras

    progress("Loading the model", 0)
    try:
        model = keras.saving.load_model(job.path, compile=False)
    except Exception as error:
        raise Error(f"Keras can't load it: {cause(error)}") from error
    progress("Tracing the model", 0)
    return export(model, (), job.sizes, scratch)


def export(model: Callable[..., Any], examples: Sequence[Any], sizes: Sizes, scratch: Path) -> Job:
    arguments = tuple(examples or _declared_inputs(model, sizes.batch))
    leaves = tf.nest.flatten(arguments, expand_composites=True)
    places = _fed_places(leaves)
    specs = {name: leaves[at] for name, at in places.items() if type(leaves[at]) is tf.TensorSpec}
    shapes = sizes.complete(
        {name: None if s.shape.rank is None else s.shape.as_list() for name, s in specs.items()}
    )
    tensors = {
        name: tf.convert_to_tensor(
            made_up(shapes[name], specs[name].dtype.as_numpy_dtype) if name in specs else leaves[at]
        )
        for name, at in places.items()
    }
    # Calling a tf.function would put all of it in one scope, or with XLA in one operation.
    body = getattr(model, "python_function", model)

    def step(*fed: Any) -> dict[str, Any]:
        by_place = dict(zip(places.values(), fed, strict=True))
        flat = [by_place.get(at, leaf) for at, leaf in enumerate(leaves)]
        result = body(*tf.nest.pack_sequence_as(arguments, flat, expand_composites=True))
        outputs = filter(tf.is_tensor, tf.nest.flatten(result, expand_composites=True))
        # With no output, nothing would be run.
        return {f"output_{n}": x for n, x in enumerate(outputs)} or {"done": tf.constant(True)}

    try:
        function = tf.function(step).get_concrete_function(
            *(tf.TensorSpec(value.shape, value.dtype, name) for name, value in tensors.items())
        )
    except Exception as error:
        raise Error(f"TensorFlow can't trace it: {cause(error)}") from error
    values = [np.asarray(value, value.dtype.as_numpy_dtype) for value in tensors.values()]
    if _can_freeze(function):
        # Freezing fails on some control flow, which a SavedModel can still hold.
        with suppress(Exception):
            return _frozen(function, values, scratch)
    try:
        return _saved(function, dict(zip(tensors, values, strict=True)), scratch)
    except Exception as error:
        raise Error(f"TensorFlow can't export it: {cause(error)}") from error


def _declared_inputs(model: Any, batch: int | None) -> Sequence[Any]:
    """What to call the model with, where it says so itself."""

    def spec(x: Any) -> Any:
        # A model that was built by a call records that call's batch size, yet takes any.
        return tf.TensorSpec([batch, *x.shape[1:]] if batch else x.shape, x.dtype, x.name)

    if not hasattr(model, "get_build_config"):
        return getattr(model, "input_signature", None) or ()
    if getattr(model, "inputs", None):
        # `input` has the structure that the model is called with, which `inputs` flattens.
        structure = getattr(model, "input", model.inputs[0])
        return [tf.nest.map_structure(spec, structure)]
    shape = (model.get_build_config() or {}).get("input_shape")
    if isinstance(shape, Sequence) and all(isinstance(size, int | None) for size in shape):
        return [tf.TensorSpec([None, *shape[1:]], model.input_dtype, "input")]
    raise Error("it does not declare its inputs; call costviewer.capture(model, example) in Python")


def _fed_places(leaves: Sequence[Any]) -> dict[str, int]:
    """Arrays and tensors are fed. Other values are part of the graph, as in `tf.function`."""
    places: dict[str, int] = {}
    for at, leaf in enumerate(leaves):
        if isinstance(leaf, tf.TensorSpec) and leaf.name and leaf.name not in places:
            places[leaf.name] = at
        elif isinstance(leaf, tf.TensorSpec | tf.Tensor | np.ndarray | np.generic):
            places[f"input_{at}"] = at
    return places


def _can_freeze(function: Any) -> bool:
    """Whether it only reads variables, which may then become constants."""
    graph = function.graph.as_graph_def()
    nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
    resources = sum(captured.dtype == tf.resource for captured in function.captured_inputs)
    size = sum((v.shape.num_elements() or 0) * v.dtype.size for v in function.variables)
    return (
        resources == len(function.variables)
        and size <= _MOST_FROZEN_BYTES
        and not any(WRITES_VARIABLE.fullmatch(node.op) for node in nodes)
    )


def _frozen(function: Any, values: Sequence[Any], scratch: Path) -> Job:
    frozen = convert_variables_to_constants_v2(
        function, lower_control_flow=False, aggressive_inlining=True
    )
    graph, path = frozen.graph.as_graph_def(), scratch / "frozen.pb"
    variables = {x.op.name for x in function.inputs if x.dtype == tf.resource}
    for place, node in enumerate(graph.node):
        if node.name in variables and node.op == "Const":
            _nudge(node.attr["value"].tensor, 2**-6 * (1 + place / len(graph.node)))
    path.write_bytes(graph.SerializeToString())
    examples = {fed.op.name: value for fed, value in zip(frozen.inputs, values, strict=True)}
    return Job(path, Format.GRAPH, examples=examples, outputs=[x.name for x in frozen.outputs])


def _nudge(weights: Any, shift: float) -> None:
    """TensorFlow would drop an untrained model's `+ 0` and `* 1`, and merge its equal weights."""
    values = tf.make_ndarray(weights)
    is_weight = tf.as_dtype(weights.dtype).is_floating and values.ndim
    if is_weight and ((values == 0).all() or (values == 1).all()):
        weights.CopyFrom(tf.make_tensor_proto((values + shift).astype(values.dtype)))


def _saved(function: Any, examples: dict[str, Any], scratch: Path) -> Job:
    """For a function with state: a training step, or a model with a lookup table."""
    holder = tf.Module()
    holder.state = [*function.variables, *_tables(function)]
    path = scratch / "saved"
    tf.saved_model.save(holder, str(path), signatures=function)
    # A signature spells the names of its inputs in its own way.
    keys = function._arg_keywords
    return Job(path, Format.SAVED_MODEL, examples=dict(zip(keys, examples.values(), strict=True)))


def _tables(function: Any) -> list[Any]:
    """A function knows its tables only by their handles, and saving needs their owners."""
    captured = {id(tensor) for tensor in function.captured_inputs}
    return [
        owner
        for owner in gc.get_objects()
        if tf.saved_model.experimental.TrackableResource in type(owner).__mro__
        and id(owner.resource_handle) in captured
    ]
