"""Draws a picture as shapes and text: on screen from close by, and in every export."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath

from costviewer.graph.arrays import Floats
from costviewer.layout.obstacles import ARROWHEAD, CHORD_HEAD, LAST_STRETCH, STRAIGHT
from costviewer.layout.scene import BRIDGE, Routes, touching
from costviewer.paint.boxes import LABELLED, frame_rect, paint_box, paint_frame
from costviewer.paint.drawing import draw_arrowhead, faded, pen
from costviewer.paint.labels import Labels, paint_labels
from costviewer.present.legends import DASHES
from costviewer.present.picture import Picture

_CORNER = 6.0


def edge_path(line: Floats) -> tuple[QPainterPath, QPointF, QPointF]:
    """The curve, a point from which it arrives, and its end.

    Slants become S-curves, and right angles are rounded. `obstacles.along_lines` covers this curve.
    """
    points = line.tolist()
    path, before, last = QPainterPath(QPointF(*points[0])), points[0], len(points) - 1
    for at in range(1, len(points)):
        (x0, y0), (x1, y1) = points[at - 1], points[at]
        across, down = abs(x1 - x0), abs(y1 - y0)
        if across >= STRAIGHT and down >= STRAIGHT:
            end = y1 - (y1 - y0) * LAST_STRETCH if at == last else y1
            path.cubicTo(x0, (y0 + end) / 2, x1, (y0 + end) / 2, x1, end)
            path.lineTo(x1, y1)
            before = x1, y0
            continue
        before, (x2, y2) = (x0, y0), points[min(at + 1, last)]
        aside, ahead = (x2 - x1, y2 - y1) if across < STRAIGHT else (y2 - y1, x2 - x1)
        radius = min(_CORNER, (across + down) / 2, abs(aside) / 3)
        if abs(ahead) >= STRAIGHT or radius < STRAIGHT:
            path.lineTo(x1, y1)
        else:
            back, on = radius / (across + down), radius / abs(aside)
            path.lineTo(x1 + (x0 - x1) * back, y1 + (y0 - y1) * back)
            path.quadTo(x1, y1, x1 + (x2 - x1) * on, y1 + (y2 - y1) * on)
    return path, QPointF(*before), QPointF(*points[-1])


def draw_edge(painter: QPainter, line: Floats, colour: QColor, width: float, kind: int) -> None:
    path, before, tip = edge_path(line)
    head = ARROWHEAD + width
    # A wide line would blunt the arrow's tip, so it stops under the head.
    way = tip - before
    end = tip - way * min(0.6 * head / (way.manhattanLength() or 1), 0.2)
    path.setElementPositionAt(path.elementCount() - 1, end.x(), end.y())
    painter.strokePath(path, pen(colour, width, DASHES.get(kind, ())))
    draw_arrowhead(painter, before, tip, head, colour)


def draw_route(painter: QPainter, routes: Routes, edge: int, colour: QColor, width: float) -> None:
    """One of a scene's drawn edges: a curve, or a chord with a head for each direction."""
    if edge not in routes.chords:
        draw_edge(painter, routes.line(edge), colour, width, int(routes.kind[edge]))
        return
    start, end = (QPointF(*point) for point in routes.line(edge).tolist())
    head, is_two_way = ARROWHEAD + CHORD_HEAD * width, routes.chords[edge].is_two_way
    under_head = (end - start) * (0.9 * head / math.hypot(end.x() - start.x(), end.y() - start.y()))
    painter.setPen(pen(colour, width))
    painter.drawLine(QLineF(start + under_head if is_two_way else start, end - under_head))
    draw_arrowhead(painter, start, end, head, colour)
    if is_two_way:
        draw_arrowhead(painter, end, start, head, colour)


def paint_near(
    painter: QPainter, picture: Picture, region: QRectF, scale: float, labels: Labels | None
) -> None:
    """With the words that can be read at `scale`."""
    scene = picture.scene
    reach = region.adjusted(-30, -30, 30, 30)
    corners = reach.left(), reach.top(), reach.right(), reach.bottom()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for frame in scene.frames:
        if reach.intersects(frame_rect(frame)):
            paint_frame(painter, picture, frame, scale)
    for edge in touching(scene.routes.bounds, *corners).tolist():
        _edge(painter, picture, edge, 0.7 / scale)
    for box in touching(scene.boxes, *corners).tolist():
        paint_box(painter, picture, box, scale)
    if labels and scale >= LABELLED:
        paint_labels(painter, labels.within(reach, scale), picture.theme.paper)


def _edge(painter: QPainter, picture: Picture, edge: int, thinnest: float) -> None:
    routes, theme = picture.scene.routes, picture.theme
    colour, width = QColor(theme.line), max(float(picture.edge_widths[edge]), min(thinnest, 4))
    if picture.critical_edges[edge]:
        colour, width = QColor(theme.critical), max(width, 2.2)
    else:
        if edge in routes.chords:
            colour = QColor(picture.chord_colour(edge))
        elif picture.crossing_edges[edge]:
            colour, width = QColor(theme.crossing), max(width, 1.8)
        if picture.is_edge_dimmed(edge):
            colour = faded(colour, 0.35)
    width = max(width, 1.6) if routes.kind[edge] == BRIDGE else width
    draw_route(painter, routes, edge, colour, width)
