"""Writes a Keras model or a function as a SavedModel that another process can run.

Its weights stay variables: as constants, TensorFlow would fold away whatever depends on them alone.
"""

import gc
import json
import pickle
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context

from costviewer.errors import Error
from costviewer.measure import user_code
from costviewer.measure.failures import cause
from costviewer.measure.inputs import Sizes, made_up
from costviewer.measure.job import Format, Job
from costviewer.progress import Progress

_WITHOUT_XLA = (
    "jit_compile is left out, as XLA would make one operation of it all. For the compiled times, "
    "use TensorFlow's profiler and open its log directory."
)


def export_keras_file(job: Job, scratch: Path, progress: Progress) -> Job:
    custom = user_code.imported(job.imports)
    import keras

    progress("Loading the model", 0)
    try:
        model = keras.saving.load_model(job.path, custom, compile=job.is_training)
    except Exception as error:
        raise Error(f"Keras can't load it: {cause(error)} (Keras {keras.__version__})") from error
    progress("Tracing the model", 0)
    if not job.is_training and _was_saved_compiled(job.path):
        job = replace(job, warnings=[_WITHOUT_XLA])
    return export(model, (), job, scratch)


def _was_saved_compiled(path: str) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        settings = json.loads(archive.read("config.json")).get("compile_config") or {}
    return settings.get("jit_compile") is True


def _is_keras(model: Any) -> bool:
    return hasattr(model, "get_build_config")


def _arguments(model: Any, examples: Sequence[Any], job: Job) -> tuple[Any, ...]:
    """A Keras model's batch is `x`, `(x, y)` or `(x, y, weights)`, as `fit` takes it."""
    is_batch = len(examples) == 1 and isinstance(examples[0], tf.data.Dataset)
    if is_batch and not (examples := list(examples[0].take(1))):
        raise Error("the dataset is empty")
    if len(examples) == 1 and isinstance(batch := examples[0], tuple):
        inputs = len(getattr(model, "inputs", None) or ())
        is_inputs = len(batch) == inputs > 1 and not tf.nest.is_nested(batch[0])
        is_labelled = not is_inputs and (is_batch or job.is_training or inputs)
        if _is_keras(model) and is_labelled:
            examples = batch if job.is_training else batch[:1]
        elif is_batch and not _is_keras(model):
            examples = batch
    return _with_values(tuple(examples), job.sizes)


def _with_values(arguments: tuple[Any, ...], sizes: Sizes) -> tuple[Any, ...]:
    """Made-up ones in the place of each `TensorSpec`."""
    leaves = tf.nest.flatten(arguments, expand_composites=True)
    places = {
        name: at for name, at in _fed_places(leaves).items() if type(leaves[at]) is tf.TensorSpec
    }
    declared = {name: leaves[at].shape for name, at in places.items()}
    shapes = sizes.complete(
        {name: None if s.rank is None else s.as_list() for name, s in declared.items()}
    )
    for name, at in places.items():
        leaves[at] = tf.constant(
            made_up(shapes[name], leaves[at].dtype.as_numpy_dtype), leaves[at].dtype
        )
    found: tuple[Any, ...] = tf.nest.pack_sequence_as(arguments, leaves, expand_composites=True)
    return found


def _traced(
    body: Callable[..., Any], arguments: tuple[Any, ...], names: Sequence[str]
) -> tuple[Any, list[Any]]:
    """The function, and its inputs' values. `names` are those of the first inputs."""
    leaves = tf.nest.flatten(arguments, expand_composites=True)
    places = _fed_places(leaves)
    tensors = [tf.convert_to_tensor(leaves[at]) for at in places.values()]

    def step(*fed: Any) -> dict[str, Any]:
        by_place = dict(zip(places.values(), fed, strict=True))
        flat = [by_place.get(at, leaf) for at, leaf in enumerate(leaves)]
        result = body(*tf.nest.pack_sequence_as(arguments, flat, expand_composites=True))
        outputs = filter(tf.is_tensor, tf.nest.flatten(result, expand_composites=True))
        # With no output, nothing would be run.
        return {f"output_{n}": x for n, x in enumerate(outputs)} or {"done": tf.constant(True)}

    titles = [*names, *list(places)[len(names) :]]
    specs = (
        tf.TensorSpec(x.shape, x.dtype, name) for x, name in zip(tensors, titles, strict=False)
    )
    function = tf.function(step).get_concrete_function(*specs)
    return function, [np.asarray(value, value.dtype.as_numpy_dtype) for value in tensors]


def export(model: Callable[..., Any], examples: Sequence[Any], job: Job, scratch: Path) -> Job:
    if job.is_training and not hasattr(model, "train_step"):
        raise Error("train=True takes a Keras model; a function is measured as it is")
    declared = examples or _declared_inputs(model, job.sizes.batch)
    are_specs = all(type(x) is tf.TensorSpec for x in tf.nest.flatten(declared))
    names = list(_fed_places(tf.nest.flatten(declared))) if are_specs else []
    arguments, notes = _arguments(model, declared, job), []
    # Calling a tf.function would put all of it in one scope, or with XLA in one operation.
    body = getattr(model, "python_function", model)
    try:
        if job.is_training:
            from costviewer.measure.training import training_step

            body, arguments, told = training_step(model, arguments)
            notes.append(told)
            names += ["labels"] * (bool(names) and "labels" not in names)
        function, values = _traced(body, arguments, names)
    except Exception as error:
        advice = " A dataset must be batched." * any(
            isinstance(x, tf.data.Dataset) for x in examples
        )
        raise Error(f"TensorFlow can't trace it: {cause(error)}{advice}") from error
    try:
        _save(function, scratch / "saved")
    except Exception as error:
        raise Error(f"TensorFlow can't export it: {cause(error)}") from error
    # A signature spells the names of its inputs in its own way.
    fed = dict(zip(function._arg_keywords, values, strict=True))
    (scratch / "examples.pickle").write_bytes(pickle.dumps(fed))
    is_compiled = (
        getattr(model, "jit_compile" if _is_keras(model) else "_jit_compile", None) is True
    )
    return Job(
        str(scratch / "saved"),
        Format.SAVED_MODEL,
        imports=job.imports,
        examples=str(scratch / "examples.pickle"),
        config=context.context().config.SerializeToString(),
        layers=_layers(model),
        warnings=[_WITHOUT_XLA] if is_compiled else job.warnings,
        notes=notes,
    )


def _layers(model: Any) -> str:
    """A custom layer may have no config, and only its class would have been shown."""
    with suppress(Exception):
        return str(model.to_json())
    return ""


def _declared_inputs(model: Any, batch: int | None) -> Sequence[Any]:
    """What to call the model with, where it says so itself."""

    def spec(x: Any) -> Any:
        # A model that was built by a call records that call's batch size, yet takes any.
        return tf.TensorSpec([batch, *x.shape[1:]] if batch else x.shape, x.dtype, x.name)

    if not _is_keras(model):
        return getattr(model, "input_signature", None) or ()
    if getattr(model, "inputs", None):
        # `input` has the structure that the model is called with, which `inputs` flattens.
        try:
            structure = model.input
        except (AttributeError, ValueError):
            # A loaded `Sequential` has none. Older versions of Keras say so with a ValueError.
            structure = model.inputs[0]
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


def _save(function: Any, path: Path) -> None:
    holder = tf.Module()
    holder.state = [*function.variables, *_tables(function)]
    # Gradients are in the step already, and those of `tf.recompute_grad` can't be saved.
    options = tf.saved_model.SaveOptions(
        experimental_custom_gradients=False,
        experimental_variable_policy=tf.saved_model.experimental.VariablePolicy.SAVE_VARIABLE_DEVICES,
    )
    tf.saved_model.save(holder, str(path), function, options)


def _tables(function: Any) -> list[Any]:
    """A function knows its tables only by their handles, and saving needs their owners."""
    captured = {id(tensor) for tensor in function.captured_inputs}
    return [
        owner
        for owner in gc.get_objects()
        if tf.saved_model.experimental.TrackableResource in type(owner).__mro__
        and id(owner.resource_handle) in captured
    ]
