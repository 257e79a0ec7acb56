"""A legend under a picture."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from costviewer.gui.widgets import theme
from costviewer.paint.legend import HEIGHT, paint_legend
from costviewer.present.legends import Legend


class LegendStrip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._legend: Legend | None = None
        self.setFixedHeight(HEIGHT)
        self.setAccessibleName("Legend")

    def show_legend(self, legend: Legend | None) -> None:
        self._legend = legend
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            if self._legend:
                paint_legend(painter, QRectF(self.rect()), self._legend, theme.current())
