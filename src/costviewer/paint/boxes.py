"""Draws one box or frame, with its words, icons and stubs."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QLinearGradient, QPainter, QPolygonF

from costviewer.layout.grouping.group import Group, Sort
from costviewer.layout.scene import FRAME_HEADER, Frame, Scene
from costviewer.paint.drawing import (
    LEFT,
    RIGHT,
    draw_bars,
    draw_tag,
    draw_text,
    faded,
    ink_on,
    pen,
    text_width,
)
from costviewer.present.box_texts import figures, heading, stub_text
from costviewer.present.picture import STRIP_LENGTH, Picture

# Below these scales, text is too small to read, and so is the smaller text at a stub.
LABELLED, _STUBS_NAMED = 0.38, 0.6
_ELIDE_START = Qt.TextElideMode.ElideLeft
_ICON, _STRIP_WIDTH, _CUT_CORNER = 13.0, 36.0, 8.0


def box_rect(scene: Scene, box: int) -> QRectF:
    left, top, right, bottom = scene.boxes[:, box].tolist()
    return QRectF(left, top, right - left, bottom - top)


def frame_rect(frame: Frame) -> QRectF:
    return QRectF(frame.x, frame.y, frame.width, frame.height)


def opening_icon(rect: QRectF) -> QRectF:
    """It opens the box, or closes the frame, that has this rectangle."""
    return QRectF(rect.right() - _ICON - 11, rect.top() + 5, _ICON, _ICON)


def entering_icon(rect: QRectF) -> QRectF:
    return opening_icon(rect).translated(-_ICON - 9, 0)


def _outline(painter: QPainter, rect: QRectF, group: Group, radius: float) -> None:
    """A group that is not in the file's names has its corners cut."""
    if not group.is_invented:
        painter.drawRoundedRect(rect, radius, radius)
        return
    narrow = rect.adjusted(_CUT_CORNER, 0, -_CUT_CORNER, 0)
    low = rect.adjusted(0, _CUT_CORNER, 0, -_CUT_CORNER)
    right = narrow.topRight(), low.topRight(), low.bottomRight(), narrow.bottomRight()
    left = narrow.bottomLeft(), low.bottomLeft(), low.topLeft(), narrow.topLeft()
    painter.drawPolygon(QPolygonF([*right, *left]))


def _plus_or_minus(painter: QPainter, icon: QRectF, ink: QColor, is_plus: bool) -> None:
    painter.setPen(pen(ink, 1.1))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(icon, 2, 2)
    for arm in (QPointF(3.6, 0), QPointF(0, 3.6))[: 1 + is_plus]:
        painter.drawLine(icon.center() - arm, icon.center() + arm)


def paint_frame(painter: QPainter, picture: Picture, frame: Frame, labelled: bool) -> None:
    theme, rect, group = picture.theme, frame_rect(frame), frame.group
    painter.setPen(pen(theme.line))
    painter.setBrush(QColor(theme.frame if frame.depth % 2 else theme.paper))
    _outline(painter, rect, group, 8)
    if not labelled:
        return
    _plus_or_minus(painter, opening_icon(rect), QColor(theme.ink), is_plus=False)
    icon = entering_icon(rect)
    painter.drawRoundedRect(icon, 2, 2)
    start, tip = icon.bottomLeft() + QPointF(3, -3), icon.topRight() + QPointF(-3, 3)
    for other in (start, tip - QPointF(5, 0), tip + QPointF(0, 5)):
        painter.drawLine(tip, other)
    header = QRectF(rect.left() + 12, rect.top(), icon.left() - rect.left() - 18, FRAME_HEADER - 6)
    text = f"{group.label}  ·  {picture.frame_text(group.nodes)}"
    draw_text(painter, header, text, 13, LEFT, not group.is_invented, _ELIDE_START)


def paint_box(painter: QPainter, picture: Picture, box: int, scale: float) -> None:
    scene, theme = picture.scene, picture.theme
    rect, node = box_rect(scene, box), int(scene.node_of[box])
    fill, dimmed = QColor(*picture.fills[box].tolist()), bool(picture.dimmed[box])
    outline = pen(faded(theme.line, 0.35 if dimmed else 1), 1, (3, 2) if picture.blank[box] else ())
    for marked, colour in ((picture.found, theme.accent), (picture.critical, theme.critical)):
        if marked[box]:
            outline = pen(colour, max(2, 1.2 / scale))
    painter.setPen(outline)
    painter.setBrush(_banded(picture, box, rect) or QBrush(fill))
    radius = rect.height() / 2.4 if node in scene.structure.roles else 4
    if node >= 0:
        painter.drawRoundedRect(rect, radius, radius)
    else:
        group = scene.groups[box]
        if group.sort is Sort.STACK or (group.sort is not Sort.LAYER and group.layers > 1):
            _outline(painter, rect.adjusted(4, 4, 0, 0), group, 6)
            rect.adjust(0, 0, -4, -4)
        _outline(painter, rect, group, 6)
    _mark_devices(painter, picture, box, rect.adjusted(radius, 0, -radius, 0))
    if scale < LABELLED:
        return
    ink = faded(theme.ink, 0.42) if dimmed else ink_on(fill)
    painter.setPen(ink)
    if node < 0:
        _group_label(painter, picture, box, ink)
    else:
        _operation_label(painter, picture, box, rect.adjusted(radius / 3, 0, -radius / 3, 0))
    if picture.has_stubs:
        _stubs(painter, picture, box, scale >= _STUBS_NAMED)
    paint_tags(painter, picture, box)


def _mark_devices(painter: QPainter, picture: Picture, box: int, rect: QRectF) -> None:
    """A bar astride the lower edge, split by the devices' shares of the time."""
    left = rect.left()
    for colour, share in picture.device_marks(box):
        painter.setPen(pen(picture.theme.paper, 1.2))
        painter.setBrush(QColor(*colour.tolist()))
        painter.drawRect(QRectF(left, rect.bottom() - 2, rect.width() * share, 6))
        left += rect.width() * share


def _banded(picture: Picture, box: int, rect: QRectF) -> QBrush | None:
    if not (bands := picture.bands(box)):
        return None
    gradient, start = QLinearGradient(rect.topLeft(), rect.topRight()), 0.0
    for colour, share in bands:
        for stop in (start, start + share - 1e-4):
            gradient.setColorAt(min(stop, 1), QColor(*colour.tolist()))
        start += share
    return QBrush(gradient)


def _group_label(painter: QPainter, picture: Picture, box: int, ink: QColor) -> None:
    group, rect = picture.scene.groups[box], box_rect(picture.scene, box)
    icon = opening_icon(rect)
    line = QRectF(rect.left() + 9, rect.top() + 3, rect.width() - 18, 14)
    above = line.adjusted(0, 0, icon.left() - 4 - line.right(), 0)
    draw_text(painter, above, heading(picture, group), 10, LEFT, elide=_ELIDE_START)
    elide = Qt.TextElideMode.ElideRight if group.is_invented else Qt.TextElideMode.ElideMiddle
    draw_text(painter, line.translated(0, 16), group.title, 14, LEFT, not group.is_invented, elide)
    strip = QRectF(icon.right() - _STRIP_WIDTH, rect.top() + 35, _STRIP_WIDTH, 14)
    below = line.translated(0, 33).adjusted(0, 0, -_STRIP_WIDTH * bool(picture.strips[box]), 0)
    draw_text(painter, below, figures(picture, box), 12, LEFT)
    draw_bars(painter, strip, picture.strips[box], STRIP_LENGTH, ink)
    if picture.has_stubs:
        _plus_or_minus(painter, icon, ink, is_plus=True)


def _operation_label(painter: QPainter, picture: Picture, box: int, rect: QRectF) -> None:
    node = int(picture.scene.node_of[box])
    scope, _, leaf = picture.graph.names[node].rpartition("/")
    if picture.scene.groups:
        scope, leaf = picture.scene.groups[box].scope, picture.scene.groups[box].title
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
    line.adjust(0, 0, -text_width(value, 11) - 5, 0)
    draw_text(painter, line, leaf, 12, LEFT, True, _ELIDE_START)


def _stubs(painter: QPainter, picture: Picture, box: int, are_named: bool) -> None:
    """Each has an open end, and stands for edges that are not drawn."""
    rect = box_rect(picture.scene, box)
    for side, counts in enumerate(picture.scene.left_out):
        if counts[box]:
            way = 1 if side else -1
            foot = rect.bottomRight() - QPointF(9, 0) if side else rect.topLeft() + QPointF(9, 0)
            ring = foot + QPointF(0, 6.5 * way)
            painter.setPen(pen(faded(picture.theme.faint, 0.35 if picture.dimmed[box] else 1), 1.1))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawLine(foot, foot + QPointF(0, 4 * way))
            painter.drawEllipse(ring, 2.5, 2.5)
            if are_named:
                # Up to the middle, where the drawn edges meet the box.
                width = rect.width() / 2 - 18
                line = QRectF(
                    ring.x() - 5 - width if side else ring.x() + 5, ring.y() - 6, width, 12
                )
                text = stub_text(picture, box, side)
                draw_text(painter, line, text, 9, RIGHT if side else LEFT, elide=_ELIDE_START)


def paint_tags(painter: QPainter, picture: Picture, box: int) -> None:
    """Tags from the box's right corner on."""
    theme, right = picture.theme, box_rect(picture.scene, box).topRight() - QPointF(2, 5)
    for marked, word, ink in (
        (picture.faulty, "invalid", theme.danger),
        (picture.added, "added", theme.consumer),
        (picture.removed, "removed", theme.danger),
        (picture.changed, "changed", theme.faint),
    ):
        if marked[box]:
            text = word if marked[box] == picture.scene.counts[box] else f"{marked[box]:,} {word}"
            half = QPointF(text_width(text, 11) / 2 + 5, 0)
            draw_tag(painter, right - half, text, ink, theme.paper, 11)
            right -= half * 2
