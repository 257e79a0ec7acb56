"""Draws a picture as shapes and text: on screen from close by, and in every export."""

from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath

from costviewer.graph.arrays import Floats
from costviewer.layout.scene import BRIDGE, Scene, touching
from costviewer.paint.boxes import LABELLED, box_rect, frame_rect, paint_box, paint_frame
from costviewer.paint.drawing import (
    draw_arrowhead,
    draw_tag,
    faded,
    pen,
    text_width,
)
from costviewer.present.legends import DASHES
from costviewer.present.picture import Picture


def edge_path(line: Floats) -> tuple[QPainterPath, QPointF, QPointF]:
    """The curve, a point from which it arrives, and its end. Slants become S-curves."""
    points = line.tolist()
    path, before = QPainterPath(QPointF(*points[0])), QPointF(*points[0])
    for (x0, y0), (x1, y1) in pairwise(points):
        if abs(x1 - x0) < 0.5 or abs(y1 - y0) < 0.5:
            path.lineTo(x1, y1)
            before = QPointF(x0, y0)
        else:
            # The last stretch is straight, so that the arrowhead sits on the line.
            end = y1 - (y1 - y0) * 0.22 if [x1, y1] == points[-1] else y1
            path.cubicTo(x0, (y0 + end) / 2, x1, (y0 + end) / 2, x1, end)
            path.lineTo(x1, y1)
            before = QPointF(x1, y0)
    return path, before, QPointF(*points[-1])


def draw_edge(painter: QPainter, line: Floats, colour: QColor, width: float, kind: int) -> None:
    path, before, tip = edge_path(line)
    head = 5.5 + width
    # A wide line would blunt the arrow's tip, so it stops under the head.
    way = tip - before
    end = tip - way * min(0.6 * head / (way.manhattanLength() or 1), 0.2)
    path.setElementPositionAt(path.elementCount() - 1, end.x(), end.y())
    painter.strokePath(path, pen(colour, width, DASHES.get(kind, ())))
    draw_arrowhead(painter, before, tip, head, colour)


def paint_near(painter: QPainter, picture: Picture, region: QRectF, scale: float) -> None:
    scene, labelled = picture.scene, scale >= LABELLED
    reach = region.adjusted(-30, -30, 30, 30)
    corners = reach.left(), reach.top(), reach.right(), reach.bottom()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for frame in scene.frames:
        if reach.intersects(frame_rect(frame)):
            paint_frame(painter, picture, frame, labelled)
    edges = touching(scene.routes.bounds, *corners).tolist()
    for edge in edges:
        _edge(painter, picture, edge, 0.7 / scale)
    for box in touching(scene.boxes, *corners).tolist():
        paint_box(painter, picture, box, scale)
    if labelled:
        paint_link_tags(painter, picture, edges)


def paint_link_tags(painter: QPainter, picture: Picture, edges: list[int]) -> None:
    """Beside the edge's start, so that a short arrow stays in sight."""
    routes, theme = picture.scene.routes, picture.theme
    for edge in edges if picture.links else ():
        if edge in picture.links and routes.drawn[edge]:
            text = picture.link_text(edge)
            x, y = routes.line(edge)[0].tolist()
            ink = theme.crossing if picture.links[edge] else theme.danger
            draw_tag(
                painter, QPointF(x + text_width(text, 9) / 2 + 9, y + 10), text, ink, theme.paper, 9
            )


def _edge(painter: QPainter, picture: Picture, edge: int, thinnest: float) -> None:
    routes, theme = picture.scene.routes, picture.theme
    colour, width = QColor(theme.line), max(picture.edge_width(edge), min(thinnest, 4))
    if picture.critical_edges[edge]:
        colour, width = QColor(theme.critical), max(width, 2.2)
    else:
        if picture.crossing_edges[edge]:
            colour, width = QColor(theme.crossing), max(width, 1.8)
        if picture.dimmed[routes.source[edge]] or picture.dimmed[routes.target[edge]]:
            colour = faded(colour, 0.35)
    kind = int(routes.kind[edge])
    draw_edge(
        painter, routes.line(edge), colour, max(width, 1.6) if kind == BRIDGE else width, kind
    )


def detour(scene: Scene, source: int, target: int) -> Floats:
    """A line for an edge that the layout left out."""
    start, end = box_rect(scene, source), box_rect(scene, target)
    first, last = (start.right() - 9, start.bottom()), (end.left() + 9, end.top())
    return np.array([first, (first[0], first[1] + 9), (last[0], last[1] - 14), last])
