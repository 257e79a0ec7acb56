"""A widget that pans and zooms over a drawing."""

from PySide6.QtCore import QEvent, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QInputDevice,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QWidget

_CLOSEST, _CLOSEST_FIT = 4.0, 1.15
_MARGIN = 16
# Across and down.
ARROWS = {
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
}


class Viewport(QWidget):
    moved = Signal()
    menu_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.scale, self.origin = 1.0, QPointF()
        self.extent = QSizeF(1, 1)
        # Until the user moves the camera, the drawing stays fitted to the widget.
        self.stays_fitted = True
        self._pressed_at: QPointF | None = None
        self._dragged_to: QPointF | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(240, 160)

    def to_scene(self, point: QPointF) -> QPointF:
        return self.origin + point / self.scale

    def to_screen(self, point: QPointF) -> QPointF:
        return (point - self.origin) * self.scale

    @property
    def region(self) -> QRectF:
        return QRectF(self.origin, QSizeF(self.size()) / self.scale)

    def look_through(self, painter: QPainter) -> None:
        painter.scale(self.scale, self.scale)
        painter.translate(-self.origin)

    def place(self, scene_point: QPointF, on_screen: QPointF, scale: float | None = None) -> None:
        self.scale = float(scale or self.scale)
        self.origin, self.stays_fitted = scene_point - on_screen / self.scale, False
        self.moved.emit()
        self.update()

    def centre_on(self, scene_point: QPointF, scale: float | None = None) -> None:
        self.place(scene_point, QRectF(self.rect()).center(), scale)

    def scale_to_fit(self, size: QSizeF) -> float:
        across = (self.width() - 2 * _MARGIN) / max(size.width(), 1)
        return min(across, (self.height() - 2 * _MARGIN) / max(size.height(), 1), _CLOSEST_FIT)

    def fit(self) -> None:
        self.centre_on(QRectF(QPointF(), self.extent).center(), self.scale_to_fit(self.extent))
        self.stays_fitted = True

    def refit(self) -> None:
        """The first look at a drawing, and after each resize until the user moves the camera."""
        self.fit()

    def zoom(self, factor: float, at: QPointF | None = None) -> None:
        at = QRectF(self.rect()).center() if at is None else at
        farthest = min(self.scale_to_fit(self.extent) / 2, self.scale)
        self.place(self.to_scene(at), at, min(max(self.scale * factor, farthest), _CLOSEST))

    def pan(self, by: QPointF) -> None:
        self.place(self.origin, by)

    def clicked(self, event: QMouseEvent) -> None:
        """A press and a release with no drag between them."""

    def hovered(self, at: QPointF) -> None:
        """The pointer moved with no button down."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.stays_fitted:
            self.refit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms. Two fingers on a touchpad pan, and zoom with Ctrl or by pinching."""
        by_fingers = (
            event.device().type() == QInputDevice.DeviceType.TouchPad
            and not event.pixelDelta().isNull()
        )
        if by_fingers and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.pan(QPointF(event.pixelDelta()))
        else:
            self.zoom(1.25 ** (event.angleDelta().y() / 120), event.position())

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QNativeGestureEvent)
            and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture
        ):
            self.zoom(1 + event.value(), event.position())
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton:
            self._pressed_at, self._dragged_to = event.position(), None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        if self._pressed_at is None:
            self.hovered(at)
        elif (
            self._dragged_to is not None
            or (at - self._pressed_at).manhattanLength() > QApplication.startDragDistance() / 2
        ):
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            self.pan(at - (self._pressed_at if self._dragged_to is None else self._dragged_to))
            self._dragged_to = at

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        is_click = self._pressed_at is not None and self._dragged_to is None
        self._pressed_at = self._dragged_to = None
        self.unsetCursor()
        if is_click and event.button() == Qt.MouseButton.LeftButton:
            self.clicked(event)
