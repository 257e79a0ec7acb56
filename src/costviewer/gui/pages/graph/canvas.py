"""The graph as the user handles it: pointer, keys and camera."""

from typing import Literal

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QContextMenuEvent, QHelpEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QToolTip

from costviewer.graph.arrays import Ints, ints
from costviewer.graph.devices import DeviceName
from costviewer.graph.model import EdgeKind
from costviewer.gui.pages.graph import camera
from costviewer.gui.pages.graph.highlight import Highlight
from costviewer.gui.pages.graph.picking import hit_at
from costviewer.gui.pages.graph.surface import Surface
from costviewer.gui.pages.graph.walking import Walker
from costviewer.gui.widgets import theme
from costviewer.gui.widgets.literal_text import tooltip
from costviewer.gui.widgets.viewport import ARROWS
from costviewer.layout.grouping.group import Group
from costviewer.layout.scene import touching
from costviewer.paint.boxes import LABELLED, box_rect
from costviewer.paint.drawing import draw_text, faded, pen
from costviewer.paint.near import draw_edge
from costviewer.present.box_texts import Callout
from costviewer.present.details import Hit, details
from costviewer.present.picture import Picture, picture_of
from costviewer.session.events import Aspect
from costviewer.session.selection import Selected
from costviewer.session.tab import Tab

_HANDLE = 5.0
_ADDING = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier


class Canvas(Surface):
    shows = Selected.NODES
    # The producer, the consumer, and whether the edge is a control edge.
    connected = Signal(int, int, bool)
    pictured = Signal()

    def __init__(self, tab: Tab) -> None:
        super().__init__()
        self._tab, self._walker = tab, Walker()
        self._highlight = Highlight(tab.navigation.scene, tab.selection)
        self._hover = Hit()
        self._gesture: tuple[Literal["band", "wire", "minimap"], QPointF, QPointF] | None = None
        self._lit_devices: tuple[DeviceName, ...] = ()
        self._reveals = self._took_click = False
        self.setAccessibleName("Graph")
        self.setAccessibleDescription(
            "Arrow keys walk along edges. Enter opens a group, Backspace closes it."
        )
        self._selected: object = None
        tab.changed.connect(self._follow)
        tab.selection.revealed.connect(self._reveal)
        self._follow(Aspect.ALL)

    def _follow(self, aspects: Aspect) -> None:
        tab, before = self._tab, self.picture
        if not tab.navigation.is_current:
            return
        if (
            aspects & ~(Aspect.SELECTION | Aspect.PAGE)
            or self._lit_devices != tab.selection.devices
        ):
            self._lit_devices = tab.selection.devices
            picture = picture_of(tab, theme.current())
            # Most results of a worker change nothing in it.
            if aspects is not Aspect.RESULTS or not (before and before.is_like(picture)):
                self.show_picture(picture)
                self.pictured.emit()
        is_new_scene = before is None or before.scene is not tab.navigation.scene
        # Routing its hidden edges takes too long to repeat after each edit of a value.
        selected = tab.selection.nodes.tobytes(), tab.selection.edge, tab.selection.group
        if is_new_scene or selected != self._selected:
            self._selected = selected
            self._highlight = Highlight(tab.navigation.scene, tab.selection)
            self.keep_labels_off(self._highlight.detours)
        if is_new_scene:
            self._hover, self._walker, self._gesture = Hit(), Walker(), None
            camera.follow(self, before.scene if before else None, tab)
            if self._reveals:
                self._reveal()
        self.update()

    def _reveal(self) -> None:
        self._reveals = self._tab.navigation.is_laying_out
        if not self._reveals:
            camera.reveal(self, self._tab.navigation.scene, self._highlight.boxes)

    def zoom_to_selection(self) -> None:
        camera.reveal(self, self._tab.navigation.scene, self._highlight.boxes, closely=True)

    def _hit(self, at: QPointF) -> Hit:
        scene, is_current = self._tab.navigation.scene, self._tab.navigation.is_current
        return hit_at(scene, self.to_scene(at), self.scale) if is_current else Hit()

    def _picked(self, hit: Hit) -> tuple[Ints, Group | None, int | None]:
        """The nodes, the group and the edge that a click there selects."""
        scene = self._tab.navigation.scene
        if hit.box is not None:
            group = scene.groups[hit.box] if scene.node_of[hit.box] < 0 else None
            return scene.nodes_in(hit.box), group, None
        if hit.frame:
            return hit.frame.group.nodes, hit.frame.group, None
        if hit.edge is None:
            return ints(), None, None
        members = np.flatnonzero(scene.routes.drawn_for == hit.edge).tolist()
        return ints(), None, members[0] if len(members) == 1 else None

    def _handle(self) -> QPointF | None:
        """Where a new edge is dragged from: under the operation that the pointer is on."""
        scene, box = self._tab.navigation.scene, self._hover.box
        if (
            box is None
            or self.scale < LABELLED
            or scene.structure.path_of(int(scene.node_of[box])) is None
        ):
            return None
        return QPointF(box_rect(scene, box).center().x(), box_rect(scene, box).bottom())

    def _is_on_handle(self, at: QPointF) -> bool:
        if (handle := self._handle()) is None:
            return False
        offset = at - self.to_screen(handle)
        return abs(offset.x()) <= _HANDLE + 3 and -_HANDLE <= offset.y() <= _HANDLE + 3

    def paint_over(self, painter: QPainter, picture: Picture) -> None:
        colours = picture.theme
        if not len(picture.scene):
            painter.setPen(QColor(colours.faint))
            advice = "There are no operations to draw. Edit ▸ Add Node makes one."
            draw_text(painter, self.region, advice, 13)
        if picture.scene is not self._tab.navigation.scene or not self._tab.navigation.is_current:
            return
        if self.labels:
            self._highlight.paint_chords(painter, picture, self.labels, self.scale)
        self._highlight.paint(painter, picture, self.region, self.scale)
        if (handle := self._handle()) is not None:
            painter.setPen(pen(colours.paper, 1.5, cosmetic=True))
            painter.setBrush(QColor(colours.accent))
            painter.drawEllipse(handle, _HANDLE / self.scale, _HANDLE / self.scale)
        kind, start, end = self._gesture or (None, QPointF(), QPointF())
        if kind == "band":
            painter.setPen(pen(colours.accent, 1, cosmetic=True))
            painter.setBrush(faded(colours.accent, 0.12))
            painter.drawRect(QRectF(start, end).normalized())
        elif kind == "wire":
            line = np.array([(start.x(), start.y()), (end.x(), end.y())])
            draw_edge(painter, line, QColor(colours.accent), 2, EdgeKind.DATA)

    def hovered(self, at: QPointF) -> None:
        if self._is_on_handle(at):
            self.setCursor(Qt.CursorShape.CrossCursor)
            return
        hit = self._hit(at)
        is_button = hit.icon or self._callout_at(at)
        self.setCursor(
            Qt.CursorShape.PointingHandCursor if is_button else Qt.CursorShape.ArrowCursor
        )
        if hit != self._hover:
            self._hover = hit
            self.update()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent) and self.picture:
            lines = details(self.picture, self._hit(QPointF(event.pos())))
            if self._is_on_handle(QPointF(event.pos())):
                lines = ["Drag to a consumer to connect", "Hold Shift for a control edge."]
            QToolTip.showText(event.globalPos(), tooltip(*lines, titled=True), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at, minimap, self._took_click = event.position(), self.minimap_rect, False
        if event.button() != Qt.MouseButton.LeftButton:
            super().mousePressEvent(event)
        elif minimap and minimap.contains(at):
            self._gesture = "minimap", minimap.topLeft(), QPointF(minimap.width(), 0)
            self.mouseMoveEvent(event)
        elif self._is_on_handle(at) and (handle := self._handle()) is not None:
            self._gesture = "wire", handle, self.to_scene(at)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier and self._hit(at).box is None:
            self._gesture = "band", self.to_scene(at), self.to_scene(at)
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._gesture:
            super().mouseMoveEvent(event)
        elif self._gesture[0] == "minimap":
            _, corner, size = self._gesture
            self.centre_on((event.position() - corner) * (self.extent.width() / size.x()))
        else:
            self._gesture = self._gesture[0], self._gesture[1], self.to_scene(event.position())
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        (kind, start, end), self._gesture = self._gesture or (None, QPointF(), QPointF()), None
        scene = self._tab.navigation.scene
        source = self._hover.box
        target = self._hit(event.position()).box
        if kind == "band" and self._tab.navigation.is_current:
            band = QRectF(start, end).normalized()
            boxes = touching(scene.boxes, band.left(), band.top(), band.right(), band.bottom())
            self._tab.selection.select(
                np.union1d(self._tab.selection.nodes, np.flatnonzero(np.isin(scene.box_of, boxes)))
            )
        elif (
            kind == "wire"
            and source is not None
            and target not in (None, source)
            and scene.node_of[target] >= 0
        ):
            is_control = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self.connected.emit(int(scene.node_of[source]), int(scene.node_of[target]), is_control)
        elif kind == "wire" and target == source:
            self.clicked(event)
        self.update()
        super().mouseReleaseEvent(event)

    def _callout_at(self, at: QPointF) -> Callout | None:
        pairs = zip(self.callouts, self.marks, strict=True)
        return next((callout for callout, mark in pairs if mark.contains(at)), None)

    def go_to(self, callout: Callout) -> None:
        if self._tab.navigation.is_current:
            self._tab.selection.select(ints([callout.node]), reveal=True)
            self._took_click = True
            self.setFocus()

    def clicked(self, event: QMouseEvent) -> None:
        if callout := self._callout_at(event.position()):
            self.go_to(callout)
            return
        hit, navigation = self._hit(event.position()), self._tab.navigation
        picked, selected = self._picked(hit), self._tab.selection.nodes
        if hit.icon and (group := picked[1]):
            self._tab.selection.select(*picked)
            (navigation.enter if hit.icon == "enters" else navigation.toggle)(group)
            self._took_click = True
            return
        if event.modifiers() & _ADDING:
            combine = np.setdiff1d if np.isin(picked[0], selected).all() else np.union1d
            picked = combine(selected, picked[0]), None, None
        self._tab.selection.select(*picked)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        # The first click has acted already, and something else may now be under the pointer.
        if not self._took_click and (hit := self._hit(event.position())) != Hit():
            self._tab.selection.select(*self._picked(hit))
            self._tab.open_selection()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            picked = self._picked(self._hit(QPointF(event.pos())))
            if not (len(picked[0]) and np.isin(picked[0], self._tab.selection.nodes).all()):
                self._tab.selection.select(*picked)
        self.menu_wanted.emit(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        tab, key = self._tab, Qt.Key(event.key())
        if not (tab.navigation.is_current and self.picture):
            super().keyPressEvent(event)
        elif key in ARROWS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.pan(QPointF(*ARROWS[key]) * -80)
        elif key in ARROWS:
            box = self._walker.step(self.picture, self._highlight.boxes, *ARROWS[key])
            if box is not None:
                tab.selection.select(*self._picked(Hit(box=box)), reveal=True)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            tab.open_selection()
        elif key == Qt.Key.Key_Backspace:
            tab.navigation.close_around_selection()
        elif key == Qt.Key.Key_Escape:
            tab.selection.select(ints())
        else:
            super().keyPressEvent(event)
