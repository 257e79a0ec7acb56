"""Draws a legend, under a page and in exports."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter

from costviewer.paint.drawing import LEFT, RIGHT, draw_bars, draw_text, pen, text_width
from costviewer.present.heat import Heat
from costviewer.present.legends import Bars, Legend, Line, Swatch
from costviewer.present.themes import Theme

HEIGHT = 38
_BAR_WIDTH = 260


class _Strip:
    """Lays its entries out from left to right, and leaves off those that don't fit."""

    def __init__(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        self._painter, self._rect, self._theme = painter, rect, theme
        self._x, self._y = rect.left() + 10, rect.top() + 11
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def title(self, text: str) -> None:
        width = text_width(text, 11, True)
        self._painter.setPen(QColor(self._theme.ink))
        draw_text(self._painter, QRectF(self._x, self._y - 7, width, 14), text, 11, LEFT, bold=True)
        self._x += width + 12

    def ramp(self, heat: Heat) -> float:
        """Returns where its ticks end."""
        self.title(heat.metric.title)
        bar = QRectF(self._x + 8, self._y - 5, _BAR_WIDTH, 10)
        gradient = QLinearGradient(bar.topLeft(), bar.topRight())
        for step in range(0, 256, 15):
            gradient.setColorAt(step / 255, QColor(*heat.colours[step].tolist()))
        self._painter.setPen(pen(self._theme.line, 0.6))
        self._painter.setBrush(gradient)
        self._painter.drawRect(bar)
        self._painter.setPen(QColor(self._theme.ink))
        for place, text in heat.ticks():
            x = bar.left() + float(place) * _BAR_WIDTH
            self._painter.drawLine(QPointF(x, bar.bottom()), QPointF(x, bar.bottom() + 3))
            draw_text(self._painter, QRectF(x - 32, bar.bottom() + 4, 64, 13), text, 10)
        self._x = bar.right() + 34
        return self._x

    def _entry(self, text: str) -> QRectF | None:
        width = text_width(text, 10) + 34
        if self._x + width > self._rect.right():
            return None
        self._painter.setPen(QColor(self._theme.ink))
        draw_text(self._painter, QRectF(self._x + 22, self._y - 7, width, 14), text, 10, LEFT)
        self._x += width
        return QRectF(self._x - width, self._y - 5, 18, 10)

    def swatch(self, text: str, fill: str, dashed: bool) -> None:
        if sample := self._entry(text):
            self._painter.setPen(pen(self._theme.line, 1, (3, 2) if dashed else ()))
            self._painter.setBrush(QColor(fill))
            self._painter.drawRoundedRect(sample, 2, 2)

    def line(self, text: str, colour: str, width: float, dashes: tuple[float, ...]) -> None:
        if sample := self._entry(text):
            self._painter.setPen(pen(colour, width, dashes))
            self._painter.drawLine(
                QPointF(sample.left(), self._y), QPointF(sample.right(), self._y)
            )

    def bars(self, text: str) -> None:
        if sample := self._entry(text):
            draw_bars(self._painter, sample, (1, 0.6, 0.3), 3, QColor(self._theme.ink))

    def note(self, text: str, start: float) -> None:
        self._painter.setPen(QColor(self._theme.faint))
        line = QRectF(start, self._y + 9, self._rect.right() - start - 10, 14)
        draw_text(self._painter, line, text, 11, RIGHT, elide=Qt.TextElideMode.ElideRight)


def paint_legend(painter: QPainter, rect: QRectF, legend: Legend, theme: Theme) -> None:
    strip, free = _Strip(painter, rect, theme), rect.left() + 10
    for entry in legend.entries:
        match entry:
            case Heat():
                free = strip.ramp(entry)
            case Swatch():
                strip.swatch(*entry)
            case Line():
                strip.line(*entry)
            case Bars():
                strip.bars(entry.text)
            case str():
                strip.title(entry)
    strip.note(legend.note, free)
