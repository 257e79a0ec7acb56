"""The hottest operations, each a button that leads to it."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QToolTip, QWidget

from costviewer.gui.widgets import theme
from costviewer.gui.widgets.literal_text import tooltip
from costviewer.paint.callouts import BAND_HEIGHT, paint_plates, plates
from costviewer.present.box_texts import Callout


class CalloutBand(QWidget):
    # Those that there is room for.
    shown = Signal(object)
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._callouts: list[Callout] = []
        self.setFixedHeight(BAND_HEIGHT)
        self.setAccessibleName("Hottest operations")
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    @property
    def plates(self) -> list[QRectF]:
        return plates(self._callouts, QRectF(self.rect()))

    def show_callouts(self, callouts: list[Callout]) -> None:
        self._callouts = callouts
        self.setAccessibleDescription("; ".join(f"{c.name} {c.value}" for c in callouts))
        self.shown.emit(callouts[: len(self.plates)])
        self.update()

    def _at(self, point: QPointF) -> Callout | None:
        pairs = zip(self._callouts, self.plates, strict=False)
        return next((callout for callout, plate in pairs if plate.contains(point)), None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_callouts(self._callouts)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (callout := self._at(event.position())):
            self.chosen.emit(callout)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            callout = self._at(QPointF(event.pos()))
            lines = [callout.name, "Click to go to this operation."] if callout else []
            QToolTip.showText(event.globalPos(), tooltip(*lines, titled=True), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.current().paper))
            paint_plates(painter, self._callouts, QRectF(self.rect()), theme.current())
