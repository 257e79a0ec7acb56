"""Draws one box or frame, with its words, icons and stubs."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QLinearGradient, QPainter, QPolygonF

from costviewer.layout.box_sizes import abridged, is_like_an_op_type
from costviewer.layout.grouping.group import Group, Sort
from costviewer.layout.obstacles import title_room
from costviewer.layout.scene import STUB_INSET, STUB_LENGTH, Frame, Scene
from costviewer.paint.box_words import (
    THREE_LINES,
    GroupTexts,
    Words,
    group_words,
    operation_words,
)
from costviewer.paint.drawing import (
    LEFT,
    draw_bars,
    draw_text,
    faded,
    ink_on,
    least_size,
    pen,
    text_width,
)
from costviewer.present.box_texts import figures, headings, operation_texts, status_tags
from costviewer.present.picture import STRIP_LENGTH, Picture

# Below the first scale a box has no icons and no labels around it, and below the second no title.
LABELLED, TITLED = 0.38, 0.25
_ICON, _STRIP_WIDTH, _CUT_CORNER, _RING, _DOT = 13.0, 36.0, 8.0, 2.5, 5.5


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


def paint_frame(painter: QPainter, picture: Picture, frame: Frame, scale: float) -> None:
    theme, rect, group = picture.theme, frame_rect(frame), frame.group
    painter.setPen(pen(theme.line))
    painter.setBrush(QColor(theme.frame if frame.depth % 2 else theme.paper))
    _outline(painter, rect, group, 8)
    if scale < LABELLED:
        return
    _plus_or_minus(painter, opening_icon(rect), QColor(theme.ink), is_plus=False)
    icon = entering_icon(rect)
    painter.drawRoundedRect(icon, 2, 2)
    start, tip = icon.bottomLeft() + QPointF(3, -3), icon.topRight() + QPointF(-3, 3)
    for other in (start, tip - QPointF(5, 0), tip + QPointF(0, 5)):
        painter.drawLine(tip, other)
    left, top, right, bottom = title_room(frame)
    header = QRectF(left, top, right - left, bottom - top)
    size, bold = max(13, least_size(scale)), not group.is_invented
    figure = f"  ·  {picture.frame_text(group.nodes)}"
    texts = group.label[-400:] + figure, group.title[-400:] + figure, group.title[-400:]
    fitting = (text for text in texts if text_width(text, size, bold) <= header.width())
    text = next(fitting, "" if is_like_an_op_type(group.title) else group.title)
    draw_text(painter, header, text, size, LEFT, bold)


def paint_box(painter: QPainter, picture: Picture, box: int, scale: float) -> None:
    scene, theme = picture.scene, picture.theme
    rect, node = box_rect(scene, box), int(scene.node_of[box])
    fill, dimmed = QColor(*picture.fills[box].tolist()), bool(picture.dimmed[box])
    outline = pen(faded(theme.line, 0.35 if dimmed else 1), 1, (3, 2) if picture.blank[box] else ())
    for marked, colour in (
        (picture.faulty, theme.danger),
        (picture.found, theme.accent),
        (picture.critical, theme.critical),
    ):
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
    if scale < TITLED:
        return
    if picture.has_status[box]:
        # Its tag may find no room.
        painter.setPen(pen(theme.paper, 1))
        painter.setBrush(QColor(status_tags(picture, box)[0][1]))
        painter.drawEllipse(QPointF(rect.left() - 1, rect.center().y()), _DOT, _DOT)
    ink = faded(theme.ink, 0.42) if dimmed else ink_on(fill)
    painter.setPen(ink)
    least = least_size(scale)
    for row, text, size, bold, align in box_words(picture, box, least):
        placed = row.translated(rect.topLeft())
        draw_text(painter, placed, text, size, align, bold, Qt.TextElideMode.ElideNone)
    if scale < LABELLED:
        return
    if node < 0:
        _group_marks(painter, picture, box, ink, has_strip=least <= THREE_LINES)
    if picture.has_stubs:
        _stubs(painter, picture, box)


def box_words(picture: Picture, box: int, least: int) -> list[Words]:
    """What a box says where no font may be smaller than `least`."""
    scene, node = picture.scene, int(picture.scene.node_of[box])
    left, top, right, bottom = scene.boxes[:, box].tolist()
    size = round(right - left), round(bottom - top)
    if node >= 0:
        (title, name), value = operation_texts(picture, box), picture.value_text(box)
        margin = 11 if node in scene.structure.roles else 7
        return operation_words(abridged(title), name, value, size, margin, least)
    group = scene.groups[box]
    is_op_type = is_like_an_op_type(group.title)
    texts = GroupTexts(
        abridged(group.title) if is_op_type else group.title,
        is_op_type,
        group.is_invented,
        group.scope,
        headings(picture, group) if least <= THREE_LINES else (),
        figures(picture, box),
    )
    return group_words(texts, size[0], _STRIP_WIDTH if picture.strips[box] else 0, least)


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


def _group_marks(
    painter: QPainter, picture: Picture, box: int, ink: QColor, has_strip: bool
) -> None:
    rect = box_rect(picture.scene, box)
    icon = opening_icon(rect)
    if has_strip:
        strip = QRectF(icon.right() - _STRIP_WIDTH, rect.top() + 35, _STRIP_WIDTH, 14)
        draw_bars(painter, strip, picture.strips[box], STRIP_LENGTH, ink)
    if picture.has_stubs:
        _plus_or_minus(painter, icon, ink, is_plus=True)


def _stubs(painter: QPainter, picture: Picture, box: int) -> None:
    """Each has an open end, and stands for edges that are not drawn."""
    for side, counts in enumerate(picture.scene.left_out):
        if counts[box]:
            rect, inset = box_rect(picture.scene, box), QPointF(STUB_INSET, 0)
            foot = rect.bottomRight() - inset if side else rect.topLeft() + inset
            outward = QPointF(0, 1 if side else -1)
            painter.setPen(pen(faded(picture.theme.faint, 0.35 if picture.dimmed[box] else 1), 1.1))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawLine(foot, foot + outward * (STUB_LENGTH - 2 * _RING))
            painter.drawEllipse(foot + outward * (STUB_LENGTH - _RING), _RING, _RING)
