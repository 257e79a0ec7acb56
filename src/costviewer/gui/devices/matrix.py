"""Strength or traffic from each device to each other, as a grid."""

import math
from collections.abc import Collection

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from costviewer.analysis.traffic import Pair
from costviewer.graph.metrics import OUTPUT
from costviewer.graph.units import Unit, readable
from costviewer.gui.canvas.colouring import Heat
from costviewer.gui.canvas.drawing import LEFT, RIGHT, draw_text, faded, pen, text_width
from costviewer.gui.devices.picture import DevicePicture
from costviewer.gui.plain import tooltip
from costviewer.gui.theme import ink_on, rgb

_LARGEST_CELL = 58
_LABEL_HEIGHT = 13


def pair_details(picture: DevicePicture, pair: Pair) -> list[str]:
    traffic, link = picture.traffic, picture.traffic.links.get(pair)
    source, target = (traffic.devices[place].name for place in pair)
    sent = traffic.bytes_between.get(pair)
    return [
        f"{source} → {target}",
        f"{link.type}, strength {link.strength}" if link else "No link is known.",
        "No traffic." if sent is None else f"Traffic: {readable(sent, Unit.BYTES)}",
    ]


class Matrix:
    """Rows send and columns receive."""

    def __init__(self, picture: DevicePicture, of_traffic: bool) -> None:
        self.picture, self._of_traffic = picture, of_traffic
        traffic, theme = picture.traffic, picture.theme
        self._names = [
            str(device.name).removeprefix("/job:").replace("/task", "")
            for device in traffic.devices
        ]
        size = len(self._names)
        self._fills = np.tile(rgb(theme.paper), (size, size, 1))
        self._fills[np.arange(size), np.arange(size)] = rgb(theme.frame)
        if of_traffic and traffic.bytes_between:
            values = np.array(list(traffic.bytes_between.values()), float)
            self._fills[*np.array(list(traffic.bytes_between)).T] = Heat.of(
                OUTPUT, values, "balanced", theme
            ).fills(values)
        elif not of_traffic and traffic.links:
            opacity = {
                strength: 0.16 + 0.84 * picture.rank(strength) for strength in picture.strengths
            }
            shares = np.array([opacity[link.strength] for link in traffic.links.values()])[:, None]
            self._fills[*np.array(list(traffic.links)).T] = rgb(theme.accent) * shares + rgb(
                theme.paper
            ) * (1 - shares)

    def grid(self, rect: QRectF) -> tuple[QRectF, float]:
        """Where the cells are, and the side of one."""
        size = max(len(self._names), 1)
        margin = min(max((text_width(name, 10) for name in self._names), default=0), 110) + 8
        cell = max(
            min(
                (rect.width() - margin - 6) / size,
                (rect.height() - margin - 6) / size,
                _LARGEST_CELL,
            ),
            0.05,
        )
        return QRectF(rect.left() + margin, rect.top() + margin, cell * size, cell * size), cell

    def pair_at(self, rect: QRectF, at: QPointF) -> Pair | None:
        grid, cell = self.grid(rect)
        row, column = (
            math.floor(offset / cell) for offset in (at.y() - grid.top(), at.x() - grid.left())
        )
        return (
            (row, column) if min(row, column) >= 0 and max(row, column) < len(self._names) else None
        )

    def paint(self, painter: QPainter, rect: QRectF, picked: Collection[Pair] = ()) -> None:
        theme, (grid, cell), size = self.picture.theme, self.grid(rect), len(self._names)
        painter.drawImage(
            grid,
            QImage(self._fills.tobytes(), size, size, 3 * size, QImage.Format.Format_RGB888).copy(),
        )
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(pen(faded(theme.line, 0.5), 0.6))
        every = 1 if cell >= 8 else max(len(self.picture.rings.tasks[0].members), 8)
        for step in {*range(0, size, every), size}:
            painter.drawLine(
                QPointF(grid.left(), grid.top() + step * cell),
                QPointF(grid.right(), grid.top() + step * cell),
            )
            painter.drawLine(
                QPointF(grid.left() + step * cell, grid.top()),
                QPointF(grid.left() + step * cell, grid.bottom()),
            )
        self._labels(painter, rect, grid, cell, every * math.ceil(_LABEL_HEIGHT / cell / every))

        def area(pair: Pair) -> QRectF:
            return QRectF(grid.left() + pair[1] * cell, grid.top() + pair[0] * cell, cell, cell)

        traffic = self.picture.traffic
        for pair in (
            (traffic.bytes_between if self._of_traffic else traffic.links) if cell >= 20 else ()
        ):
            text = (
                readable(traffic.bytes_between[pair], Unit.BYTES)
                if self._of_traffic
                else str(traffic.links[pair].strength)
            )
            if text_width(text, 9) < cell:
                painter.setPen(ink_on(QColor(*self._fills[pair].tolist())))
                draw_text(painter, area(pair), text, 11 if text_width(text, 11) < cell - 4 else 9)
        for pairs, colour, width in (
            (self.picture.unlinked, theme.danger, 1.6),
            (picked, theme.ink, 2.4),
        ):
            painter.setPen(pen(colour, width))
            for pair in pairs:
                painter.drawRect(area(pair).adjusted(1, 1, -1, -1) if cell > 8 else area(pair))

    def _labels(
        self, painter: QPainter, rect: QRectF, grid: QRectF, cell: float, every: int
    ) -> None:
        painter.setPen(QColor(self.picture.theme.ink))
        margin = grid.left() - rect.left() - 4
        for place in range(0, len(self._names), every):
            middle = (place + 0.5) * cell
            draw_text(
                painter,
                QRectF(rect.left(), grid.top() + middle - 7, margin, 14),
                self._names[place],
                10,
                RIGHT,
            )
            painter.save()
            painter.translate(grid.left() + middle, grid.top() - 4)
            painter.rotate(-90)
            draw_text(painter, QRectF(0, -7, margin, 14), self._names[place], 10, LEFT)
            painter.restore()


class MatrixWidget(QWidget):
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.matrix: Matrix | None = None
        self.marked: Collection[Pair] = ()
        self.setAccessibleName("Matrix of devices: rows send and columns receive")
        self.setMinimumSize(180, 140)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.matrix:
            with QPainter(self) as painter:
                painter.fillRect(self.rect(), QColor(self.matrix.picture.theme.paper))
                self.matrix.paint(painter, QRectF(self.rect()), self.marked)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        pair = self.matrix and self.matrix.pair_at(QRectF(self.rect()), event.position())
        self.picked.emit(tuple(dict.fromkeys(pair or ())))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent) and self.matrix:
            pair = self.matrix.pair_at(QRectF(self.rect()), QPointF(event.pos()))
            QToolTip.showText(
                event.globalPos(),
                tooltip(*pair_details(self.matrix.picture, pair), titled=True) if pair else "",
                self,
            )
            return True
        return super().event(event)
