"""An estimate of each device's memory over the step, with operations run one at a time."""

from dataclasses import dataclass

import numpy as np

from costviewer.analysis.rollups import merged_devices
from costviewer.graph import metrics
from costviewer.graph.arrays import Floats, Ints, ints
from costviewer.graph.model import EdgeKind, Graph
from costviewer.graph.tensors import dense_bytes

# Fed inputs always show 0 bytes. When this share of all outputs does, eager code ran before.
_UNSIZED_SHARE = 0.25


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


def _steps(graph: Graph) -> Ints:
    flow, started = graph.structure.flow, graph.started
    when = flow.depth
    if started is not None and started.known.any():
        # Sends and receives are not traced, and clocks differ: no node may precede its inputs.
        earliest = np.zeros(flow.size, np.int64)
        np.maximum.at(earliest, flow.stage, started.values)
        ready = earliest.tolist()
        for producer, consumer in zip(flow.source.tolist(), flow.target.tolist(), strict=True):
            ready[consumer] = max(ready[consumer], ready[producer])
        when = ints(ready)[flow.stage]
    within = started.values if started is not None else np.zeros(len(graph))
    return np.argsort(np.lexsort((within, flow.stage, when)))


def _sizes(graph: Graph) -> tuple[Ints, bool]:
    """Each tensor's bytes, and whether the recorded sizes and aliases had to be ignored."""
    outputs, edges = graph.outputs, graph.edges
    by_layout = {tensor: dense_bytes(tensor.dtype, tensor.shape) for tensor in set(outputs.flat)}
    dense = ints(by_layout[tensor] for tensor in outputs.flat)
    unsized = (outputs.sizes == 0) & (dense > 0)
    fed = np.bincount(edges.target[edges.kind == EdgeKind.DATA], minlength=len(graph)) == 0
    spoiled = bool((unsized & ~fed[outputs.owners]).sum() > _UNSIZED_SHARE * (dense > 0).sum())
    sizes = np.where(spoiled | (outputs.sizes <= 0), dense, outputs.sizes)
    joins = np.flatnonzero(edges.kind == EdgeKind.TRANSFER)
    received = outputs.index(edges.target[joins], np.zeros_like(joins))
    sent = graph.edge_tensors[joins]
    both = (received >= 0) & (sent >= 0)
    sizes[received[both]] = sizes[sent[both]]
    return np.maximum(sizes, 0), spoiled


def _buffers(graph: Graph, read: Ints, placement: Ints) -> Ints:
    """The tensor whose buffer each tensor uses."""
    outputs, edges = graph.outputs, graph.edges
    buffer = np.arange(len(outputs.flat))
    aliases = ints(min(tensor.alias, 2**31) for tensor in outputs.flat)
    local = np.flatnonzero((read >= 0) & (placement[edges.source] == placement[edges.target]))
    if len(local):
        slots = (edges.target[local] << 32) + edges.slot[local]
        order = np.argsort(slots)
        wanted = (outputs.owners << 32) + aliases
        found = order[np.minimum(np.searchsorted(slots[order], wanted), len(slots) - 1)]
        shared = (aliases >= 0) & (slots[found] == wanted)
        buffer[shared] = read[local[found[shared]]]
    # Doubling reaches the end of any chain. A ring of aliases in a loop ends at its first tensor.
    first = np.arange(len(buffer))
    for _ in range(len(buffer).bit_length()):
        first, buffer = np.minimum(first, first[buffer]), buffer[buffer]
    result: Ints = first[buffer]
    return result


def _values(graph: Graph, metric: metrics.Metric) -> Ints:
    column = graph.column(metric.key)
    return column.values if column else np.zeros(len(graph), np.int64)


def memory(graph: Graph) -> Memory | None:
    """None for a graph that gives no sizes."""
    outputs, edges, operations = graph.outputs, graph.edges, graph.structure.operations
    sizes, spoiled = _sizes(graph)
    temporary, persistent = _values(graph, metrics.TEMPORARY), _values(graph, metrics.PERSISTENT)
    if not (sizes[operations[outputs.owners]].any() or temporary.any() or persistent.any()):
        return None
    step, devices = _steps(graph), merged_devices(graph)
    placement = np.where(operations, devices.codes, -1)
    data = edges.kind == EdgeKind.DATA
    read = np.where(data, outputs.index(edges.source, edges.port), -1)
    tensors = np.arange(len(sizes))
    buffer = tensors if spoiled else _buffers(graph, read, placement)
    last = step[outputs.owners]
    np.maximum.at(last, buffer, step[outputs.owners])
    np.maximum.at(last, buffer[read[read >= 0]], step[edges.target[read >= 0]])
    # A constant reports its one buffer twice: as its output and as persistent memory.
    has_inputs = np.bincount(edges.target[data], minlength=len(graph)) > 0
    constant = ~has_inputs[outputs.owners] & (persistent[outputs.owners] >= sizes)
    own = np.flatnonzero((buffer == tensors) & (sizes > 0) & ~constant & operations[outputs.owners])
    producer, size, last = outputs.owners[own], sizes[own], last[own]
    per_device = []
    for code in np.unique(placement[operations]).tolist():
        nodes = np.flatnonzero(placement == code)
        nodes, here = nodes[np.argsort(step[nodes])], placement[producer] == code
        born = np.searchsorted(step[nodes], step[producer[here]])
        freed = np.searchsorted(step[nodes], last[here], "right")
        change = np.bincount(born, size[here], len(nodes) + 1)
        live = np.cumsum(change - np.bincount(freed, size[here], len(nodes) + 1))[:-1].astype(float)
        kept = float(persistent[nodes].sum(dtype=float))
        scratch = temporary[nodes].astype(float)
        per_device.append(DeviceMemory(devices.names[code], nodes, live, scratch, kept))
    ports = own - np.searchsorted(outputs.owners, producer)
    return Memory(per_device, _method(graph, spoiled), step, placement, producer, ports, size, last)


def _method(graph: Graph, spoiled: bool) -> str:
    traced = graph.started is not None and graph.started.known.any()
    order = (
        "in the trace's order" if traced else "by their depth in the graph, as there is no trace"
    )
    sizes = (
        " Sizes are shape × type, and aliases are ignored: eager code spoiled the recorded ones."
    )
    return f"An estimate: operations run one at a time, {order}.{sizes * spoiled}"
