"""From the nodes of a `CostGraphDef` to columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from costviewer.graph.arrays import Ints, Mask, ints, ranges, starts_of
from costviewer.graph.columns import Column, Labels
from costviewer.graph.metrics import RECORDED
from costviewer.graph.model import (
    COST_GRAPH,
    Dangling,
    EdgeKind,
    Edges,
    Graph,
    NodeList,
    Path,
    Structure,
)
from costviewer.graph.tensors import Outputs, Tensor, shape_of
from costviewer.graph.units import Unit
from costviewer.ops.roles import TRANSFER_MARK
from costviewer.schema.cost_graph_pb2 import CostGraphDef

Node = CostGraphDef.Node
COST_FIELDS = tuple(key for key, metric in RECORDED.items() if metric.is_field)
_SEND_NAME = re.compile(rf"(.*{TRANSFER_MARK})(\d{{1,18}})")


class _Tensors(dict[bytes, Tensor]):
    """Few distinct outputs serve many nodes, and their bytes are the quickest key."""

    def __missing__(self, key: bytes) -> Tensor:
        info = Node.OutputInfo.FromString(key)
        shape = shape_of(info.shape) if info.HasField("shape") else None
        self[key] = Tensor(info.size, info.alias_input_port, info.dtype, shape)
        return self[key]

    def of(self, node: Node) -> tuple[Tensor, ...]:
        infos = node.output_info[:]
        if len(infos) == 1:
            return (self[infos[0].SerializeToString()],)
        return tuple([self[info.SerializeToString()] for info in infos])


def _column(key: str, values: Ints, operations: Mask) -> Column:
    known = operations & (values >= 0) if RECORDED[key].unit is Unit.BYTES else operations
    return Column(values, known).only(known)


def ids_are_local(structure: Structure) -> bool:
    """TensorFlow 1.x counts from 0 in each partition. Its `_SOURCE` nodes then share an id."""
    ids, partitions = structure.ids, structure.partitions
    if ids is None or partitions is None:
        return False
    terminals = np.flatnonzero(~structure.operations).tolist()
    sources = [node for node in terminals if structure.names[node] == "_SOURCE"]
    return len(np.unique(ids[sources])) < len(sources)


class _Inputs(NamedTuple):
    """As the file has them: by ids, which may name no node."""

    # For each node: how many data and control inputs it has, and whether it may be a send.
    counts: Ints
    is_final: Mask
    producers: Ints
    ports: Ints
    controls: Ints

    def joined(self, more: "_Inputs", nodes: Ints) -> "_Inputs":
        """Of these nodes, where those of `more` are numbered after its own."""
        both: list[Any] = list(map(np.concatenate, zip(self, more, strict=True)))
        counts, is_final, producers, ports, controls = both
        data, waits = (ranges(starts_of(each)[nodes], each[nodes]) for each in counts.T)
        return _Inputs(
            counts[nodes], is_final[nodes], producers[data], ports[data], controls[waits]
        )


_INPUTS = WeakKeyDictionary[Structure, _Inputs]()


def _unwired(nodes: Iterable[Node]) -> tuple[Graph, _Inputs]:
    names, devices, numbers, outputs = [], [], list[int](), []
    producers, ports, controls, counts = [], [], list[int](), list[int]()
    numbers_of, tensors = attrgetter("id", "is_final", "inaccurate", *COST_FIELDS), _Tensors()
    for node in nodes:
        names.append(node.name)
        devices.append(node.device)
        numbers += numbers_of(node)
        outputs.append(tensors.of(node))
        # A slice is quicker to walk than the container.
        inputs, waits = node.input_info[:], node.control_input[:]
        counts += len(inputs), len(waits)
        controls += waits
        for entry in inputs:
            producers.append(entry.preceding_node)
            ports.append(entry.preceding_port)
    ids, is_final, inaccurate, *costs = ints(numbers).reshape(-1, 3 + len(COST_FIELDS)).T.copy()
    bare = Structure(names, Edges.of(), ids=ids)
    graph = Graph(
        bare,
        Labels.blank(len(names)),
        Labels.of(devices),
        Outputs(outputs),
        {key: _column(key, v, bare.operations) for key, v in zip(COST_FIELDS, costs, strict=True)},
        frozenset(np.flatnonzero(inaccurate).tolist()),
        time_source=COST_GRAPH,
        may_count_one_turn=True,
    )
    return graph, _Inputs(
        ints(counts).reshape(-1, 2), is_final > 0, *map(ints, (producers, ports, controls))
    )


def _wired(
    graph: Graph, inputs: _Inputs, operations: Mask, path: Path, transfers: Mapping[str, str] | None
) -> Graph:
    names, is_start = graph.names, ~operations
    is_start[is_start] = [names[node] == "_SOURCE" for node in np.flatnonzero(is_start).tolist()]
    bare = replace(
        graph.structure,
        node_lists=[NodeList(path, 0, len(names))],
        partitions=np.maximum(np.cumsum(is_start), 1) if is_start.sum() > 1 else None,
    )
    wanted = np.append(inputs.producers, inputs.controls)
    edges, dangling = _edges(bare, wanted, inputs.ports, inputs.counts.T)
    pairs = _transfers(bare, np.flatnonzero(inputs.is_final), inputs.counts[:, 0], transfers)
    structure = replace(bare, edges=edges.with_transfers(pairs), dangling=dangling)
    vars(structure)["operations"], _INPUTS[structure] = operations, inputs
    return replace(graph, structure=structure)


def read(nodes: Iterable[Node], path: Path, transfers: Mapping[str, str] | None = None) -> Graph:
    """`transfers` maps a send's name to its receive's, where partition graphs tell."""
    graph, inputs = _unwired(nodes)
    return _wired(graph, inputs, graph.structure.operations, path, transfers)


def read_again(
    nodes: Sequence[Node],
    path: Path,
    old: Graph,
    origins: Ints,
    transfers: Mapping[str, str] | None = None,
) -> Graph:
    """Only the nodes whose origin is -1 are read. Any other is as that node of `old` was."""
    fresh, taken = np.flatnonzero(origins < 0), origins.copy()
    new, inputs = _unwired(map(nodes.__getitem__, fresh.tolist()))
    taken[fresh] = len(old) + np.arange(len(fresh))
    names = list(map([*old.names, *new.names].__getitem__, taken.tolist()))

    def column(first: Any, second: Any) -> Any:
        return np.append(first, second)[taken]

    guessed = [*old.inaccurate, *(len(old) + node for node in new.inaccurate)]
    graph = replace(
        new,
        structure=Structure(names, Edges.of(), ids=column(old.structure.ids, new.structure.ids)),
        ops=Labels.blank(len(taken)),
        devices=old.devices.joined(new.devices, taken),
        outputs=old.outputs.joined(new.outputs, taken),
        costs={
            key: Column(
                column(old.costs[key].values, own.values), column(old.costs[key].known, own.known)
            )
            for key, own in new.costs.items()
        },
        inaccurate=frozenset(np.flatnonzero(np.isin(taken, guessed)).tolist()),
    )
    operations = column(old.structure.operations, new.structure.operations)
    return _wired(graph, _INPUTS[old.structure].joined(inputs, taken), operations, path, transfers)


def _edges(
    bare: Structure, wanted: Ints, ports: Ints, fan_in: Ints
) -> tuple[Edges, list[Dangling]]:
    """`wanted` has the ids of all data inputs, then those of all control inputs."""
    assert bare.ids is not None
    counts = fan_in.ravel()
    target = np.repeat(np.tile(np.arange(len(bare.names)), 2), counts)
    slot = ranges(np.zeros_like(counts), counts)
    kind = (np.arange(len(wanted)) >= len(ports)).astype(np.int64)
    port = np.concatenate([ports, np.zeros(len(wanted) - len(ports), np.int64)])
    keys, sought = bare.ids, wanted
    if bare.partitions is not None and ids_are_local(bare):
        keys, sought = keys + (bare.partitions << 33), wanted + (bare.partitions[target] << 33)
    order = np.argsort(keys, kind="stable")
    source = order[np.minimum(np.searchsorted(keys[order], sought), len(keys) - 1)]
    found = keys[source] == sought
    dangling = [
        Dangling(int(target[i]), int(slot[i]), EdgeKind(kind[i]), f"id {wanted[i]}")
        for i in np.flatnonzero(~found).tolist()
    ]
    return Edges(source[found], target[found], port[found], slot[found], kind[found]), dangling


def _transfers(
    bare: Structure, finals: Ints, data_inputs: Ints, told: Mapping[str, str] | None
) -> list[tuple[int, int]]:
    """Untold, a final node `X/_N` sends to the `X/_N+1` that has no data input.

    A distributed run has `X_SN` between tasks, and `X_GN` within one.
    """
    if told is None:
        sends = (_SEND_NAME.fullmatch(bare.names[node]) for node in finals.tolist())
        told = {send[0]: f"{send[1]}{int(send[2]) + 1}" for send in sends if send}
    return sorted(
        (bare.index[send], bare.index[receive])
        for send, receive in told.items()
        if send in bare.index and receive in bare.index and not data_inputs[bare.index[receive]]
    )


def reread(nodes: Sequence[Node], graph: Graph, touched: Mapping[str, set[int]]) -> Graph:
    """The graph with the touched values read again."""
    for field, changed in touched.items():
        if field == "device":
            devices = graph.devices.replaced({i: nodes[i].device for i in changed})
            graph = replace(graph, devices=devices)
        elif field == "inaccurate":
            marked = {i for i in changed if nodes[i].inaccurate}
            graph = replace(graph, inaccurate=(graph.inaccurate - changed) | marked)
        elif field == "output_info":
            by_node, tensors = list(graph.outputs.by_node), _Tensors()
            for i in changed:
                by_node[i] = tensors.of(nodes[i])
            graph = replace(graph, outputs=Outputs(by_node))
        else:
            which, values = (
                ints(changed),
                ints(map(attrgetter(field), map(nodes.__getitem__, changed))),
            )
            part = _column(field, values, graph.structure.operations[which])
            column = graph.costs[field].replaced(which, part)
            graph = replace(graph, costs={**graph.costs, field: column})
    return graph
