"""The timeline's view box: a drag selects a span, and the wheel zooms time alone."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal

from costviewer.paint.drawing import faded


class SpanViewBox(pg.ViewBox):  # type: ignore[misc]
    # In the view's coordinates.
    spanned = Signal(float, float)
    clicked = Signal(object)

    def __init__(self, colour: str) -> None:
        super().__init__(enableMenu=False, defaultPadding=0)
        self.rbScaleBox.setPen(pg.mkPen(colour))
        self.rbScaleBox.setBrush(faded(colour, 0.2))

    def mouseClickEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            self.clicked.emit(self.mapToView(event.pos()))

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        """The other buttons pan, as does a drag on an axis."""
        event.accept()
        if event.button() != Qt.MouseButton.LeftButton or axis is not None:
            moved = self.mapSceneToView(event.lastScenePos()) - self.mapSceneToView(
                event.scenePos()
            )
            self.translateBy(x=moved.x(), y=moved.y())
            return
        left, right = sorted((event.buttonDownPos().x(), event.pos().x()))
        band = QRectF(left, 0, right - left, self.height())
        if event.isFinish():
            self.rbScaleBox.hide()
            self.spanned.emit(*(self.mapToView(at).x() for at in (band.topLeft(), band.topRight())))
        else:
            self.updateScaleBox(band.topLeft(), band.bottomRight())

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        """Sideways it pans, and with Shift or over the lanes' names it scrolls the rows."""
        across, down = (high - low for low, high in self.viewRange())
        if event.orientation() == Qt.Orientation.Horizontal:
            self.translateBy(x=-event.delta() / 1200 * across)
        elif axis == 1 or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.translateBy(y=-event.delta() / 1200 * down)
        else:
            super().wheelEvent(event, axis=0)
        event.accept()
