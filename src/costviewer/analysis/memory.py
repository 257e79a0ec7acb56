"""An estimate of each device's memory over the step."""

from dataclasses import dataclass

import numpy as np

from costviewer.analysis.rollups import merged_devices
from costviewer.graph import metrics
from costviewer.graph.arrays import Floats, Ints, Mask, ints
from costviewer.graph.model import EdgeKind, Graph
from costviewer.graph.tensors import dense_bytes, is_reference
from costviewer.graph.trace import Trace
from costviewer.schema.tensor_pb2 import DT_RESOURCE

# Fed inputs always show 0 bytes. When this share of all outputs does, eager code ran before.
_UNSIZED_SHARE = 0.25
# In a loop whose shapes change, a true alias may look impossible; but hardly this many of them.
_IMPOSSIBLE_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class DeviceMemory:
    """Bytes in use while each of the device's operations runs."""

    device: str
    nodes: Ints
    tensors: Floats
    temporary: Floats
    persistent: float

    @property
    def total(self) -> Floats:
        return self.tensors + self.temporary + self.persistent

    @property
    def peak(self) -> int:
        return int(self.total.max())

    @property
    def peak_node(self) -> int:
        return int(self.nodes[self.total.argmax()])


@dataclass(frozen=True, eq=False)
class Memory:
    devices: list[DeviceMemory]
    # Sentences on the order and the sizes that were used.
    method: str
    # Each node's step and device, and for each buffer its producer, port, size and last step.
    step: Ints
    placement: Ints
    producer: Ints
    port: Ints
    size: Ints
    last_step: Ints
    # Whether eager code spoiled the recorded sizes and aliases.
    spoiled: bool = False

    @property
    def peak(self) -> int:
        return max(device.peak for device in self.devices)

    def alive(self, node: int) -> list[tuple[int, int, int]]:
        """Producer, port and bytes of the buffers on its device while it runs, largest first."""
        now, here = self.step[node], self.placement[self.producer] == self.placement[node]
        live = np.flatnonzero(here & (self.step[self.producer] <= now) & (now <= self.last_step))
        live = live[np.argsort(-self.size[live], kind="stable")]
        columns = (self.producer[live], self.port[live], self.size[live])
        return list(zip(*(column.tolist() for column in columns), strict=True))


def _trace_of(graph: Graph) -> Trace | None:
    return graph.trace if graph.trace and (graph.trace.of_node >= 0).any() else None


def _steps(graph: Graph) -> tuple[Ints, Ints]:
    """Each node's step, and the last step that starts while it still runs."""
    flow, trace = graph.structure.flow, _trace_of(graph)
    if trace is None:
        step = np.argsort(np.lexsort((flow.stage, flow.depth)))
        return step, step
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
    return step, np.maximum(step, np.searchsorted(when[order], ended.values) - 1)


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


def _sizes(graph: Graph, dense: Ints, spoiled: bool) -> Ints:
    outputs, edges = graph.outputs, graph.edges
    from_shape = (dense >= 0) & (spoiled | (outputs.sizes <= 0))
    sizes = np.where(from_shape, dense, outputs.sizes)
    joins = np.flatnonzero(edges.kind == EdgeKind.TRANSFER)
    received = outputs.index(edges.target[joins], np.zeros_like(joins))
    sent = graph.edge_tensors[joins]
    both = (received >= 0) & (sent >= 0)
    sizes[received[both]] = sizes[sent[both]]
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


def _values(graph: Graph, metric: metrics.Metric) -> Ints:
    column = graph.column(metric.key)
    return column.values if column else np.zeros(len(graph), np.int64)


def _in_use(steps: Ints, first: Ints, last: Ints, size: Ints) -> Floats:
    """The bytes that are held at each of these steps."""
    born, freed = np.searchsorted(steps, first), np.searchsorted(steps, last, "right")
    change = np.bincount(born, size, len(steps) + 1) - np.bincount(freed, size, len(steps) + 1)
    return np.cumsum(change)[:-1].astype(float)


def memory(graph: Graph) -> Memory | None:
    """None for a graph that gives no sizes."""
    outputs, edges, operations = graph.outputs, graph.edges, graph.structure.operations
    owners, devices = outputs.owners, merged_devices(graph)
    placement = np.where(operations, devices.codes, -1)
    data = edges.kind == EdgeKind.DATA
    read = np.where(data, outputs.index(edges.source, edges.port), -1)
    inputs = np.bincount(edges.target[data], minlength=len(graph))
    dense = outputs.mapped(lambda tensor: dense_bytes(tensor.dtype, tensor.shape))
    is_handle = outputs.mapped(lambda tensor: tensor.dtype == DT_RESOURCE).astype(bool)
    aliased = _aliased(graph, read, placement)
    spoiled = _is_spoiled(graph, dense, aliased, is_handle, inputs)
    sizes = _sizes(graph, dense, spoiled) * operations[owners]
    temporary, persistent = _values(graph, metrics.TEMPORARY), _values(graph, metrics.PERSISTENT)
    if not (sizes.any() or temporary.any() or persistent.any()):
        return None

    buffer = _buffers(np.where(is_handle, aliased, -1) if spoiled else aliased)
    is_own = (buffer == np.arange(len(sizes))) & (sizes > 0)
    # A constant reports its one buffer twice: as its output and as persistent memory.
    is_own &= (inputs[owners] > 0) | (persistent[owners] < sizes)
    variable = _variables(graph, read, buffer, is_handle, inputs)
    reads = np.flatnonzero(is_own & (variable >= 0))
    reads = reads[np.argsort(-sizes[reads], kind="stable")]
    reads = reads[np.unique(variable[reads], return_index=True)[1]]
    kept = persistent + np.bincount(owners[reads], sizes[reads], len(graph))

    step, until = _steps(graph)
    last = until[owners]
    np.maximum.at(last, buffer, until[owners])
    np.maximum.at(last, buffer[read[read >= 0]], until[edges.target[read >= 0]])
    own = np.flatnonzero(is_own & (variable < 0))
    producer, size, last = owners[own], sizes[own], last[own]
    per_device = []
    for code in np.unique(placement[operations]).tolist():
        nodes = np.flatnonzero(placement == code)
        nodes, here = nodes[np.argsort(step[nodes])], placement[producer] == code
        live = _in_use(step[nodes], step[producer[here]], last[here], size[here])
        scratch = _in_use(step[nodes], step[nodes], until[nodes], temporary[nodes])
        held = float(kept[nodes].sum())
        per_device.append(DeviceMemory(devices.names[code], nodes, live, scratch, held))
    ports, method = own - np.searchsorted(owners, producer), _method(graph, spoiled)
    return Memory(per_device, method, step, placement, producer, ports, size, last, spoiled)


def _method(graph: Graph, spoiled: bool) -> str:
    order = "one at a time, by their depth in the graph, as there is no trace"
    if _trace_of(graph):
        order = "in the trace's order, side by side where they did there"
    sizes = (
        " Sizes are shape × type, and aliases are ignored: eager code spoiled the recorded ones."
    )
    return f"An estimate: operations run {order}.{sizes * spoiled}"
