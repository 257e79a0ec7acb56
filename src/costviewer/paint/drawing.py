"""Small strokes that every picture uses."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QGuiApplication, QPainter, QPen, QPolygonF

from costviewer.graph.text import printable

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter
_UNCLIPPED = Qt.TextFlag.TextDontClip
# In pixels on screen. Text that would be smaller is set larger, or left out.
SMALLEST_TEXT = 9


def least_size(scale: float) -> int:
    """The smallest font size that can be read at this zoom."""
    return max(SMALLEST_TEXT, math.ceil(SMALLEST_TEXT / scale - 1e-9))


@cache
def font(size: int, bold: bool = False) -> QFont:
    made = QFont(QGuiApplication.font())
    made.setPixelSize(size)
    made.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    # Unhinted text is equally wide at every zoom, so what fits a box always does.
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return made


@cache
def _metrics(size: int, bold: bool) -> QFontMetricsF:
    return QFontMetricsF(font(size, bold))


@lru_cache(maxsize=8192)
def text_width(text: str, size: int, bold: bool = False) -> float:
    return _metrics(size, bold).horizontalAdvance(text)


@lru_cache(maxsize=8192)
def elided(
    text: str,
    width: float,
    size: int,
    bold: bool = False,
    elide: Qt.TextElideMode = Qt.TextElideMode.ElideMiddle,
) -> str:
    return _metrics(size, bold).elidedText(printable(text[-400:]), elide, width + 0.5)


def draw_text(
    painter: QPainter,
    rect: QRectF,
    text: str,
    size: int,
    align: Qt.AlignmentFlag = CENTRE,
    bold: bool = False,
    elide: Qt.TextElideMode = Qt.TextElideMode.ElideMiddle,
) -> None:
    if text:
        painter.setFont(font(size, bold))
        painter.drawText(rect, align | _UNCLIPPED, elided(text, rect.width(), size, bold, elide))


def pen(
    colour: QColor | str, width: float = 1, dashes: tuple[float, ...] = (), cosmetic: bool = False
) -> QPen:
    """Shared, so not to be changed."""
    return _pen(colour if isinstance(colour, str) else colour.rgba(), width, dashes, cosmetic)


@lru_cache(maxsize=1024)
def _pen(colour: str | int, width: float, dashes: tuple[float, ...], cosmetic: bool) -> QPen:
    ends = Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.RoundJoin
    ink = QColor(colour) if isinstance(colour, str) else QColor.fromRgba(colour)
    made = QPen(ink, float(width), Qt.PenStyle.SolidLine, *ends)
    made.setCosmetic(cosmetic)
    if dashes:
        made.setDashPattern([length / max(width, 1) for length in dashes])
    return made


def faded(colour: QColor | str, opacity: float) -> QColor:
    made = QColor(colour)
    made.setAlphaF(opacity)
    return made


def draw_arrowhead(
    painter: QPainter, before: QPointF, tip: QPointF, size: float, colour: QColor | str
) -> None:
    length = math.hypot(tip.x() - before.x(), tip.y() - before.y()) or 1
    along = (tip - before) * (size / length)
    across = QPointF(-along.y(), along.x()) * 0.5
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawPolygon(QPolygonF([tip, tip - along + across, tip - along - across]))


def plate_size(text: str, size: int) -> tuple[float, float]:
    """The width and height of a tag, which is a few words on a plate."""
    return text_width(text, size) + 8, size * 1.3


def draw_plate(painter: QPainter, rect: QRectF, ink: QColor | str, paper: str) -> None:
    painter.setPen(pen(ink, 0.7))
    painter.setBrush(QColor(paper))
    painter.drawRoundedRect(rect, 4, 4)


def draw_bars(
    painter: QPainter, rect: QRectF, sizes: Sequence[float], slots: int, colour: QColor
) -> None:
    """A size of 1 is as high as the rectangle."""
    pitch = rect.width() / slots
    for slot, size in enumerate(sizes):
        height = max(size * rect.height(), 0.8)
        bar = QRectF(rect.left() + slot * pitch, rect.bottom() - height, pitch - 1.2, height)
        painter.fillRect(bar, colour)


def ink_on(fill: QColor) -> QColor:
    luminance = (
        0.2126 * fill.redF() ** 2.2 + 0.7152 * fill.greenF() ** 2.2 + 0.0722 * fill.blueF() ** 2.2
    )
    return QColor("#14161a" if luminance > 0.19 else "#ffffff")
