"""From `StepStats` to a `Trace`, and what that tells of each node."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter

import numpy as np

from costviewer.graph import metrics
from costviewer.graph.arrays import Ints, ints
from costviewer.graph.columns import Column, Labels
from costviewer.graph.model import EdgeKind, Graph, Structure
from costviewer.graph.tensors import UNKNOWN, Outputs, Tensor, completed, shape_of
from costviewer.graph.trace import Records, Trace
from costviewer.kinds.graph_def.reading import resolve_inputs
from costviewer.schema.run_metadata_pb2 import NodeExecStats, StepStats

# A GPU's work is listed again under these. Of them, only `stream:all` counts.
_PSEUDO_DEVICE = re.compile(r"/stream[:#]|/memcpy|/context#|/sync|^/host:")
_LABEL = re.compile(r" = ([^\s(]+)\(([^()]*)\)?")
_RECEIVE = re.compile(r"/_\d+$")
_ALL_STREAMS = "/stream:all"
_NUMBERS = attrgetter(
    "thread_id", "all_start_nanos", "all_start_micros", "op_end_rel_nanos", "op_end_rel_micros"
)
_MOST_PORTS, _MOST_NANOS = 100_000, 2**62 - 1


def _nanos(nanos: Ints, micros: Ints) -> Ints:
    """Small enough that two can be added."""
    from_micros = np.clip(micros, -_MOST_NANOS // 1000, _MOST_NANOS // 1000) * 1000
    return np.clip(np.where(nanos, nanos, from_micros), -_MOST_NANOS, _MOST_NANOS)


def read(stats: StepStats) -> Trace | None:
    """None if nothing ran. Its nodes are its own operations, until `with_times` gives it others."""
    lanes = tuple(device.device for device in stats.dev_stats)
    listed = [device.node_stats[:] for device in stats.dev_stats]
    entries = list(chain.from_iterable(listed))
    names = Labels.of(entry.node_name for entry in entries)
    lane = np.repeat(np.arange(len(lanes)), ints(map(len, listed)))
    is_run = np.array([not _PSEUDO_DEVICE.search(name) for name in lanes], bool)[lane]
    is_kernel = np.array([name.endswith(_ALL_STREAMS) for name in lanes], bool)[lane]
    # A kernel is named after its operation, with more after a colon or a hash.
    codes, bare = names.codes.tolist(), [re.split(r"[:#]", name)[0] for name in names.names]
    owners = [
        (bare if k else names.names)[c] for c, k in zip(codes, is_kernel.tolist(), strict=True)
    ]
    first: dict[str, int] = {}
    for record in np.flatnonzero(is_run if is_run.any() else is_kernel).tolist():
        first.setdefault(owners[record], record)
    if not first:
        return None
    index = {name: place for place, name in enumerate(first)}
    operation = np.where(is_run | is_kernel, ints(index.get(name, -1) for name in owners), -1)
    thread, *clock = ints(chain.from_iterable(map(_NUMBERS, entries))).reshape(-1, 5).T.copy()
    start, is_kernel = _nanos(*clock[:2]), is_kernel & (operation >= 0)
    end = start + _nanos(*clock[2:])
    records = Records(
        names, Labels(lane, lanes), thread, start, end, clock[3], operation, is_kernel
    )
    labels = [entries[record].timeline_label * bool(is_run[record]) for record in first.values()]
    return Trace(records, list(first), ints(first.values()), labels, np.arange(len(first)))


def ops_of(trace: Trace | None) -> dict[str, str]:
    labels = zip(trace.names, map(_LABEL.search, trace.labels), strict=True) if trace else ()
    return {name: label[1] if label else "" for name, label in labels}


def graph_of(trace: Trace | None) -> Graph:
    """The graph that the labels spell out. Receives are not traced, so their edges are bridged."""
    ops = ops_of(trace)
    index = {name: node for node, name in enumerate(ops)}
    labels = map(_LABEL.search, trace.labels if trace else ())
    listed = (label[2].split(", ") if label and label[2] else [] for label in labels)
    inputs = [[t if t.lstrip("^") in index else _RECEIVE.sub("", t) for t in ts] for ts in listed]
    edges, _ = resolve_inputs(inputs, [index] * len(index))
    lanes = [trace.records.lane[record] for record in trace.first.tolist()] if trace else []
    devices = Labels.of(lane.removesuffix(_ALL_STREAMS) for lane in lanes)
    return Graph(
        Structure(list(ops), edges), Labels.of(ops.values()), devices, Outputs([()] * len(ops))
    )


def with_times(graph: Graph, trace: Trace, key: str) -> Graph:
    """With the trace, and each node's time as the metric `key`."""
    index = {name: place for place, name in enumerate(trace.names)}
    trace = replace(trace, of_node=ints(index.get(name, -1) for name in graph.names))
    times = trace.times().only(graph.structure.operations)
    return replace(graph, costs={**graph.costs, key: times}, trace=trace)


def with_costs(graph: Graph, trace: Trace, stats: StepStats) -> Graph:
    """With all that a cost graph would have told."""
    graph = with_times(graph, trace, metrics.TIME.key)
    assert graph.trace
    lanes = trace.records.lane.codes[trace.first]
    places = trace.first - np.searchsorted(trace.records.lane.codes, lanes)
    firsts = [stats.dev_stats[a].node_stats[b] for a, b in np.stack([lanes, places], 1).tolist()]
    records = [firsts[place] if place >= 0 else None for place in graph.trace.of_node.tolist()]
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
    on_streams = trace.records.is_kernel.any()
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
