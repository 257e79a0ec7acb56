"""Rows and phases from names, for operations with no edges and for XLA's instructions."""

import re
from typing import NamedTuple

import numpy as np

from costviewer.analysis.layers.config import paths_of
from costviewer.analysis.layers.dataflow import Dataflow, spread
from costviewer.analysis.layers.names import Names, Scope, parsed_names
from costviewer.analysis.layers.phases import Phase
from costviewer.analysis.layers.rows import layer_scopes
from costviewer.analysis.layers.weights import Weights
from costviewer.graph.arrays import Ints, Mask, ints
from costviewer.graph.columns import Labels
from costviewer.graph.flow import reached
from costviewer.graph.model import Graph
from costviewer.ops.roles import APPLIES_GRADIENT, HAS_KERNEL, XLA_KERNELS, XLA_SOURCES

_OPTIMISER = re.compile(
    r"(?i)(?:adam(?:w|ax)?|sgd|rmsprop|ada(?:grad|delta|factor)|nadam|ftrl|lion|lamb|muon"
    r"|\w*optimi[sz]er|\w*weight_?decay)(?:_\d+)?"
)
_REPLICA = re.compile(r"(?<![^/])replica_\d+/")
# What JAX puts among the scopes: the functions that it compiles, and its control flow.
_OF_JAX = re.compile(
    r"(?<![^/])(?:(?:p?jit|pmap|shmap|xla_call)\([^/]*\)|while|body(?:_pred)?|cond|scan|closed_call"
    r"|branch_\d+_fun|checkpoint|remat\w*|shard_map|custom_[jv][vj]p_call\w*)/"
)
_TRANSFORM = re.compile(r"\w+\(|\)")


class Named(NamedTuple):
    row: Ints
    phase: Ints
    is_active: Mask
    has_kernel: Mask
    # For each row, in the order of the model.
    scopes: list[Scope]
    owners: list[Scope]


def goes_by_name(graph: Graph) -> bool:
    return bool(graph.origins or (graph.side and not graph.side.has_edges))


def _as_tensorflow(origin: str) -> str:
    """`jit(step)/transpose(jvp(head))/dot` as `gradient_tape/head/dot`."""
    first = _REPLICA.sub("", origin.partition(";")[0])
    if "(" not in first:
        return first
    path = _TRANSFORM.sub("", _OF_JAX.sub("", first))
    return "gradient_tape/" * ("transpose(" in first) + "/".join(filter(None, path.split("/")))


def _from_neighbours(values: Ints, flow: Dataflow, open_nodes: Mask, late: Mask) -> None:
    """An open node has the value of its first reader or, if it is `late`, of its producer."""
    stage = flow.graph.structure.flow.stage
    source, target = flow.source, flow.target
    forth, back = open_nodes[target], open_nodes[source] & ~late[source]
    by_reader = stage[target] - stage[source] * len(stage)
    by_producer = stage[target] * len(stage) - stage[source]
    for follows, guests, hosts, order in (
        (forth & late[target] & late[source], target, source, by_producer),
        (back, source, target, by_reader),
        (forth, target, source, by_producer),
    ):
        spread(values, guests[follows], hosts[follows], order[follows])


def _phases(flow: Dataflow, names: Names, is_nameless: Mask, after: Mask) -> Ints:
    gradient, tops = names.is_gradient, Labels.of("".join(scope[:1]) for scope in names.scopes)
    top, phase = tops.codes[names.codes], np.where(is_nameless, -1, Phase.FORWARD)
    if not gradient.any():
        return np.zeros(len(top), np.int64)
    is_loose = np.array([not name for name in tops.names])[top]
    before, applies = reached(gradient, flow.target, flow.source), flow.has_op(APPLIES_GRADIENT)
    is_optimiser = np.array([bool(_OPTIMISER.fullmatch(name)) for name in tops.names])
    is_optimiser[
        np.setdiff1d(top[(applies | after & ~before) & ~is_loose], top[gradient | before])
    ] = True
    phase[is_loose & (after & before | flow.has_op({"AddN"}))] = Phase.BACKWARD
    phase[is_optimiser[top] | is_loose & ~is_nameless & (applies | after & ~before)] = Phase.UPDATE
    phase[gradient] = Phase.BACKWARD
    _from_neighbours(phase, flow, is_nameless, after)
    return np.maximum(phase, Phase.FORWARD)


def _scopes_of_rows(graph: Graph, names: Names, weights: Weights, is_forward: Mask) -> list[Scope]:
    """For each scope of a name, that of its row."""
    if graph.structure.stand_ins and graph.side:
        paths = paths_of(names.scopes, graph.side.layers)
        return [path or scope[:1] for path, scope in zip(paths, names.scopes, strict=True)]
    calls = layer_scopes(names, weights, is_forward)
    return [
        next((calls[s[:end]] for end in range(len(s), 0, -1) if s[:end] in calls), s[:1])
        for s in names.scopes
    ]


def named(flow: Dataflow) -> Named:
    graph, added = flow.graph, ints(flow.graph.structure.stand_ins)
    layers = graph.side.layers if graph.side and len(added) else ()
    is_source, is_added = flow.has_op(XLA_SOURCES), np.zeros(len(graph), bool)
    is_added[added] = True
    texts = Labels.of(graph.origins or graph.names)
    written = [_as_tensorflow(text) for text in texts.names]
    # XLA merges equal constants, so what is left of their names misleads.
    is_nameless = np.array([not text for text in written], bool)[texts.codes] | is_source | is_added
    own = [written[code] for code in texts.codes.tolist()]
    names = parsed_names(
        [n * (not x) for n, x in zip(own, is_nameless.tolist(), strict=True)], ~is_nameless
    )
    after = reached(names.is_gradient, flow.source, flow.target)
    phase = _phases(flow, names, is_nameless, after)
    is_forward = (phase == Phase.FORWARD) & ~is_added
    has_kernel = is_forward & (flow.has_op(HAS_KERNEL) | flow.has_op(XLA_KERNELS))
    owners = set(names.codes[has_kernel | is_forward & flow.has_op({"ReadVariableOp"})].tolist())
    # XLA's fusions hide which scopes have weights.
    weights = Weights(names.codes, set() if graph.origins else owners, {}, {}, has_kernel)
    of_scope = _scopes_of_rows(graph, names, weights, is_forward)
    # The model's layers, then the rest as it first runs.
    first = names.codes[np.argsort(phase, kind="stable")].tolist()
    listed = [
        *(layer.path for layer in layers),
        *filter(None, map(of_scope.__getitem__, first)),
        (),
    ]
    places = {scope: place for place, scope in enumerate(dict.fromkeys(listed))}
    row = ints(map(places.__getitem__, of_scope))[names.codes]
    # A weight's update goes where its gradient is from.
    is_open = is_nameless | after & (phase == Phase.UPDATE) | after & flow.has_op({"AddN"})
    by_its_name, row = row, np.where(is_open, -1, row)
    row[added] = [places[layer.path] for layer in layers]
    _from_neighbours(row, flow, is_open & ~is_added, after)
    row = np.where(row < 0, by_its_name, row)
    is_fed = reached(flow.has_op({"parameter"}), flow.source, flow.target) | (not graph.origins)
    is_active = is_added if layers else is_fed & ~is_source
    in_model = [layer.path for layer in layers] or [names.scopes[code] for code in owners]
    return Named(row, phase, is_active, has_kernel, list(places), in_model)
