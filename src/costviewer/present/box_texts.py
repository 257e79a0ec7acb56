"""The words on a box, at its stubs, and in the callouts that lead to the hottest operations."""

from typing import NamedTuple

import numpy as np

from costviewer.analysis.layers.phases import Phase
from costviewer.graph.arrays import Ints, ints, largest
from costviewer.graph.model import Graph
from costviewer.graph.units import counted, percent
from costviewer.layout.grouping.group import Group, Sort
from costviewer.ops.roles import PLAIN_KERNEL
from costviewer.present.group_ends import layer_or_operation
from costviewer.present.picture import Picture

_MOST_CALLOUTS, _LONGEST_HEADING = 4, 32
# A hot spot that is colder than this beside the hottest is none.
_COLDEST_CALLED = 0.05


class Callout(NamedTuple):
    node: int
    name: str
    value: str


def operations_in(graph: Graph, nodes: Ints) -> str:
    """A node that only stands for a layer is none."""
    return counted(
        len(nodes) - int(np.isin(nodes, ints(graph.structure.stand_ins)).sum()), "operation"
    )


def heading(picture: Picture, group: Group) -> str:
    """The small line above a group's title."""
    if group.remark or (group.layers > 1 and group.sort is not Sort.LAYER):
        told = group.remark or counted(group.layers, "layer")
    else:
        what = _class(picture, group) or _kernels(picture, group)
        told = " ".join(filter(None, (what, _output_shape(picture, group))))
        told = what if what and len(told) > _LONGEST_HEADING else told
    scope = group.scope and f"{group.scope}/"
    return "  ".join(filter(None, (scope, told))) or counted(len(group.nodes), "op")


def _class(picture: Picture, group: Group) -> str:
    assert picture.scene.grouped
    found = picture.scene.grouped.layers
    scope = found.scopes[found.row[group.nodes[-1]]] if group.sort is Sort.LAYER else ()
    own = (scope[:end] for end in range(len(scope), 0, -1) if scope[end - 1] == group.title)
    return config.kind if (config := found.configs.get(next(own, ()))) else ""


def _kernels(picture: Picture, group: Group) -> str:
    """Such as `Conv2D ×3`, without the prefixes of fused ops."""
    assert picture.scene.grouped
    nodes, ops = group.nodes, picture.graph.ops
    counts = np.bincount(ops.codes[nodes[picture.scene.grouped.layers.has_kernel[nodes]]])
    if group.scope or not (len(counts) and (op := PLAIN_KERNEL.search(ops.names[counts.argmax()]))):
        return ""
    return op[0] + f" ×{counts.max():,}" * bool(counts.max() > 1)


def _output_shape(picture: Picture, group: Group) -> str:
    assert picture.scene.grouped
    found = picture.scene.grouped.layers
    rows = found.row[group.nodes[found.is_activation[group.nodes]]]
    layout = found.outputs[rows.max()] if group.sort is Sort.LAYER and len(rows) else ""
    return layout[layout.find("[") :] if "[" in layout and "[]" not in layout else ""


def figures(picture: Picture, box: int) -> str:
    if picture.heat:
        return " · ".join(filter(None, (picture.value_text(box), picture.share_text(box))))
    grouped, nodes = picture.scene.grouped, picture.scene.nodes_in(box)
    rows = np.unique(grouped.layers.row[nodes]).tolist() if grouped else []
    count = sum(grouped.layers.parameters[row] or 0 for row in rows) if grouped else 0
    is_whole = picture.scene.groups[box].layers and count
    return counted(count, "parameter") if is_whole else ""


def name_from_outside(picture: Picture, node: int) -> str:
    """That of its box, or of its layer if the scene does not have it."""
    scene = picture.scene
    if scene.grouped and (box := int(scene.box_of[node])) >= 0:
        return scene.groups[box].title
    if scene.grouped:
        return layer_or_operation(scene.grouped.layers, picture.graph, node)
    return "/".join(picture.graph.names[node].split("/")[-2:])


def stub_text(picture: Picture, box: int, side: int) -> str:
    """Side 0 is that of the inputs."""
    others = int(picture.scene.left_out[side][box]) - 1
    name = name_from_outside(picture, int(picture.scene.far_ends[side][box]))
    return name + f" +{others:,}" * bool(others)


def callouts(picture: Picture) -> list[Callout]:
    sizes, column, heat = picture.operation_sizes, picture.colouring.column, picture.heat
    if sizes is None or not (column and heat):
        return []
    hot = np.flatnonzero(sizes >= max(_COLDEST_CALLED, largest(sizes, _MOST_CALLOUTS)[-1]))
    found = []
    for node in hot[np.argsort(-sizes[hot], kind="stable")[:_MOST_CALLOUTS]].tolist():
        value = int(column.values[node])
        has_share = column.total and not heat.metric.signed
        share = f" · {percent(value / column.total)}" if has_share else ""
        found.append(Callout(node, _called(picture, node), heat.text(value) + share))
    return found


def _called(picture: Picture, node: int) -> str:
    """A fused kernel has the name of its last part, so its op says more."""
    grouped, name = picture.scene.grouped, picture.graph.names[node]
    if not (grouped and grouped.layers.scopes[row := grouped.layers.row[node]]):
        return name
    layer, leaf = grouped.layers.names[row], name.rpartition("/")[2]
    op = picture.graph.ops[node] if grouped.layers.has_kernel[node] else ""
    phase = Phase(grouped.layers.phase[node])
    return f"{layer}{f', {phase.name.lower()}' * bool(phase)} › {op or leaf}"
