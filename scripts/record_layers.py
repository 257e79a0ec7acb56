"""Writes tests/data/models: small runs, with the Keras layer of each of their nodes.

Usage, with TensorFlow installed: record_layers.py [NAME ...]

Ownership is noted while Keras traces the step. Names serve only to find the traced operation
that a node of the run came from.
"""

import gzip
import json
import math
import multiprocessing
import re
import sys
import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, TypeVar
from unittest.mock import patch

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops, optimizers
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import backprop, execute, record

import costviewer

OUT = Path(__file__).parent.parent / "tests/data/models"
PHASES = ("forward", "backward", "update")
WARM_UP_STEPS, STEPS = 3, 9
LARGEST_KEPT_CONSTANT = 256
SHAPE_READERS = {"Shape", "ShapeN", "Size", "Rank"}
PRODUCT = re.compile("Conv2D|Conv3D|MatMul")
RANDOM = np.random.default_rng(0)
T = TypeVar("T")


# The models


@dataclass
class Case:
    """A model with a batch. Without an optimiser, it is frozen."""

    model: Any
    inputs: Any
    targets: Any = None
    optimizer: Any = None
    loss: Any = None


def floats(*shape: int) -> Any:
    return RANDOM.random(shape, "float32")


def integers(limit: int, *shape: int) -> Any:
    return RANDOM.integers(0, limit, shape, "int32")


def from_logits() -> Any:
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def unet_train() -> Case:
    x = image = keras.Input((32, 32, 3))
    skips = []
    for level, width in enumerate((8, 16)):
        for part in "ab":
            x = layers.Conv2D(
                width, 3, padding="same", activation="relu", name=f"down{level}{part}"
            )(x)
        skips.append(x)
        x = layers.MaxPooling2D()(x)
    x = layers.Conv2D(32, 3, padding="same", use_bias=False, name="bottom")(x)
    x = layers.Activation("relu")(layers.BatchNormalization()(x))
    for skip in reversed(skips):
        x = layers.Conv2DTranspose(skip.shape[-1], 2, strides=2)(x)
        x = layers.Concatenate()([x, skip])
        for _ in range(2):
            x = layers.Conv2D(skip.shape[-1], 3, padding="same", activation="relu")(x)
    model = keras.Model(image, layers.Conv2D(4, 1, name="mask")(x), name="unet")
    targets = integers(4, 4, 32, 32)
    return Case(model, floats(4, 32, 32, 3), targets, optimizers.RMSprop(), from_logits())


def inception_infer() -> Case:
    def normed(x: Any, width: int, size: int | tuple[int, int]) -> Any:
        x = layers.Conv2D(width, size, padding="same", use_bias=False)(x)
        return layers.Activation("relu")(layers.BatchNormalization(scale=False)(x))

    def plain(x: Any, width: int) -> Any:
        return layers.Conv2D(width, 1, activation="relu")(x)

    image = keras.Input((48, 48, 3))
    x = layers.MaxPooling2D()(normed(image, 16, 3))
    for module, width in enumerate((8, 12, 16)):
        branches = [
            normed(x, width, 1),
            normed(plain(x, width), width, 3),
            normed(normed(plain(x, width), width, (1, 5)), width, (5, 1)),
            plain(layers.AveragePooling2D(3, 1, "same")(x), width),
        ]
        x = layers.Concatenate()(branches)
        if module == 1:
            x = layers.MaxPooling2D()(x)
    x = layers.Dense(10, "softmax")(layers.GlobalAveragePooling2D()(x))
    return Case(keras.Model(image, x), floats(4, 48, 48, 3))


def bilstm_train() -> Case:
    model = keras.Sequential(
        [
            keras.Input((12,), dtype="int32"),
            layers.Embedding(200, 16),
            layers.Bidirectional(layers.LSTM(16, return_sequences=True)),
            layers.Conv1D(24, 3, activation="relu"),
            layers.GlobalMaxPooling1D(),
            layers.Dense(16, "tanh"),
            layers.Dense(3, name="sentiment"),
        ]
    )
    optimizer = optimizers.SGD(momentum=0.9)
    return Case(model, integers(200, 8, 12), integers(3, 8), optimizer, from_logits())


def two_tower_train() -> Case:
    user, item = keras.Input((6,), dtype="int32"), keras.Input((48,))
    users = keras.Sequential(
        [layers.Embedding(300, 16), layers.Flatten(), layers.Dense(64, "relu"), layers.Dense(32)],
        name="user_tower",
    )
    items = keras.Sequential(
        [layers.Dense(96), layers.BatchNormalization(), layers.ReLU(), layers.Dense(32)]
    )
    score = layers.Dot(1, normalize=True, name="score")([users(user), items(item)])
    return Case(
        keras.Model([user, item], score, name="retrieval"),
        [integers(300, 32, 6), floats(32, 48)],
        floats(32, 1).round(),
        optimizers.Adam(global_clipnorm=1.0),
        keras.losses.BinaryCrossentropy(from_logits=True),
    )


class Sampling(layers.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.seeds = keras.random.SeedGenerator(1)

    def call(self, mean: Any, log_variance: Any) -> Any:
        noise = keras.random.normal(ops.shape(mean), seed=self.seeds)
        return mean + ops.exp(0.5 * log_variance) * noise


class Encoder(layers.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = [
            layers.Conv2D(8, 3, 2, "same", activation="relu"),
            layers.Conv2D(16, 3, 2, "same", activation="relu"),
            layers.Flatten(),
            layers.Dense(32, "relu"),
        ]
        self.mean = layers.Dense(8, name="z_mean")
        self.log_variance = layers.Dense(8, name="z_log_var")
        self.sampling = Sampling()

    def call(self, x: Any) -> tuple[Any, Any, Any]:
        for layer in self.trunk:
            x = layer(x)
        mean, log_variance = self.mean(x), self.log_variance(x)
        return mean, log_variance, self.sampling(mean, log_variance)


class Decoder(layers.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = [
            layers.Dense(256, "relu"),
            layers.Reshape((4, 4, 16)),
            layers.Conv2DTranspose(8, 3, 2, "same", activation="relu"),
            layers.UpSampling2D(),
            layers.Conv2D(1, 3, padding="same", activation="sigmoid", name="pixels"),
        ]

    def call(self, x: Any) -> Any:
        for layer in self.trunk:
            x = layer(x)
        return x


class Vae(keras.Model):
    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder = Encoder(), Decoder()

    def call(self, x: Any) -> Any:
        mean, log_variance, z = self.encoder(x)
        self.add_loss(-0.5 * ops.mean(1 + log_variance - ops.square(mean) - ops.exp(log_variance)))
        return self.decoder(z)


def vae_train() -> Case:
    images = floats(16, 16, 16, 1)
    return Case(Vae(), images, images, optimizers.AdamW(), "mse")


class SqueezeExcite(layers.Layer):
    def __init__(self, width: int) -> None:
        super().__init__(name="se")
        self.pool = layers.GlobalAveragePooling2D(keepdims=True)
        self.reduce = layers.Conv2D(width // 4, 1, activation="silu", name="reduce")
        self.gate = layers.Conv2D(width, 1, activation="sigmoid", name="gate")

    def call(self, x: Any) -> Any:
        return x * self.gate(self.reduce(self.pool(x)))


class ConvNextBlock(layers.Layer):
    """The layer scale is the block's own weight, beside those of the layers inside it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = [
            layers.DepthwiseConv2D(5, padding="same"),
            layers.LayerNormalization(),
            layers.Dense(2 * width, name="expand"),
            layers.Activation("gelu"),
            layers.Dense(width, name="project"),
            SqueezeExcite(width),
        ]

    def build(self, shape: tuple[int, ...]) -> None:
        initializer = keras.initializers.Constant(0.1)
        self.scale = self.add_weight(shape=shape[-1:], initializer=initializer, name="layer_scale")

    def call(self, x: Any) -> Any:
        y = x
        for layer in self.branch:
            y = layer(y)
        return x + self.scale * y


def convnext_train() -> Case:
    image = keras.Input((32, 32, 3))
    x = layers.LayerNormalization(name="stem_norm")(layers.Conv2D(16, 4, 4, name="stem")(image))
    x = ConvNextBlock(16)(ConvNextBlock(16)(x))
    x = layers.Conv2D(32, 2, 2, name="downsample")(layers.LayerNormalization()(x))
    x = ConvNextBlock(32)(ConvNextBlock(32)(x))
    x = layers.LayerNormalization()(layers.GlobalAveragePooling2D()(x))
    model = keras.Model(image, layers.Dense(10, name="head")(x), name="convnext")
    return Case(model, floats(8, 32, 32, 3), integers(10, 8), optimizers.Adam(), from_logits())


class DecoderBlock(layers.Layer):
    def __init__(self, width: int, name: str) -> None:
        super().__init__(name=name)
        self.norm = layers.LayerNormalization(name="ln_1")
        self.attention = layers.MultiHeadAttention(2, width // 2, dropout=0.1)
        self.drop = layers.Dropout(0.1)
        self.mlp_norm = layers.LayerNormalization(name="ln_2")
        self.mlp = keras.Sequential(
            [layers.Dense(2 * width, "relu"), layers.Dense(width), layers.Dropout(0.1)], name="mlp"
        )

    def call(self, x: Any, training: bool = False) -> Any:
        y = self.norm(x)
        y = self.attention(y, y, use_causal_mask=True, training=training)
        x = x + self.drop(y, training=training)
        return x + self.mlp(self.mlp_norm(x), training=training)


class TiedProjection(layers.Layer):
    """Owns a bias. The table comes through a function, so that it stays the embedding's."""

    def __init__(self, table: Callable[[], Any]) -> None:
        super().__init__(name="lm_head")
        self.table = table

    def build(self, shape: tuple[int, ...]) -> None:
        self.bias = self.add_weight(shape=self.table().shape[:1], initializer="zeros", name="bias")

    def call(self, x: Any) -> Any:
        return ops.matmul(x, ops.transpose(self.table())) + self.bias


class LanguageModel(keras.Model):
    def __init__(self, words: int, length: int, width: int) -> None:
        super().__init__(name="lm")
        self.tokens = layers.Embedding(words, width, name="wte")
        self.positions = layers.Embedding(length, width, name="wpe")
        self.drop = layers.Dropout(0.1)
        self.blocks = [DecoderBlock(width, f"h{n}") for n in range(2)]
        self.norm = layers.LayerNormalization(name="ln_f")
        self.head = TiedProjection(lambda: self.tokens.embeddings)

    def call(self, ids: Any, training: bool = False) -> Any:
        x = self.tokens(ids) + self.positions(ops.arange(ids.shape[1]))
        x = self.drop(x, training=training)
        for block in self.blocks:
            x = block(x, training=training)
        return self.head(self.norm(x))


def tied_lm_train() -> Case:
    ids, targets = integers(256, 8, 16), integers(256, 8, 16)
    return Case(LanguageModel(256, 16, 32), ids, targets, optimizers.Lion(), from_logits())


CASES = {
    build.__name__: build
    for build in (
        unet_train,
        inception_infer,
        bilstm_train,
        two_tower_train,
        vae_train,
        convnext_train,
        tied_lm_train,
    )
}


# Tracing


class Owner(NamedTuple):
    path: str
    phase: str


def children(layer: Any) -> list[Any]:
    inside = layer._flatten_layers(include_self=False, recursive=False)
    return [child for child in inside if not isinstance(child, layers.InputLayer)]


def count_parts(layer: Any) -> int:
    return sum(1 + count_parts(child) for child in children(layer))


def is_leaf(layer: Any) -> bool:
    built_in = type(layer).__module__.startswith("keras.") and not isinstance(layer, keras.Model)
    return built_in or not children(layer)


def own_weights(layer: Any) -> list[Any]:
    if is_leaf(layer):
        return list(layer.weights)
    inner = {id(weight) for child in children(layer) for weight in child.weights}
    return [weight for weight in layer.weights if id(weight) not in inner]


def walk(parent: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for layer in children(parent):
        yield prefix + layer.name, layer
        if not is_leaf(layer):
            yield from walk(layer, f"{prefix}{layer.name}/")


class Trace:
    """Notes on whose behalf each operation is created."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.layers = dict(walk(model))
        self.graph: Any = None
        self.model_scope = ""
        self.scopes: dict[str, list[str]] = defaultdict(list)
        self.owners: dict[Any, Owner] = {}
        self._current: Owner | None = None
        self._paths = {id(layer): path for path, layer in self.layers.items()}
        self._holders = {
            id(weight.value): path
            for path, layer in self.layers.items()
            for weight in own_weights(layer)
        }
        # The tape hands an operation's tuple of attributes back, as the same object.
        self._taped: dict[int, tuple[Any, str | None]] = {}

    @contextmanager
    def _as(self, path: str | None, phase: str) -> Iterator[None]:
        before = self._current
        self._current = Owner(path, phase) if path else before
        try:
            yield
        finally:
            self._current = before

    def _path(self) -> str | None:
        return self._current.path if self._current else None

    def _create(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        op = original(*args, **kwargs)
        if self._current:
            self.owners[op] = self._current
        return op

    def _call(self, original: Any, layer: Any, *args: Any, **kwargs: Any) -> Any:
        with self._as(self._paths.get(id(layer)), "forward"):
            return original(layer, *args, **kwargs)

    def _call_in_scope(self, original: Any, layer: Any, *args: Any, **kwargs: Any) -> Any:
        if layer is self.model:
            assert self.graph is None, "the model was traced twice"
            self.graph = tf.compat.v1.get_default_graph()
            self.model_scope = tf.get_current_name_scope()
        elif path := self._paths.get(id(layer)):
            self.scopes[path].append(tf.get_current_name_scope())
        return original(layer, *args, **kwargs)

    def _tape(self, original: Any, kind: str, inputs: Any, attributes: Any, outputs: Any) -> Any:
        self._taped[id(attributes)] = attributes, self._path()
        return original(kind, inputs, attributes, outputs)

    def _differentiate(self, kind: str, attributes: Any, *rest: Any) -> Any:
        assert attributes, f"{kind} has no attributes to know it by"
        with self._as(self._taped[id(attributes)][1], "backward"):
            return backprop._gradient_function(kind, attributes, *rest)

    def _tape_custom(
        self,
        original: Any,
        kind: str,
        outputs: Any,
        inputs: Any,
        backward_function: Any,
        forward_function: Any = None,
    ) -> Any:
        path = self._path()

        def backward(*gradients: Any) -> Any:
            with self._as(path, "backward"):
                return backward_function(*gradients)

        return original(kind, outputs, inputs, backward, forward_function)

    def _update(
        self, original: Any, strategy: Any, variable: Any, *args: Any, **kwargs: Any
    ) -> Any:
        with self._as(self._holders[id(variable)], "update"):
            return original(strategy, variable, *args, **kwargs)

    @contextmanager
    def recording(self) -> Iterator[None]:
        def hook(target: Any, name: str, wrapper: Callable[..., Any]) -> Any:
            original = getattr(target, name)
            return patch.object(target, name, lambda *a, **k: wrapper(original, *a, **k))

        hooks = [
            hook(tf.Graph, "_create_op_internal", self._create),
            hook(layers.Layer, "__call__", self._call),
            hook(keras.Operation, "__call__", self._call_in_scope),
            hook(execute, "record_gradient", self._tape),
            hook(record, "record_operation", self._tape_custom),
            # Both a variable's step and its weight decay go through this.
            hook(type(tf.distribute.get_strategy().extended), "update", self._update),
        ]
        with ExitStack() as stack:
            for each in hooks:
                stack.enter_context(each)
            pywrap_tfe.TFE_Py_RegisterGradientFunction(self._differentiate)
            stack.callback(pywrap_tfe.TFE_Py_RegisterGradientFunction, backprop._gradient_function)
            yield


# Running


def measure(folder: str, feeds: dict[str, Any]) -> bytes:
    """Runs a SavedModel. It is called in a process that has run no eager operation."""
    v1 = tf.compat.v1
    config = v1.ConfigProto(
        graph_options={"build_cost_model": 1, "build_cost_model_after": WARM_UP_STEPS + STEPS - 1}
    )
    options = v1.RunOptions(trace_level="FULL_TRACE", output_partition_graphs=True)
    times: dict[str, list[int]] = defaultdict(list)
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        signature = v1.saved_model.load(session, ["serve"], folder).signature_def["serving_default"]
        fed = {signature.inputs[name].name: value for name, value in feeds.items()}
        for _ in range(WARM_UP_STEPS + STEPS):
            run = v1.RunMetadata()
            session.run([x.name for x in signature.outputs.values()], fed, options, run)
            slowest: dict[str, int] = defaultdict(int)
            for device in run.step_stats.dev_stats:
                for stat in device.node_stats:
                    slowest[stat.node_name] = max(slowest[stat.node_name], stat.op_end_rel_micros)
            for name, micros in slowest.items():
                times[name].append(micros)
    for node in run.cost_graph.node:
        if node.name in times:
            node.compute_cost = round(median(times[node.name][-STEPS:]))
    return bytes(run.SerializeToString())


def run_training(case: Case, trace: Trace, scratch: Path, worker: Executor) -> bytes:
    model, batch = case.model, (case.inputs, case.targets)
    model.compile(case.optimizer, case.loss, jit_compile=False)
    model.optimizer.build(model.trainable_variables)
    model.compute_loss(case.inputs, tf.constant(case.targets), model(case.inputs))
    feeds = {f"input_{n}": value for n, value in enumerate(tf.nest.flatten(batch))}

    def step(*fed: Any) -> Any:
        return model.train_step(tf.nest.pack_sequence_as(batch, fed))

    specs = [tf.TensorSpec(value.shape, value.dtype, name) for name, value in feeds.items()]
    with trace.recording():
        function = tf.function(step, autograph=False).get_concrete_function(*specs)
    holder = tf.Module()
    holder.state = list(function.variables)
    tf.saved_model.save(holder, str(scratch), signatures=function)
    return worker.submit(measure, str(scratch), feeds).result()


def run_frozen(case: Case, trace: Trace, scratch: Path) -> bytes:
    with trace.recording():
        document = costviewer.capture(case.model, case.inputs, steps=STEPS)
    document.save(scratch / "run.pb")
    return (scratch / "run.pb").read_bytes()


def shrink(run: Any) -> None:
    run.ClearField("step_stats")
    for graph in run.partition_graphs:
        graph.ClearField("library")
        for node in graph.node:
            if node.op == "Const" and node.attr["value"].ByteSize() > LARGEST_KEPT_CONSTANT:
                tensor = node.attr["value"].tensor
                for field, _ in tensor.ListFields():
                    if field.name not in ("dtype", "tensor_shape"):
                        tensor.ClearField(field.name)


# From the trace to the run


def origin(name: str, traced: dict[str, Any]) -> Any:
    """The traced operation whose name a node has, or is named after."""
    name = re.sub(r"^(ConstantFolding/|StatefulPartitionedCall/)+", "", name)
    if name in traced:
        return traced[name]
    candidates = [name]
    if "ArithmeticOptimizer/" in name:
        # SCOPE/ArithmeticOptimizer/Some_Stage_NAME was SCOPE/NAME.
        scope, *_, last = name.split("ArithmeticOptimizer/")
        candidates = [scope + last[cut.end() :] for cut in re.finditer("_", last)]
    shortened = [
        whole[: cut.start()]
        for whole in candidates
        for cut in reversed(list(re.finditer("[/_-]", whole)))
    ]
    return next((traced[each] for each in candidates + shortened if each in traced), None)


def downstream(starts: Iterable[T], readers: Callable[[T], Iterable[T]]) -> set[T]:
    found = set(starts)
    waiting = list(found)
    while waiting:
        new = set(readers(waiting.pop())) - found
        found |= new
        waiting += new
    return found


def traced_activations(graph: Any) -> set[Any]:
    return downstream(
        (x.op for x in graph.inputs if x.dtype != tf.resource),
        lambda op: (r for x in op.outputs for r in x.consumers() if r.type not in SHAPE_READERS),
    )


def run_activations(nodes: dict[str, Any]) -> set[str]:
    readers = defaultdict(list)
    for node in nodes.values():
        if node.op not in SHAPE_READERS:
            for source in node.input:
                readers[source.partition(":")[0]].append(node.name)
    return downstream((name for name, x in nodes.items() if x.op == "_Arg"), readers.__getitem__)


def swallowed(last: Any, alive: set[Any]) -> list[Any]:
    """The traced operations from `last` back to the nearest product that has no node left."""
    waiting = deque([[last]])
    while waiting:
        chain = waiting.popleft()
        if PRODUCT.search(chain[-1].type):
            return chain
        waiting += ([*chain, x.op] for x in chain[-1].inputs if x.op not in alive)
    raise LookupError(f"{last.name} swallowed no product")


def edges(trace: Trace) -> list[list[Any]]:
    active = traced_activations(trace.graph)
    leaves = {
        op: owner.path
        for op, owner in trace.owners.items()
        if op.graph is trace.graph
        and owner.phase == "forward"
        and is_leaf(trace.layers[owner.path])
    }

    def readers(op: Any) -> list[Any]:
        return [r for x in op.outputs for r in x.consumers() if r in active]

    found: dict[tuple[str, str], bool] = defaultdict(bool)
    for op, source in leaves.items():
        if op in active:
            near = readers(op)
            for reader in downstream(near, lambda each: [] if each in leaves else readers(each)):
                if leaves.get(reader, source) != source:
                    found[source, leaves[reader]] |= reader in near
    return [[*pair, direct] for pair, direct in sorted(found.items())]


def truth_of(trace: Trace, run: Any) -> dict[str, Any]:
    nodes = {node.name: node for graph in run.partition_graphs for node in graph.node}
    traced = {op.name: op for op in trace.graph.get_operations()}
    origins = {
        x.name: op
        for x in run.cost_graph.node
        if x.name in nodes
        and nodes[x.name].op not in ("VarHandleOp", "_Arg", "_Retval")
        and (op := origin(x.name, traced)) is not None
    }
    active = run_activations(nodes)
    alive = {op for name, op in origins.items() if name in active}
    variables = Counter(
        tuple(dim.size for dim in x.attr["shape"].shape.dim)
        for x in nodes.values()
        if x.op == "VarHandleOp"
    )
    records: dict[str, dict[str, Any]] = {}
    for path, layer in trace.layers.items():
        shapes = [tuple(weight.shape) for weight in own_weights(layer)]
        records[path] = {
            "path": path,
            "class": type(layer).__name__,
            "leaf": is_leaf(layer),
            "parts": count_parts(layer),
            "parameters": sum(map(math.prod, shapes)),
            "shown": bool(variables) and Counter(shapes) <= variables,
            "scopes": trace.scopes[path],
            **{key: [] for key in (*PHASES, "carriers")},
        }
    for name, op in origins.items():
        is_product = name in active and PRODUCT.search(nodes[name].op) and "While" not in op.type
        chain = swallowed(op, alive) if is_product else [op]
        if owner := trace.owners.get(chain[-1]):
            records[owner.path][owner.phase].append(name)
        if name in active:
            for passed in {trace.owners.get(each) for each in chain}:
                if passed and passed.phase == "forward":
                    records[passed.path]["carriers"].append(name)
    return {"model": trace.model_scope, "layers": list(records.values()), "edges": edges(trace)}


def check(truth: dict[str, Any], run: Any, model: Any) -> str:
    """Asserts what must hold, and gives a line of figures."""
    costs = {node.name: node.compute_cost for node in run.cost_graph.node}
    records = truth["layers"]
    listed = [name for each in records for phase in PHASES for name in each[phase]]
    assert len(listed) == len(set(listed)), "a node is in two lists"
    assert {*listed, *(name for each in records for name in each["carriers"])} <= costs.keys()
    assert sum(each["parameters"] for each in records) == model.count_params()
    assert all(each["scopes"] for each in records), "a layer was never called"
    rest = 1 - sum(costs[name] for name in listed) / sum(costs.values())
    return (
        f"{len(records)} layers, {len(truth['edges'])} edges, {len(costs)} nodes, "
        f"{model.count_params()} parameters, {rest:.1%} of the time in no list"
    )


def record_case(name: str, worker: Executor) -> None:
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    case = CASES[name]()
    case.model(case.inputs)
    trace = Trace(case.model)
    with tempfile.TemporaryDirectory() as scratch:
        if case.optimizer is None:
            data = run_frozen(case, trace, Path(scratch))
        else:
            data = run_training(case, trace, Path(scratch), worker)
    run = tf.compat.v1.RunMetadata.FromString(data)
    shrink(run)
    truth = truth_of(trace, run)
    print(f"{name}: {check(truth, run, case.model)}", flush=True)
    (OUT / name).mkdir(parents=True, exist_ok=True)
    files = {"run.pb.gz": run.SerializeToString(), "truth.json.gz": json.dumps(truth).encode()}
    for file, content in files.items():
        (OUT / name / file).write_bytes(gzip.compress(content, mtime=0))


def main() -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        for name in sys.argv[1:] or CASES:
            record_case(name, worker)


if __name__ == "__main__":
    main()
