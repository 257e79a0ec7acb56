"""What is under the pointer, and what to say about it."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF

from costviewer.graph.devices import short_device
from costviewer.graph.metrics import METRICS
from costviewer.graph.model import EdgeKind
from costviewer.graph.units import Unit, counted, percent, readable
from costviewer.gui.canvas.near import LABELLED, frame_rect
from costviewer.gui.canvas.picture import Picture
from costviewer.layout.scene import BRIDGE, FRAME_HEADER, Frame, Scene, touching

_REACH = 4
_MOST_LISTED = 6


class Hit(NamedTuple):
    box: int | None = None
    edge: int | None = None
    # By its header.
    frame: Frame | None = None


def hit_at(scene: Scene, at: QPointF, scale: float) -> Hit:
    x, y, reach = at.x(), at.y(), _REACH / scale
    around = x - reach, y - reach, x + reach, y + reach
    boxes = touching(scene.boxes, *((x, y, x, y) if scale >= LABELLED else around))
    if len(boxes):
        centres = (scene.boxes[:2, boxes] + scene.boxes[2:, boxes]) / 2
        return Hit(box=int(boxes[np.hypot(centres[0] - x, centres[1] - y).argmin()]))
    for frame in reversed(scene.frames):
        if frame_rect(frame).contains(at) and y < frame.y + FRAME_HEADER:
            return Hit(frame=frame)
    edges = touching(scene.routes.bounds, *around).tolist() if scale >= LABELLED else []
    distance, edge = min(
        ((_distance(scene, edge, x, y), edge) for edge in edges), default=(np.inf, None)
    )
    return Hit(edge=edge) if distance <= reach + 2 else Hit()


def _distance(scene: Scene, edge: int, x: float, y: float) -> float:
    line = scene.routes.line(edge)
    start, way = line[:-1], np.diff(line, axis=0)
    along = np.clip(
        (((x, y) - start) * way).sum(axis=1) / np.maximum((way**2).sum(axis=1), 1e-9), 0, 1
    )
    return float(np.hypot(*(start + along[:, None] * way - (x, y)).T).min())


def details(picture: Picture, hit: Hit) -> list[str]:
    """A title, then a few lines."""
    if hit.frame:
        return [
            hit.frame.group.label,
            counted(len(hit.frame.group.nodes), "operation"),
            "Double-click to close.",
        ]
    if hit.edge is not None:
        return _edge_details(picture, hit.edge)
    if hit.box is None:
        return []
    scene, graph = picture.scene, picture.graph
    nodes, node, lines = (
        scene.nodes_in(hit.box),
        int(scene.node_of[hit.box]),
        [scene.label(hit.box)],
    )
    if node >= 0:
        lines.append(" · ".join(filter(None, (graph.ops[node], short_device(graph.devices[node])))))
    shown = picture.colouring.metric
    if shown and (shown.signed or not shown.additive) and picture.value_text(hit.box):
        lines.append(f"{shown.title}: {picture.value_text(hit.box)}")
    for key, metric in METRICS.items():
        if (column := graph.column(key)) and (value := column.taken(nodes).total):
            share = f" ({percent(value / column.total)})" if column.total else ""
            lines.append(f"{metric.title}: {readable(value, metric.unit)}{share}")
    if picture.guessed[hit.box]:
        lines.append("≈ The cost model marks its estimate as inaccurate.")
    outputs = graph.outputs.by_node[node][:_MOST_LISTED] if node >= 0 else ()
    lines += [f"Output {port}: {tensor}" for port, tensor in enumerate(outputs)]
    if any(left_out := [int(counts[hit.box]) for counts in scene.left_out]):
        lines.append(f"Not drawn: {left_out[0]:,} in, {left_out[1]:,} out.")
    return (
        lines
        if node >= 0
        else [*lines, f"{counted(len(nodes), 'operation')}. Double-click to open."]
    )


def _edge_details(picture: Picture, route: int) -> list[str]:
    scene, graph = picture.scene, picture.graph
    routes, edges = scene.routes, graph.edges
    lines = [f"{scene.label(int(routes.source[route]))} → {scene.label(int(routes.target[route]))}"]
    if routes.kind[route] == BRIDGE:
        return [*lines, "Connected through nodes that this view hides."]
    members = np.flatnonzero(routes.standing_for == route)
    for edge in members[np.argsort(-graph.edge_bytes[members], kind="stable")][
        :_MOST_LISTED
    ].tolist():
        tensor = graph.edge_tensors[edge]
        carried = str(graph.outputs.flat[tensor]) if tensor >= 0 else "size unknown"
        producer = f"{graph.names[edges.source[edge]]}, " if len(members) > 1 else ""
        lines.append(
            {
                EdgeKind.DATA: f"{producer}port {edges.port[edge]}: {carried}",
                EdgeKind.CONTROL: f"{producer}control edge: it only sets the order",
                EdgeKind.TRANSFER: f"{producer}send to receive: {carried}",
            }[EdgeKind(edges.kind[edge])]
        )
    if len(members) > 1:
        lines.append(
            f"{len(members):,} edges, {readable(picture.edge_bytes[route], Unit.BYTES)} in all"
        )
    if link := picture.link_labels.get(route):
        lines.append(f"Between devices: {link}")
    return lines
