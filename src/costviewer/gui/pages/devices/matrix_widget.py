"""The matrix of devices, to zoom and pick from."""

from collections.abc import Collection

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QToolTip, QWidget

from costviewer.analysis.traffic import Pair
from costviewer.gui.widgets.literal_text import tooltip
from costviewer.paint.drawing import LEFT, draw_text
from costviewer.paint.matrix import FEWEST_SHOWN, Matrix
from costviewer.present.details import pair_details
from costviewer.session.selection import Selected

_NOTCH = 120


class MatrixWidget(QWidget):
    shows = Selected.DEVICES
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.matrix: Matrix | None = None
        self.marked: Collection[Pair] = ()
        self._turned = 0
        self.setAccessibleName("Matrix of devices: rows send and columns receive")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMinimumSize(180, 140)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.matrix:
            with QPainter(self) as painter:
                painter.fillRect(self.rect(), QColor(self.matrix.picture.theme.paper))
                self.matrix.paint(painter, QRectF(self.rect()), self.marked)
                if len(self.matrix.picture.traffic.devices) > 2 * FEWEST_SHOWN:
                    painter.setPen(QColor(self.matrix.picture.theme.faint))
                    draw_text(painter, QRectF(4, 4, 70, 14), "Wheel zooms", 10, LEFT)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._turned += event.angleDelta().y()
        if self.matrix and abs(self._turned) >= _NOTCH:
            pair = self.matrix.pair_at(QRectF(self.rect()), event.position())
            self.matrix.zoom(self._turned > 0, pair or self.matrix.crop[:2])
            self._turned = 0
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        pair = self.matrix and self.matrix.pair_at(QRectF(self.rect()), event.position())
        self.picked.emit(tuple(dict.fromkeys(pair or ())))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent) and self.matrix:
            pair = self.matrix.pair_at(QRectF(self.rect()), QPointF(event.pos()))
            lines = pair_details(self.matrix.picture, pair) if pair else []
            QToolTip.showText(event.globalPos(), tooltip(*lines, titled=True), self)
            return True
        return super().event(event)
