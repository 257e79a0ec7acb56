"""What a trace (`StepStats`) tells of each node."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from costviewer.graph import metrics
from costviewer.graph.columns import INT64_MAX, Column, Labels
from costviewer.graph.model import EdgeKind, Graph, Structure
from costviewer.graph.tensors import UNKNOWN, Outputs, Tensor, completed, shape_of
from costviewer.kinds.graph_def.reading import resolve_inputs
from costviewer.schema.run_metadata_pb2 import NodeExecStats, StepStats

# A GPU's work is listed again under these. Of them, only `stream:all` counts.
_PSEUDO_DEVICE = re.compile(r"/stream[:#]|/memcpy|/context#|/sync|^/host:")
_LABEL = re.compile(r" = ([^\s(]+)\(([^()]*)\)?")
_RECEIVE = re.compile(r"/_\d+$")
_MOST_PORTS = 100_000


def _on_clock(nanos: int) -> int:
    return max(-INT64_MAX, min(nanos, INT64_MAX))


@dataclass
class Traced:
    """One node, over all the times that it ran."""

    device: str
    first: NodeExecStats
    time: int = 0
    kernel_time: int | None = None
    op: str = ""
    inputs: Sequence[str] = field(default_factory=list)

    @property
    def cost(self) -> int:
        """The plain GPU device records only the launch; the kernels are on its streams."""
        return self.time if self.kernel_time is None else self.kernel_time

    @property
    def start_nanos(self) -> int:
        return _on_clock(self.first.all_start_nanos or self.first.all_start_micros * 1000)

    @property
    def end_nanos(self) -> int:
        first = self.first
        length = first.op_end_rel_nanos or first.op_end_rel_micros * 1000
        return _on_clock(self.start_nanos + length)


def read(stats: StepStats) -> dict[str, Traced]:
    nodes: dict[str, Traced] = {}
    plain = [device for device in stats.dev_stats if not _PSEUDO_DEVICE.search(device.device)]
    for device in plain:
        for record in device.node_stats:
            node = nodes.get(record.node_name)
            if node is None:
                node = nodes[record.node_name] = Traced(device.device, record)
                if label := _LABEL.search(record.timeline_label):
                    node.op, node.inputs = label[1], label[2].split(", ") if label[2] else []
            node.time += record.op_end_rel_micros
    only_streams = not nodes
    for device in stats.dev_stats:
        if device.device.endswith("/stream:all"):
            for record in device.node_stats:
                name = re.split(r"[:#]", record.node_name)[0]
                if only_streams:
                    nodes.setdefault(
                        name, Traced(device.device.removesuffix("/stream:all"), record)
                    )
                if node := nodes.get(name):
                    node.kernel_time = (node.kernel_time or 0) + record.op_end_rel_micros
    return nodes


def graph_of(trace: Mapping[str, Traced]) -> Graph:
    """The graph that the labels spell out. Receives are not traced, so their edges are bridged."""
    index = {name: node for node, name in enumerate(trace)}
    inputs = [
        [text if text.lstrip("^") in index else _RECEIVE.sub("", text) for text in node.inputs]
        for node in trace.values()
    ]
    edges, _ = resolve_inputs(inputs, [index] * len(index))
    return Graph(
        Structure(list(trace), edges),
        Labels.of(node.op for node in trace.values()),
        Labels.of(node.device for node in trace.values()),
        Outputs([()] * len(index)),
    )


def with_times(graph: Graph, trace: Mapping[str, Traced], key: str) -> Graph:
    """With each node's start, and its time as the metric `key`."""
    nodes = [trace.get(name) for name in graph.names]
    times = Column.of(node.cost if node else None for node in nodes)
    started = Column.of(node.start_nanos if node else None for node in nodes)
    times = times.only(graph.structure.operations)
    ended = Column.of(node.end_nanos if node else None for node in nodes)
    return replace(graph, costs={**graph.costs, key: times}, started=started, ended=ended)


def with_costs(graph: Graph, trace: Mapping[str, Traced]) -> Graph:
    """With all that a cost graph would have told."""
    graph = with_times(graph, trace, metrics.TIME.key)
    records = [node.first if (node := trace.get(name)) else None for name in graph.names]
    memory = {
        key: Column.of(
            None if record is None else max(getattr(record.memory_stats, field), 0)
            for record in records
        ).only(graph.structure.operations)
        for key, field in (
            (metrics.TEMPORARY.key, "temp_memory_size"),
            (metrics.PERSISTENT.key, "persistent_memory_size"),
        )
    }
    on_streams = any(node.kernel_time is not None for node in trace.values())
    return replace(
        graph,
        costs={**graph.costs, **memory},
        outputs=Outputs(_outputs(graph, records)),
        declared_outputs=graph.outputs,
        time_source="the trace (all turns of a loop added up"
        + ("; on a GPU, the kernels under stream:all)" if on_streams else ")"),
    )


def _outputs(graph: Graph, records: Sequence[NodeExecStats | None]) -> list[tuple[Tensor, ...]]:
    """An output is an alias if it has the address of one of the node's inputs."""
    described = [
        {o.slot: o.tensor_description for o in record.output if 0 <= o.slot < _MOST_PORTS}
        if record is not None
        else {}
        for record in records
    ]
    slots: dict[tuple[int, int], int] = {}
    for source, target, port, slot, kind in graph.edges.rows().tolist():
        if kind == EdgeKind.DATA and port in described[source]:
            slots.setdefault((target, described[source][port].allocation_description.ptr), slot)
    by_node = list(graph.outputs.by_node)
    for node, ports in enumerate(described):
        tensors = [Tensor()] * (max(ports, default=-1) + 1)
        for port, tensor in ports.items():
            buffer = tensor.allocation_description
            size = buffer.requested_bytes if tensor.HasField("allocation_description") else UNKNOWN
            alias = slots.get((node, buffer.ptr), -1) if buffer.ptr else -1
            shape = shape_of(tensor.shape) if tensor.HasField("shape") else None
            tensors[port] = Tensor(size, alias, tensor.dtype, shape)
        by_node[node] = completed(tuple(tensors), by_node[node])
    return by_node
