"""What a group reads and what it hands on."""

from typing import NamedTuple

from costviewer.analysis.layers.model import Layers
from costviewer.analysis.layers.names import as_written
from costviewer.graph.arrays import Ints
from costviewer.graph.model import Graph
from costviewer.layout.grouping.group import Group
from costviewer.layout.grouping.tree import Grouping


class End(NamedTuple):
    # The node outside the group, and its layer or else itself.
    node: int
    name: str
    tensor: str


def layer_or_operation(found: Layers, graph: Graph, node: int) -> str:
    """What to call a node from afar: its layer, or itself if it lies between layers."""
    row, name = int(found.row[node]), graph.names[node]
    if not found.scopes[row]:
        return as_written(name) or name
    return found.names[row] + f"/{name.rpartition('/')[2]}" * (found.scopes[row] in found.blocks)


def ends_of(grouping: Grouping, graph: Graph, group: Group) -> dict[str, list[End]]:
    found, edges = grouping.layers, graph.edges

    def end(edge: int, node: int) -> End:
        name = graph.names[node] if group.is_detail else layer_or_operation(found, graph, node)
        tensor = int(graph.edge_tensors[edge])
        return End(node, name, graph.outputs.flat[tensor].layout if tensor >= 0 else "")

    def distinct(found: Ints, nodes: Ints) -> list[End]:
        ends = map(end, found.tolist(), nodes[found].tolist())
        return list({each[1:]: each for each in ends}.values())

    inputs, outputs = grouping.ends(group)
    return {
        "Inputs from": distinct(inputs, grouping.homes.sources),
        "Outputs to": distinct(outputs, edges.target),
    }
