"""Draws a picture as shapes and text: on screen from close by, and in every export."""

from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from costviewer.graph.arrays import Floats
from costviewer.layout.scene import BRIDGE, FRAME_HEADER, Frame, Scene, touching
from costviewer.paint.drawing import (
    LEFT,
    RIGHT,
    draw_arrowhead,
    draw_tag,
    draw_text,
    faded,
    ink_on,
    pen,
    text_width,
)
from costviewer.present.legends import DASHES
from costviewer.present.picture import Picture

# Below this scale, text is too small to read.
LABELLED = 0.38
_ELIDE_START = Qt.TextElideMode.ElideLeft


def box_rect(scene: Scene, box: int) -> QRectF:
    left, top, right, bottom = scene.boxes[:, box].tolist()
    return QRectF(left, top, right - left, bottom - top)


def frame_rect(frame: Frame) -> QRectF:
    return QRectF(frame.x, frame.y, frame.width, frame.height)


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
            _frame(painter, picture, frame, labelled)
    edges = touching(scene.routes.bounds, *corners).tolist()
    for edge in edges:
        _edge(painter, picture, edge, 0.7 / scale)
    for box in touching(scene.boxes, *corners).tolist():
        _box(painter, picture, box, labelled, scale)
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


def _frame(painter: QPainter, picture: Picture, frame: Frame, labelled: bool) -> None:
    theme, rect = picture.theme, frame_rect(frame)
    painter.setPen(pen(theme.line))
    painter.setBrush(QColor(theme.frame if len(frame.group.key) % 2 else theme.paper))
    painter.drawRoundedRect(rect, 8, 8)
    if labelled:
        header = QRectF(rect.left() + 10, rect.top(), rect.width() - 20, FRAME_HEADER)
        text = f"−  {frame.group.label}  ·  {picture.frame_text(frame.group.nodes)}"
        painter.setPen(QColor(theme.ink))
        draw_text(painter, header, text, 13, bold=True)


def _edge(painter: QPainter, picture: Picture, edge: int, thinnest: float) -> None:
    routes, theme = picture.scene.routes, picture.theme
    colour, width = QColor(theme.line), max(float(picture.edge_widths[edge]), min(thinnest, 4))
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


def _box(painter: QPainter, picture: Picture, box: int, labelled: bool, scale: float) -> None:
    scene, theme = picture.scene, picture.theme
    rect = box_rect(scene, box)
    fill = QColor(*picture.fills[box].tolist())
    node = int(scene.node_of[box])
    dimmed = bool(picture.dimmed[box])
    outline = pen(faded(theme.line, 0.35 if dimmed else 1), 1, (3, 2) if picture.blank[box] else ())
    for marked, colour in ((picture.found, theme.accent), (picture.critical, theme.critical)):
        if marked[box]:
            outline = pen(colour, max(2, 1.2 / scale))
    painter.setPen(outline)
    painter.setBrush(fill)
    if node < 0:
        painter.drawRoundedRect(rect.adjusted(4, 4, 0, 0), 6, 6)
        rect.adjust(0, 0, -4, -4)
    radius = rect.height() / 2.4 if node in scene.structure.roles else 6 if node < 0 else 4
    painter.drawRoundedRect(rect, radius, radius)
    if not labelled:
        return
    ink = faded(theme.ink, 0.42) if dimmed else ink_on(fill)
    painter.setPen(ink)
    if node < 0:
        _group_label(painter, picture, box, rect)
    else:
        _operation_label(painter, picture, box, rect.adjusted(radius / 3, 0, -radius / 3, 0))
    _marks(painter, picture, box, box_rect(scene, box))


def _group_label(painter: QPainter, picture: Picture, box: int, rect: QRectF) -> None:
    group = picture.scene.groups[box]
    line = QRectF(rect.left() + 6, rect.top() + 2, rect.width() - 12, 14)
    if group.scope:
        draw_text(painter, line, f"{group.scope}/", 11, elide=_ELIDE_START)
    top = 16 if group.scope else 8
    draw_text(painter, line.translated(0, top), group.title, 13, bold=True)
    draw_text(painter, line.translated(0, 32 if group.scope else 27), picture.group_text(box), 12)


def _operation_label(painter: QPainter, picture: Picture, box: int, rect: QRectF) -> None:
    node = int(picture.scene.node_of[box])
    scope, _, leaf = picture.graph.names[node].rpartition("/")
    op = picture.scene.structure.roles.get(node) or picture.graph.ops[node]
    value = picture.value_text(box)
    op = "" if leaf.startswith(op) else op
    line = QRectF(rect.left() + 5, rect.top() + 3, rect.width() - 10, 14)
    if scope or op:
        taken = min(text_width(op, 10), line.width() / (2 if scope else 1))
        draw_text(painter, line.adjusted(line.width() - taken, 0, 0, 0), op, 10, RIGHT)
        rest = line.adjusted(0, 0, -taken - 6 * bool(op), 0)
        draw_text(painter, rest, scope and f"{scope}/", 10, LEFT, elide=_ELIDE_START)
    line.translate(0, 17 if scope or op else 10)
    draw_text(painter, line, value, 11, RIGHT)
    draw_text(
        painter, line.adjusted(0, 0, -text_width(value, 11) - 5, 0), leaf, 12, LEFT, bold=True
    )


def _marks(painter: QPainter, picture: Picture, box: int, rect: QRectF) -> None:
    theme, (inputs, outputs) = picture.theme, picture.scene.left_out
    colour = faded(theme.faint, 0.35 if picture.dimmed[box] else 1)
    for count, y, way in ((inputs[box], rect.top(), -1), (outputs[box], rect.bottom(), 1)):
        if count:
            # A stub with an open end, for edges that are not drawn.
            x = rect.left() + 9 if way < 0 else rect.right() - 9
            painter.setPen(pen(colour, 1.1))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawLine(QPointF(x, y), QPointF(x, y + 4 * way))
            painter.drawEllipse(QPointF(x, y + 6.5 * way), 2.5, 2.5)
    for marked, word, ink, x in (
        (picture.added, "added", theme.consumer, rect.right() - 36),
        (picture.removed, "removed", theme.danger, rect.left() + 56),
    ):
        if marked[box]:
            text = word if marked[box] == picture.scene.counts[box] else f"{marked[box]:,} {word}"
            draw_tag(painter, QPointF(x, rect.top() - 5), text, ink, theme.paper, 11)


def detour(scene: Scene, source: int, target: int) -> Floats:
    """A line for an edge that the layout left out."""
    start, end = box_rect(scene, source), box_rect(scene, target)
    first, last = (start.right() - 9, start.bottom()), (end.left() + 9, end.top())
    return np.array([first, (first[0], first[1] + 9), (last[0], last[1] - 14), last])
