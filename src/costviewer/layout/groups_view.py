"""Closed groups as boxes, and open ones as frames with a drawing of their own inside."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from costviewer.graph.arrays import Floats, Ints, distinct_pairs, ints, starts_of
from costviewer.graph.model import EdgeKind
from costviewer.layout.grouping.tree import Group, Grouping, Key
from costviewer.layout.layered import layered
from costviewer.layout.placement import Diagram, Placement, Style
from costviewer.layout.scene import (
    ASPECT,
    FRAME_HEADER,
    FRAME_PADDING,
    GROUP_SIZE,
    OPERATION_SIZE,
    Frame,
    Routes,
    Scene,
)
from costviewer.layout.wrapping import wrapped

_STYLE = Style(longest_edge=None, hub_degree=None, widest_layer=4, layer_gap=24, box_gap=16)
# Where one box feeds many, or many feed one, their lanes push them far apart.
_FEWER_LANES = replace(_STYLE, longest_edge=2)
_MOST_ACROSS = 7
_READABLE_HEIGHT = 760
_NARROWEST_FRAME = 300.0
_CONTROL_WEIGHT = 0.1
_USUAL_FAN_OUT = 4
_WITH_THE_FLOW = 4


@dataclass(frozen=True, eq=False)
class _Level:
    """The drawing inside one open group. `routed` has the scene's edge for each of its own."""

    children: Sequence[Group]
    sizes: Floats
    placed: Placement
    routed: list[int]


def groups_scene(grouping: Grouping, opened: Collection[Key]) -> Scene:
    structure, edges = grouping.structure, grouping.structure.edges
    frames, boxes, pending = list[Group](), list[Group](), [grouping.root]
    while pending:
        group = pending.pop()
        is_open = not group.key or (group.key in opened and not group.is_operation)
        (frames if is_open else boxes).append(group)
        pending += reversed(grouping.children(group)) if is_open else ()
    box_of = np.full(len(structure.names), -1)
    for box, group in enumerate(boxes):
        box_of[group.nodes] = box
    node_of = ints(group.nodes[0] if group.is_operation else -1 for group in boxes)
    real = structure.real_edges
    ends = box_of[edges.source[real]], box_of[edges.target[real]]
    between = (ends[0] != ends[1]) | (edges.source[real] == edges.target[real]) & (
        node_of[ends[0]] >= 0
    )
    real = real[between]
    (source, target, which) = distinct_pairs(ends[0][between], ends[1][between])
    each = np.where(edges.kind[real] == EdgeKind.CONTROL, _CONTROL_WEIGHT, 1)
    # A constant that hundreds of nodes share says little about which group comes first.
    each = each / np.maximum(np.bincount(edges.source)[edges.source[real]] / _USUAL_FAN_OUT, 1)
    weights = np.bincount(which, each).astype(np.float64)
    # Where edges of several kinds are drawn as one, data comes before transfer before control.
    kind = np.full(len(source), EdgeKind.CONTROL, np.int64)
    for stronger in (EdgeKind.TRANSFER, EdgeKind.DATA):
        kind[which[edges.kind[real] == stronger]] = stronger
    standing_for = np.full(len(edges), -1)
    standing_for[real] = which
    levels = _levels(grouping, frames, [group.key for group in boxes], source, target, weights)
    rectangles, lines = _placed(levels)
    complete = [
        edge in lines and boxes[a].key[:-1] == boxes[b].key[:-1]
        for edge, (a, b) in enumerate(zip(source.tolist(), target.tolist(), strict=True))
    ]
    polylines = [lines.get(edge, np.zeros((0, 2))) for edge in range(len(source))]
    points = np.concatenate([np.zeros((0, 2)), *polylines])
    starts = starts_of(ints(map(len, polylines)))
    corners = np.array([rectangles[group.key] for group in boxes]).reshape(-1, 4).T
    return Scene(
        structure,
        np.concatenate([corners[:2], corners[:2] + corners[2:]]),
        box_of,
        node_of,
        Routes(source, target, kind, points, starts, standing_for, ~np.array(complete, bool)),
        levels[()].placed.width,
        levels[()].placed.height,
        boxes,
        [Frame(group, *rectangles[group.key]) for group in frames[1:]],
    )


def _levels(
    grouping: Grouping,
    frames: list[Group],
    keys: list[Key],
    source: Ints,
    target: Ints,
    weights: Floats,
) -> dict[Key, _Level]:
    """An edge is drawn in the innermost frame around both its ends, from child to child."""
    lifted: dict[Key, dict[tuple[Key, Key], list[int]]] = {frame.key: {} for frame in frames}
    for edge in np.argsort(-weights, kind="stable").tolist():
        start, end = keys[source[edge]], keys[target[edge]]
        depth = next((i for i, step in enumerate(start) if step != end[i]), len(start) - 1)
        lifted[start[:depth]].setdefault((start[: depth + 1], end[: depth + 1]), []).append(edge)
    levels: dict[Key, _Level] = {}
    for frame in reversed(frames):
        children = grouping.children(frame)
        place = {child.key: index for index, child in enumerate(children)}
        members = {(place[a], place[b]): edges for (a, b), edges in lifted[frame.key].items()}
        heft = {pair: float(weights[edges].sum()) for pair, edges in members.items()}
        drawn = _essential(heft, [child.is_operation for child in children])
        sizes = np.array([_size(child, levels) for child in children]).reshape(-1, 2)
        ends = np.array(drawn, np.int64).reshape(-1, 2).T
        diagram = Diagram(
            sizes[:, 0], sizes[:, 1], ends[0], ends[1], np.array([heft[p] for p in drawn])
        )
        placed = _first_screen(diagram) if len(frames) == 1 else _arranged(diagram, frame)
        levels[frame.key] = _Level(children, sizes, placed, [members[pair][0] for pair in drawn])
    return levels


def _first_screen(diagram: Diagram) -> Placement:
    """With all its edges if they leave the labels readable, else as the style that fits best."""
    tried = []
    for style in (_STYLE, _FEWER_LANES, replace(_FEWER_LANES, widest_layer=2)):
        placed = wrapped(diagram, layered(diagram, style), ASPECT)
        tried.append((max(placed.width / ASPECT, placed.height), placed))
        if tried[-1][0] <= _READABLE_HEIGHT:
            break
    return min(tried, key=lambda attempt: attempt[0])[1]


def _arranged(diagram: Diagram, frame: Group) -> Placement:
    placed = layered(diagram, _STYLE)
    if placed.width > _MOST_ACROSS * diagram.widths.max(initial=0):
        placed = layered(diagram, _FEWER_LANES)
    # Columns inside columns are hard to follow, so a frame wraps only when it is very deep.
    return wrapped(diagram, placed, ASPECT / 4 if frame.key else ASPECT)


def _size(group: Group, levels: dict[Key, _Level]) -> tuple[float, float]:
    if group.key not in levels:
        return OPERATION_SIZE if group.is_operation else GROUP_SIZE
    inside = levels[group.key].placed
    width = max(inside.width + 2 * FRAME_PADDING, _NARROWEST_FRAME)
    return width, inside.height + FRAME_HEADER + 1.5 * FRAME_PADDING


def _essential(
    heft: dict[tuple[int, int], float], is_operation: list[bool]
) -> list[tuple[int, int]]:
    """Between operations every edge; at a group, none that closes a cycle or that others imply."""
    reach = [1 << child for child in range(len(is_operation))]
    acyclic = []
    for a, b in sorted(heft, key=lambda p: (-heft[p] * (_WITH_THE_FLOW if p[0] < p[1] else 1), p)):
        if not reach[b] >> a & 1:
            acyclic.append((a, b))
            reach = [bits | reach[b] if bits >> a & 1 else bits for bits in reach]
    beyond = [0] * len(reach)
    for a, b in acyclic:
        beyond[a] |= reach[b] & ~(1 << b)
    kept = {(a, b) for a, b in acyclic if not beyond[a] >> b & 1}
    return sorted(kept | {(a, b) for a, b in heft if is_operation[a] and is_operation[b]})


def _placed(
    levels: dict[Key, _Level],
) -> tuple[dict[Key, tuple[float, float, float, float]], dict[int, Floats]]:
    """Each child's x, y, width and height, and each drawn edge's points, in the whole drawing."""
    rectangles: dict[Key, tuple[float, float, float, float]] = {}
    lines: dict[int, Floats] = {}
    for key, level in reversed(levels.items()):
        placed, left, top = level.placed, 0.0, 0.0
        if key:
            x, y, width, _ = rectangles[key]
            left, top = x + (width - placed.width) / 2, y + FRAME_HEADER + FRAME_PADDING / 2
        for index, child in enumerate(level.children):
            corner = float(left + placed.x[index]), float(top + placed.y[index])
            width, height = level.sizes[index].tolist()
            rectangles[child.key] = (*corner, width, height)
        for index, edge in enumerate(level.routed):
            line = placed.points[placed.starts[index] : placed.starts[index + 1]]
            if len(line):
                lines[edge] = line + np.array([left, top])
    return rectangles, lines
