"""An estimate of each device's memory over the step."""

from functools import partial

import numpy as np

from costviewer.analysis.devices import merged_devices
from costviewer.analysis.layers.dataflow import Dataflow
from costviewer.analysis.memory.loops import Piles, piles
from costviewer.analysis.memory.usage import DeviceMemory, Held, Memory
from costviewer.graph import metrics
from costviewer.graph.arrays import Floats, Ints, Mask, ints
from costviewer.graph.model import EdgeKind, Graph
from costviewer.graph.tensors import is_reference
from costviewer.graph.trace import Trace
from costviewer.ops.roles import DEQUEUES, POPS
from costviewer.schema.tensor_pb2 import DT_RESOURCE

# Fed inputs always show 0 bytes. When this share of all outputs does, eager code ran before.
_UNSIZED_SHARE = 0.25
# In a loop whose shapes change, a true alias may look impossible; but hardly this many of them.
_IMPOSSIBLE_SHARE = 0.02
_MOST_BYTES = 2.0**62


def _trace_of(graph: Graph) -> Trace | None:
    return graph.trace if graph.trace and (graph.trace.of_node >= 0).any() else None


def _steps(graph: Graph) -> tuple[Ints, Ints, Floats | None]:
    """Each node's step, the last step that starts while it still runs, and its time if known."""
    flow, trace = graph.structure.flow, _trace_of(graph)
    if trace is None:
        step = np.argsort(np.lexsort((flow.stage, flow.depth)))
        return step, step, None
    started, ended = map(trace.at_first_run, (trace.records.start, trace.records.end))
    # Sends and receives are not traced, and clocks differ: no node may precede its inputs.
    earliest = np.zeros(flow.size, np.int64)
    np.maximum.at(earliest, flow.stage, started.values)
    ready = earliest.tolist()
    for producer, consumer in zip(flow.source.tolist(), flow.target.tolist(), strict=True):
        ready[consumer] = max(ready[consumer], ready[producer])
    when = ints(ready)[flow.stage]
    order = np.lexsort((started.values, flow.stage, when))
    step = np.argsort(order)
    until = np.maximum(step, np.searchsorted(when[order], ended.values) - 1)
    times = (np.maximum(when, trace.origin) - trace.origin) / 1000
    return step, until, times if trace.step_time else None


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


def _copies(graph: Graph) -> tuple[Ints, Ints]:
    """The tensors that are sent, and those that they are received as."""
    joins = np.flatnonzero(graph.edges.kind == EdgeKind.TRANSFER)
    received = graph.outputs.index(graph.edges.target[joins], np.zeros_like(joins))
    sent = graph.edge_tensors[joins]
    both = (received >= 0) & (sent >= 0)
    return sent[both], received[both]


def _sizes(graph: Graph, dense: Ints, spoiled: bool) -> Ints:
    outputs, (sent, received) = graph.outputs, _copies(graph)
    from_shape = (dense >= 0) & (spoiled | (outputs.sizes <= 0))
    sizes = np.where(from_shape, dense, outputs.sizes)
    sizes[received] = sizes[sent]
    return np.maximum(sizes, 0)


def _buffers(aliased: Ints) -> Ints:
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


def _alive(
    held: tuple[Ints, Ints, Ints], spans: tuple[Ints, Ints], steps: Ints, at: int
) -> list[Held]:
    live = np.flatnonzero((spans[0] <= steps[at]) & (steps[at] <= spans[1]))
    live = live[np.argsort(-held[2][live], kind="stable")]
    return list(zip(*(column[live].tolist() for column in held), strict=True))


def _values(graph: Graph, metric: metrics.Metric) -> Ints:
    column = graph.column(metric.key)
    return column.values if column else np.zeros(len(graph), np.int64)


def _in_use(steps: Ints, first: Ints, last: Ints, size: Ints) -> Floats:
    """The bytes that are held at each of these steps."""
    born, freed = np.searchsorted(steps, first), np.searchsorted(steps, last, "right")
    change = np.bincount(born, size, len(steps) + 1) - np.bincount(freed, size, len(steps) + 1)
    return np.cumsum(change)[:-1].astype(float)


def estimate(graph: Graph) -> Memory | None:
    """None for a graph that gives no sizes."""
    outputs, edges, operations = graph.outputs, graph.edges, graph.structure.operations
    owners, devices = outputs.owners, merged_devices(graph)
    placement = np.where(operations, devices.codes, -1)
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
    sent, received = _copies(graph)
    stay = placement[owners[sent]] == placement[owners[received]]
    aliased[received[stay]] = sent[stay]
    buffer = _buffers(aliased)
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

    step, until, times = _steps(graph)
    last = until[owners]
    np.maximum.at(last, buffer, until[owners])
    np.maximum.at(last, buffer[read[read >= 0]], until[edges.target[read >= 0]])
    np.maximum.at(last, buffer[sent], until[owners[received]])
    if piled := piles(graph):
        turns = np.ones(len(sizes), np.int64)
        np.maximum.at(turns, buffer[piled.tensors], piled.turns)
        sizes = np.minimum(sizes * turns.astype(float), _MOST_BYTES).astype(np.int64)
        stay = buffer[np.concatenate([piled.tensors, piled.inputs])]
        last[stay] = np.maximum(last[stay], until[piled.readers].max())
    own = np.flatnonzero(is_own & (variable < 0))
    producer, size, last = owners[own], sizes[own], last[own]
    ports, per_device = own - np.searchsorted(owners, producer), []
    for code in np.unique(placement[operations]).tolist():
        nodes = np.flatnonzero(placement == code)
        nodes, here = nodes[np.argsort(step[nodes])], placement[producer] == code
        live = _in_use(step[nodes], step[producer[here]], last[here], size[here])
        scratch = _in_use(step[nodes], step[nodes], until[nodes], temporary[nodes])
        held, spans = (producer[here], ports[here], size[here]), (step[producer[here]], last[here])
        alive, stays = partial(_alive, held, spans, step[nodes]), float(kept[nodes].sum())
        when = None if times is None else times[nodes]
        name = devices.names[code]
        per_device.append(DeviceMemory(name, nodes, live, scratch, stays, alive, when))
    # Nodes that a measurement lacks have neither a device nor a size.
    per_device = [each for each in per_device if each.device or each.peak] or per_device
    return Memory(per_device, _method(graph, spoiled, piled), spoiled)


def _method(graph: Graph, spoiled: bool, piled: Piles | None) -> str:
    order = "one at a time, by their depth in the graph, as there is no trace"
    if _trace_of(graph):
        order = "in the trace's order, side by side where they did there"
    sizes = (
        " Sizes are shape × type, and aliases are ignored: eager code spoiled the recorded ones."
    )
    loops = ""
    if piled and len(piled.turns) and not graph.trace:
        turns = int(piled.turns[0])
        loops = f" Loops are taken to have {turns:,} turns, by the shape of their input."
        loops = (
            loops if turns else " What a loop piles up is left out, as no trace tells its turns."
        )
    return f"An estimate: operations run {order}.{sizes * spoiled}{loops}"
