"""From lists of `NodeDef` to columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from costviewer.graph.arrays import ints
from costviewer.graph.columns import Labels
from costviewer.graph.model import Dangling, EdgeKind, Edges, Graph, NodeList, Path, Structure
from costviewer.graph.tensors import Outputs, Tensor, shape_of
from costviewer.graph.text import quoted
from costviewer.kinds.graph_def.body import Body, split_input
from costviewer.ops.roles import RECEIVES, ROLES, SENDS
from costviewer.schema.graph_pb2 import NodeDef


def resolve_inputs(
    inputs: Iterable[Sequence[str]], indexes: Iterable[Mapping[str, int]]
) -> tuple[Edges, list[Dangling]]:
    """From each node's inputs, and for each node the names that it can see."""
    rows: list[int] = []
    dangling = []
    for node, (texts, index) in enumerate(zip(inputs, indexes, strict=True)):
        for slot, text in enumerate(texts):
            source, port, kind = index.get(text), 0, EdgeKind.DATA
            if source is None:
                mark, name, rest = split_input(text)
                source, kind = index.get(name), EdgeKind.CONTROL if mark else EdgeKind.DATA
                digits = rest.rpartition(":")[2]
                port = int(digits) if digits.isdecimal() and len(digits) < 10 else 0
            if source is None:
                dangling.append(Dangling(node, slot, kind, quoted(text), text))
            else:
                rows += source, node, port, slot, kind
    return Edges.of(rows), dangling


def transfers(nodes: Iterable[NodeDef]) -> dict[str, str]:
    """The name of each send's receive. They share a `tensor_name`."""
    sends, receives = dict[bytes, str](), dict[bytes, str]()
    for node in nodes:
        if (node.op in SENDS or node.op in RECEIVES) and "tensor_name" in node.attr:
            (sends if node.op in SENDS else receives)[node.attr["tensor_name"].s] = node.name
    return {send: receives[tensor] for tensor, send in sends.items() if tensor in receives}


def outputs_of(node: NodeDef) -> tuple[Tensor, ...]:
    shapes = node.attr.get("_output_shapes")
    if shapes is None:
        return ()
    return tuple(Tensor(shape=shape_of(shape)) for shape in shapes.list.shape)


def _as_node(entry: Any) -> NodeDef:
    """A function's argument is drawn as the node that TensorFlow makes of it."""
    return entry if isinstance(entry, NodeDef) else NodeDef(name=entry.name, op="_Arg")


def read(lists: Sequence[tuple[Path, Sequence[Any]]], partitioned: bool) -> Graph:
    """With `partitioned`, each list has names of its own."""
    node_lists, first = [], 0
    for path, entries in lists:
        node_lists.append(NodeList(path, first, len(entries)))
        first += len(entries)
    nodes = [_as_node(entry) for _, entries in lists for entry in entries]
    names = [node.name for node in nodes]
    everywhere = {names[node]: node for node in reversed(range(len(names)))}
    indexes, partitions = [everywhere] * len(names), None
    if partitioned and len(node_lists) > 1:
        partitions = np.repeat(np.arange(len(node_lists)), ints(each.size for each in node_lists))
        for _, first, size in node_lists:
            own = {names[node]: node for node in reversed(range(first, first + size))}
            indexes[first : first + size] = [own] * size
    edges, dangling = resolve_inputs((node.input[:] for node in nodes), indexes)
    pairs = sorted((everywhere[send], everywhere[to]) for send, to in transfers(nodes).items())
    ops = [node.op for node in nodes]
    roles = {node: ROLES[op] for node, op in enumerate(ops) if op in ROLES}
    edges = edges.with_transfers(pairs)
    structure = Structure(names, edges, node_lists, dangling, None, partitions, roles)
    devices, outputs = Labels.of(node.device for node in nodes), list(map(outputs_of, nodes))
    return Graph(structure, Labels.of(ops), devices, Outputs(outputs))


def with_named_ports(graph: Graph, body: Body) -> Graph:
    """In a function, `top:indices:0` is port 1 if the op has one output before `indices`."""
    edges, first = graph.edges, len(graph) - len(body.nodes)
    signatures = map(body.ops.get, graph.ops.names)
    has_several = np.array([bool(each and len(each.outputs) > 1) for each in signatures], bool)
    port = edges.port.copy()
    for edge in np.flatnonzero(has_several[graph.ops.codes][edges.source]).tolist():
        if edges.kind[edge] == EdgeKind.DATA:
            text = body.nodes[int(edges.target[edge]) - first].input[int(edges.slot[edge])]
            port[edge] = body.read(text).port or port[edge]
    return replace(graph, structure=replace(graph.structure, edges=replace(edges, port=port)))
