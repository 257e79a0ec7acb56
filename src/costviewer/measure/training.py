"""A Keras model's training step, with its own loss and optimiser or with stated ones."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from costviewer.measure.inputs import made_up


def _name(loss: Any) -> str:
    return str(getattr(loss, "name", None) or getattr(loss, "__name__", loss))


def _takes_classes(loss: Any) -> bool:
    """Whether it is a sparse loss. Keras's own can be given any name, so their class decides."""
    names = [each.__name__ for each in type(loss).__mro__]
    names.append(getattr(getattr(loss, "fn", None), "__name__", ""))
    if not type(loss).__module__.startswith(("keras.", "tf_keras.")):
        names.append(_name(loss))
    return any("sparse" in name.lower() for name in names)


def _is_compiled(model: Any) -> bool:
    return getattr(model, "optimizer", None) is not None


def _labels(model: Any, inputs: Any) -> Any:
    """Made up to fit the outputs: a class for a sparse loss, and else numbers from 0 to 1."""
    loss = getattr(model, "loss", None)
    if _is_compiled(model) and not loss:
        return None
    outputs = model(inputs)
    flat, names = tf.nest.flatten(outputs), getattr(model, "output_names", None) or ()
    if isinstance(loss, Mapping):
        keys = sorted(outputs) if isinstance(outputs, Mapping) else names
        losses = [loss.get(key) for key in keys]
    else:
        losses = tf.nest.flatten(loss)
    losses = losses if len(losses) == len(flat) else losses[:1] * len(flat)
    labels = [
        np.zeros(output.shape[:-1], "int32")
        if _takes_classes(own)
        else made_up(tuple(output.shape), "float32")
        for output, own in zip(flat, losses, strict=True)
    ]
    if isinstance(loss, Mapping) and not isinstance(outputs, Mapping) and len(flat) > 1:
        return dict(zip(names, labels, strict=True))
    return tf.nest.pack_sequence_as(outputs, labels)


def _is_sparse(labels: Any, output: Any) -> bool:
    return bool(tf.as_dtype(labels.dtype).is_integer and len(labels.shape) < len(output.shape))


def _default_step(model: Any) -> Callable[..., Any]:
    """It leaves the model uncompiled."""
    optimizer = keras.optimizers.Adam(name="adam")
    optimizer.build(model.trainable_variables)

    def step(inputs: Any, labels: Any, *_: Any) -> Any:
        with tf.GradientTape() as tape:
            outputs = tf.nest.flatten(model(inputs, training=True))
            with tf.name_scope("loss"):
                parts = [
                    keras.losses.sparse_categorical_crossentropy(y, x, from_logits=True)
                    if _is_sparse(y, x)
                    else tf.square(
                        tf.cast(x, "float32") - tf.reshape(tf.cast(y, "float32"), tf.shape(x))
                    )
                    for y, x in zip(tf.nest.flatten(labels), outputs, strict=True)
                ]
                loss = tf.add_n(
                    [tf.reduce_mean(tf.cast(each, "float32")) for each in (*parts, *model.losses)]
                )
        weights = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return loss

    return step


def training_step(
    model: Any, batch: tuple[Any, ...]
) -> tuple[Callable[..., Any], tuple[Any, ...], str]:
    """The step, what to call it with, and a sentence on what it is. `batch` may lack its labels."""
    if len(batch) == 1 and (labels := _labels(model, batch[0])) is not None:
        batch = batch[0], labels
    elif not model.built:
        model(batch[0])
    if not _is_compiled(model):
        told = (
            "The model is not compiled, so its training step has Adam and a mean squared error, "
            "or cross-entropy where labels are classes."
        )
        return _default_step(model), batch, told
    losses = ", ".join(dict.fromkeys(map(_name, filter(None, tf.nest.flatten(model.loss)))))
    told = f"A training step with {type(model.optimizer).__name__} and {losses or 'its own loss'}."
    return (lambda *data: model.train_step(data if data[1:] else data[0])), batch, told
