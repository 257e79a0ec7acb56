"""The hottest operations, named in a band above the drawing and marked in it by their numbers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from costviewer.paint.drawing import LEFT, RIGHT, draw_text, pen, text_width
from costviewer.present.box_texts import Callout
from costviewer.present.picture import Picture
from costviewer.present.themes import Theme

BAND_HEIGHT = 28
_RADIUS, _GAP, _SIZE = 7.0, 8.0, 11
_NARROWEST_NAME, _WIDEST_NAME = 150.0, 420.0


def plates(callouts: Sequence[Callout], band: QRectF) -> list[QRectF]:
    """For as many as can be read side by side."""
    found, left = list[QRectF](), band.left() + _GAP
    for callout in callouts:
        name = min(text_width(callout.name[-200:], _SIZE), _WIDEST_NAME)
        rest = text_width(callout.value, _SIZE, True) + 2 * _RADIUS + 26
        room = band.right() - _GAP - left - rest
        # The name ends in an op type, which is not cut.
        op = text_width("…" + callout.name[-200:].replace("/", " ").rpartition(" ")[2], _SIZE)
        if room < min(name, max(op, _NARROWEST_NAME)):
            break
        found.append(QRectF(left, band.top() + 4, min(name, room) + rest, band.height() - 7))
        left = found[-1].right() + _GAP
    return found


def marks(
    picture: Picture,
    callouts: Sequence[Callout],
    placed: Mapping[int, QPointF] | None,
    to_room: Callable[[QPointF], QPointF],
) -> list[QRectF]:
    """Each is where `placed` has its node, and is empty if it has no room there.

    From far away, where nothing is placed, each hangs from its box's lower left corner.
    """
    found, earlier = [], Counter[int]()
    disc = QRectF(-_RADIUS, -_RADIUS, 2 * _RADIUS, 2 * _RADIUS)
    for callout in callouts:
        if placed is not None:
            middle = placed.get(callout.node)
            found.append(QRectF() if middle is None else disc.translated(to_room(middle)))
            continue
        box = int(picture.scene.box_of[callout.node])
        left, _, _, bottom = picture.scene.boxes[:, box].tolist()
        corner = to_room(QPointF(left, bottom))
        found.append(disc.translated(corner + QPointF(earlier[box] * 15 + 2, _RADIUS + 2)))
        earlier[box] += 1
    return found


def paint_marks(painter: QPainter, rects: Sequence[QRectF], theme: Theme) -> None:
    for number, rect in reversed(list(enumerate(rects, 1))):
        if not rect.isEmpty():
            _number(painter, rect, number, theme)


def _number(painter: QPainter, rect: QRectF, number: int, theme: Theme) -> None:
    painter.setPen(pen(theme.paper))
    painter.setBrush(QColor(theme.ink))
    painter.drawEllipse(rect)
    draw_text(painter, rect, str(number), 10, bold=True)


def paint_plates(
    painter: QPainter, callouts: Sequence[Callout], band: QRectF, theme: Theme
) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for number, (callout, plate) in enumerate(zip(callouts, plates(callouts, band), strict=False)):
        painter.setPen(pen(theme.line, 0.8))
        painter.setBrush(QColor(theme.frame))
        painter.drawRoundedRect(plate, plate.height() / 2, plate.height() / 2)
        disc = QRectF(plate.left() + 4, plate.center().y() - _RADIUS, 2 * _RADIUS, 2 * _RADIUS)
        _number(painter, disc, number + 1, theme)
        line = plate.adjusted(2 * _RADIUS + 9, 0, -9, 0)
        painter.setPen(QColor(theme.ink))
        draw_text(painter, line, callout.value, _SIZE, RIGHT, bold=True)
        line.setRight(line.right() - text_width(callout.value, _SIZE, True) - 7)
        draw_text(painter, line, callout.name, _SIZE, LEFT, elide=Qt.TextElideMode.ElideLeft)
