"""An estimate of each device's memory over the step."""

from functools import partial

import numpy as np

from costviewer.analysis.devices import merged_devices
from costviewer.analysis.memory.buffers import buffers, sent_and_received
from costviewer.analysis.memory.loops import Piles
from costviewer.analysis.memory.usage import DeviceMemory, Held, Memory
from costviewer.graph.arrays import Floats, Ints, ints
from costviewer.graph.model import Graph
from costviewer.graph.trace import Trace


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


def alive_at(
    held: tuple[Ints, Ints, Ints], spans: tuple[Ints, Ints], steps: Ints, at: int
) -> list[Held]:
    live = np.flatnonzero((spans[0] <= steps[at]) & (steps[at] <= spans[1]))
    live = live[np.argsort(-held[2][live], kind="stable")]
    return list(zip(*(column[live].tolist() for column in held), strict=True))


def in_use(steps: Ints, first: Ints, last: Ints, size: Ints | Floats) -> Floats:
    """The bytes that are held at each of these steps."""
    born, freed = np.searchsorted(steps, first), np.searchsorted(steps, last, "right")
    change = np.bincount(born, size, len(steps) + 1) - np.bincount(freed, size, len(steps) + 1)
    return np.cumsum(change)[:-1].astype(float)


def estimate(graph: Graph) -> Memory | None:
    """None for a graph that gives no sizes."""
    outputs, edges, operations = graph.outputs, graph.edges, graph.structure.operations
    owners, devices = outputs.owners, merged_devices(graph)
    placement = np.where(operations, devices.codes, -1)
    if not (found := buffers(graph, placement)):
        return None
    buffer, sizes, is_allocated, read, kept, temporary, piled, of_piles, spoiled = found
    sent, received = sent_and_received(graph)
    step, until, times = _steps(graph)
    last = until[owners]
    np.maximum.at(last, buffer, until[owners])
    np.maximum.at(last, buffer[read[read >= 0]], until[edges.target[read >= 0]])
    np.maximum.at(last, buffer[sent], until[owners[received]])
    if piled:
        last[of_piles] = np.maximum(last[of_piles], until[piled.readers].max())
    own = np.flatnonzero(is_allocated)
    producer, size, last = owners[own], sizes[own], last[own]
    ports, per_device = own - np.searchsorted(owners, producer), []
    for code in np.unique(placement[operations]).tolist():
        nodes = np.flatnonzero(placement == code)
        nodes, here = nodes[np.argsort(step[nodes])], placement[producer] == code
        live = in_use(step[nodes], step[producer[here]], last[here], size[here])
        scratch = in_use(step[nodes], step[nodes], until[nodes], temporary[nodes])
        held, spans = (producer[here], ports[here], size[here]), (step[producer[here]], last[here])
        alive, stays = partial(alive_at, held, spans, step[nodes]), float(kept[nodes].sum())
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
