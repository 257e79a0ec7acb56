"""Says what the colours and marks mean, under the canvas and in exports."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from costviewer.graph.model import EdgeKind
from costviewer.graph.text import shortened
from costviewer.gui.canvas.colouring import BY_CATEGORY, Heat
from costviewer.gui.canvas.drawing import LEFT, RIGHT, draw_text, pen, text_width
from costviewer.gui.canvas.near import DASHES
from costviewer.gui.canvas.picture import Picture
from costviewer.gui.theme import Theme
from costviewer.layout.scene import BRIDGE

HEIGHT = 38
_BAR_WIDTH = 260


class Legend:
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

    def ramp(self, heat: Heat) -> None:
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

    def _entry(self, text: str) -> QRectF | None:
        width = text_width(text, 10) + 34
        if self._x + width > self._rect.right():
            return None
        self._painter.setPen(QColor(self._theme.ink))
        draw_text(self._painter, QRectF(self._x + 22, self._y - 7, width, 14), text, 10, LEFT)
        self._x += width
        return QRectF(self._x - width, self._y - 5, 18, 10)

    def swatch(self, text: str, fill: str, dashed: bool = False) -> None:
        if sample := self._entry(text):
            self._painter.setPen(pen(self._theme.line, 1, (3, 2) if dashed else ()))
            self._painter.setBrush(QColor(fill))
            self._painter.drawRoundedRect(sample, 2, 2)

    def line(
        self, text: str, colour: QColor | str, width: float = 1.4, dashes: tuple[float, ...] = ()
    ) -> None:
        if sample := self._entry(text):
            self._painter.setPen(pen(colour, width, dashes))
            self._painter.drawLine(
                QPointF(sample.left(), self._y), QPointF(sample.right(), self._y)
            )

    def note(self, text: str, start: float) -> None:
        self._painter.setPen(QColor(self._theme.faint))
        line = QRectF(start, self._y + 9, self._rect.right() - start - 10, 14)
        draw_text(self._painter, line, text, 11, RIGHT, elide=Qt.TextElideMode.ElideRight)

    @property
    def end(self) -> float:
        return self._x


def paint_legend(painter: QPainter, rect: QRectF, picture: Picture, caption: str) -> None:
    theme, routes, key = picture.theme, picture.scene.routes, picture.colouring.key
    legend, free = Legend(painter, rect, picture.theme), rect.left() + 10
    if key in BY_CATEGORY or not picture.heat:
        legend.title(
            BY_CATEGORY.get(key, "") + (" (a group's commonest)" if picture.scene.groups else "")
        )
        for name, colour in picture.swatches:
            legend.swatch(shortened(name, 24), colour)
    else:
        legend.ramp(picture.heat)
        free = legend.end
        if picture.scene.groups and not picture.heat.metric.additive:
            legend.title("(a group's mean, weighted by cost)")
    if picture.blank.any():
        legend.swatch("no value", theme.paper, dashed=True)
    if picture.guessed.any():
        legend.title("≈ inaccurate")
    if picture.emphasis.critical:
        legend.line("critical path", theme.critical, 2.2)
    if (picture.crossing_edges & routes.drawn).any():
        legend.line("between devices", theme.crossing, 1.8)
    kinds = np.bincount(routes.kind[routes.drawn], minlength=BRIDGE + 1)
    if kinds[BRIDGE]:
        legend.line("through hidden nodes", theme.line, 1.6, DASHES[BRIDGE])
    if picture.edge_bytes.any():
        legend.line("data, wider for more bytes", theme.line, 3)
    if kinds[EdgeKind.CONTROL]:
        legend.line("control", theme.line, 1, DASHES[EdgeKind.CONTROL])
    legend.note(caption, free)


class LegendStrip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._paint: Callable[[QPainter, QRectF], None] | None = None
        self.setFixedHeight(HEIGHT)
        self.setAccessibleName("Legend")

    def show_legend(self, paint: Callable[[QPainter, QRectF], None] | None) -> None:
        self._paint = paint
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            if self._paint:
                self._paint(painter, QRectF(self.rect()))
