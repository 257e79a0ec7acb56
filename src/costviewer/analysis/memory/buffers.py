"""Which tensors take memory of their own, which share another's, and what stays between steps."""

from typing import NamedTuple

import numpy as np

from costviewer.analysis.layers.dataflow import Dataflow
from costviewer.analysis.memory.loops import Piles, piles
from costviewer.graph import metrics
from costviewer.graph.arrays import Floats, Ints, Mask
from costviewer.graph.model import EdgeKind, Graph
from costviewer.graph.tensors import is_reference
from costviewer.ops.roles import DEQUEUES, POPS
from costviewer.schema.tensor_pb2 import DT_RESOURCE

# Fed inputs always show 0 bytes. When this share of all outputs does, eager code ran before.
_UNSIZED_SHARE = 0.25
# In a loop whose shapes change, a true alias may look impossible; but hardly this many of them.
_IMPOSSIBLE_SHARE = 0.02
_MOST_BYTES = 2.0**62


class Buffers(NamedTuple):
    # For each tensor: the one whose buffer it uses, its bytes, and whether the step allocates it.
    of_tensor: Ints
    sizes: Ints
    is_allocated: Mask
    # For each edge, the tensor that it reads, or -1.
    read: Ints
    # For each node: the bytes that it keeps between steps, and those that it takes while it runs.
    kept: Floats
    temporary: Ints
    # The buffers that last until a loop's gradient or output has read them.
    piled: Piles | None
    of_piles: Ints
    spoiled: bool


def _aliased(graph: Graph, read: Ints, placement: Ints) -> Ints:
    """The tensor whose buffer each tensor claims to share, or -1."""
    outputs, edges = graph.outputs, graph.edges
    aliases = outputs.mapped(lambda tensor: min(max(tensor.alias, -1), 2**31))
    local = np.flatnonzero((read >= 0) & (placement[edges.source] == placement[edges.target]))
    if not len(local):
        return np.full(len(aliases), -1)
    slots = (edges.target[local] << 32) + edges.slot[local]
    order = np.argsort(slots)
    wanted = (outputs.owners << 32) + aliases
    found = order[np.minimum(np.searchsorted(slots[order], wanted), len(slots) - 1)]
    return np.where((aliases >= 0) & (slots[found] == wanted), read[local[found]], -1)


def _is_spoiled(graph: Graph, dense: Ints, aliased: Ints, is_handle: Mask, inputs: Ints) -> bool:
    """After eager code, TensorFlow takes unrelated buffers for one and records many as empty.

    That shows in aliases which can't be: of a smaller tensor, or of a variable's handle.
    """
    outputs = graph.outputs
    claims = np.flatnonzero((aliased >= 0) & (dense > 0))
    room = dense[aliased[claims]]
    impossible = is_handle[aliased[claims]] | ((room >= 0) & (room < dense[claims]))
    unsized = (outputs.sizes == 0) & (dense > 0) & (inputs[outputs.owners] > 0) & (aliased < 0)
    return bool(
        impossible.sum() > _IMPOSSIBLE_SHARE * len(claims)
        or unsized.sum() > _UNSIZED_SHARE * (dense > 0).sum()
    )


def sent_and_received(graph: Graph) -> tuple[Ints, Ints]:
    """The tensors that are sent, and those that they are received as."""
    joins = np.flatnonzero(graph.edges.kind == EdgeKind.TRANSFER)
    received = graph.outputs.index(graph.edges.target[joins], np.zeros_like(joins))
    sent = graph.edge_tensors[joins]
    both = (received >= 0) & (sent >= 0)
    return sent[both], received[both]


def _sizes(graph: Graph, dense: Ints, spoiled: bool) -> Ints:
    outputs, (sent, received) = graph.outputs, sent_and_received(graph)
    from_shape = (dense >= 0) & (spoiled | (outputs.sizes <= 0))
    sizes = np.where(from_shape, dense, outputs.sizes)
    sizes[received] = sizes[sent]
    return np.maximum(sizes, 0)


def _roots(aliased: Ints) -> Ints:
    """The tensor whose buffer each tensor uses."""
    first = np.arange(len(aliased))
    buffer = np.where(aliased >= 0, aliased, first)
    # Doubling reaches the end of any chain. A ring of aliases in a loop ends at its first tensor.
    for _ in range(len(buffer).bit_length()):
        first, buffer = np.minimum(first, first[buffer]), buffer[buffer]
    result: Ints = first[buffer]
    return result


def _variables(graph: Graph, read: Ints, buffer: Ints, is_handle: Mask, inputs: Ints) -> Ints:
    """For a tensor that is a variable's value, a number that all reads of it share; else -1.

    A node whose only input is a handle reads a variable, and does so without copying it.
    """
    owners = graph.outputs.owners
    handle = np.full(len(graph), -1)
    by_handle = np.flatnonzero(np.append(is_handle, False)[read])
    handle[graph.edges.target[by_handle]] = buffer[read[by_handle]]
    variable = np.where((inputs[owners] == 1) & ~is_handle, handle[owners], -1)
    is_old_style = graph.outputs.mapped(lambda tensor: is_reference(tensor.dtype)).astype(bool)
    return np.where(is_old_style & (inputs[owners] == 0), np.arange(len(owners)), variable)


def _only_written(graph: Graph, read: Ints, buffer: Ints, is_handle: Mask, seen: Ints) -> Floats:
    """For each node, the bytes of a variable that the step updates and never reads.

    An optimiser's slot is one. It is as large as the gradient that goes into the update.
    """
    target, outputs = graph.edges.target, graph.outputs
    largest = np.zeros(len(graph), np.int64)
    np.maximum.at(largest, target, np.append(outputs.dense_sizes, 0)[read])
    uses = np.flatnonzero(np.append(is_handle, False)[read])
    is_made = np.bincount(target[read >= 0], minlength=len(graph)) > 0
    uses = uses[~np.isin(buffer[read[uses]], seen) & ~is_made[outputs.owners[buffer[read[uses]]]]]
    sizes = np.zeros(len(graph))
    np.maximum.at(sizes, outputs.owners[buffer[read[uses]]], largest[target[uses]])
    return sizes


def _values(graph: Graph, metric: metrics.Metric) -> Ints:
    column = graph.column(metric.key)
    return column.values if column else np.zeros(len(graph), np.int64)


def buffers(graph: Graph, placement: Ints) -> Buffers | None:
    """None for a graph that gives no sizes."""
    outputs, edges, operations = graph.outputs, graph.edges, graph.structure.operations
    owners = outputs.owners
    data = edges.kind == EdgeKind.DATA
    read = np.where(data, outputs.index(edges.source, edges.port), -1)
    inputs = np.bincount(edges.target[data], minlength=len(graph))
    dense = outputs.dense_sizes
    is_handle = outputs.mapped(lambda tensor: tensor.dtype == DT_RESOURCE).astype(bool)
    aliased = _aliased(graph, read, placement)
    spoiled = _is_spoiled(graph, dense, aliased, is_handle, inputs)
    sizes = _sizes(graph, dense, spoiled) * operations[owners]
    temporary, persistent = _values(graph, metrics.TEMPORARY), _values(graph, metrics.PERSISTENT)
    if not (sizes.any() or temporary.any() or persistent.any()):
        return None

    aliased = np.where(is_handle, aliased, -1) if spoiled else aliased
    # Once its readers have moved to its producer's device, a tensor needs no copy.
    sent, received = sent_and_received(graph)
    stay = placement[owners[sent]] == placement[owners[received]]
    aliased[received[stay]] = sent[stay]
    buffer = _roots(aliased)
    is_own = (buffer == np.arange(len(sizes))) & (sizes > 0)
    # A constant reports its one buffer twice: as its output and as persistent memory.
    is_own &= (inputs[owners] > 0) | (persistent[owners] < sizes)
    variable = _variables(graph, read, buffer, is_handle, inputs)
    if (variable >= 0).any():
        flow = Dataflow(graph)
        variable[flow.does(DEQUEUES)[owners]] = -1
        # What a loop pops was counted when it was pushed.
        is_own &= ~flow.does(POPS)[owners]
    reads = np.flatnonzero(is_own & (variable >= 0))
    reads = reads[np.argsort(-sizes[reads], kind="stable")]
    reads = reads[np.unique(variable[reads], return_index=True)[1]]
    kept = persistent + np.bincount(owners[reads], sizes[reads], len(graph))
    kept = kept + _only_written(graph, read, buffer, is_handle, variable[reads])

    of_piles = buffer[:0]
    if piled := piles(graph):
        turns = np.ones(len(sizes), np.int64)
        np.maximum.at(turns, buffer[piled.tensors], piled.turns)
        sizes = np.minimum(sizes * turns.astype(float), _MOST_BYTES).astype(np.int64)
        of_piles = buffer[np.concatenate([piled.tensors, piled.inputs])]
    is_own &= variable < 0
    return Buffers(
        buffer, sizes, is_own, read, kept.astype(float), temporary, piled, of_piles, spoiled
    )
