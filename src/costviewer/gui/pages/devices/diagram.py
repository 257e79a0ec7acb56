"""The diagram of devices, to pan, zoom and pick from."""

from collections.abc import Collection

from PySide6.QtCore import QEvent, QPointF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import QToolTip

from costviewer.gui.widgets.literal_text import tooltip
from costviewer.gui.widgets.viewport import ARROWS, Viewport
from costviewer.paint.devices import paint_devices
from costviewer.present.details import device_details
from costviewer.present.device_picture import DevicePicture
from costviewer.session.selection import Selected


class Diagram(Viewport):
    shows = Selected.DEVICES
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.picture: DevicePicture | None = None
        self.chosen: tuple[int, ...] = ()
        self.lit: Collection[int] = ()
        self.setAccessibleName("Devices and their links")

    def show_picture(self, picture: DevicePicture) -> None:
        self.picture, self.extent = picture, QSizeF(picture.rings.width, picture.rings.height)
        if self.stays_fitted:
            self.fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.picture:
            with QPainter(self) as painter:
                painter.fillRect(self.rect(), QColor(self.picture.theme.paper))
                self.look_through(painter)
                paint_devices(painter, self.picture, self.region, self.chosen, self.lit, self.scale)

    def _at(self, point: QPointF) -> tuple[int, ...]:
        at = self.to_scene(point)
        scene = self.picture.scene if self.picture else None
        return scene.at(at.x(), at.y(), 8 / self.scale, self.chosen) if scene else ()

    def clicked(self, event: QMouseEvent) -> None:
        self.picked.emit(self._at(event.position()))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            self.picked.emit(self._at(QPointF(event.pos())))
        self.menu_wanted.emit(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = sum(ARROWS.get(Qt.Key(event.key()), ()))
        if step and self.picture:
            self.picked.emit(
                ((self.chosen[0] + step if self.chosen else 0) % len(self.picture.traffic.devices),)
            )
        elif event.key() == Qt.Key.Key_Escape:
            self.picked.emit(())
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent) and self.picture:
            lines = device_details(self.picture, self._at(QPointF(event.pos())))
            QToolTip.showText(event.globalPos(), tooltip(*lines, titled=True), self)
            return True
        return super().event(event)
