"""Paints a picture in a viewport, at a cost that does not grow with the graph."""

from collections.abc import Mapping
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSizeF, QTimer
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent

from costviewer.graph.arrays import Floats
from costviewer.gui.widgets.viewport import Viewport
from costviewer.paint import far
from costviewer.paint.boxes import LABELLED, TITLED, box_rect
from costviewer.paint.callouts import marks, paint_marks
from costviewer.paint.drawing import faded, least_size, pen
from costviewer.paint.labels import Labels
from costviewer.paint.near import paint_near
from costviewer.present.box_texts import Callout
from costviewer.present.picture import Picture

_MINIMAP = QSizeF(170, 120)
_SHARPEN_AFTER_MS = 140
# While the camera moves, a tile serves for scales this many times larger or smaller than its own.
_STRETCH, _STRETCH_OF_TEXT = 1.6, 1.3
_TILES_KEPT = 4
_SMALL, _READABLE = 150, 0.65
# From this scale on, every box has room for its whole op type.
_ALL_TITLED = 0.5


class _Tile(NamedTuple):
    region: QRectF
    scale: float
    image: QImage
    # The scale that its words were set for.
    detail: float

    def is_legible_at(self, scale: float, is_moving: bool) -> bool:
        """While the camera moves, it may have fewer words than there is room for."""
        if self.detail < TITLED:
            return is_moving or scale < TITLED
        has, needs = least_size(self.detail), least_size(scale)
        return has >= needs if is_moving else has == needs


class Surface(Viewport):
    def __init__(self) -> None:
        super().__init__()
        self.picture: Picture | None = None
        self.labels: Labels | None = None
        self._detours: Mapping[int, Floats] = {}
        self._tiles: list[_Tile] = []
        self._minimap: QImage | None = None
        self.callouts: list[Callout] = []
        self._rest = QTimer(self, singleShot=True, interval=_SHARPEN_AFTER_MS)
        self._rest.timeout.connect(self._come_to_rest)
        self.moved.connect(self._note_move)
        # From the second frame of a move on, what is close by comes from a tile too.
        self._is_gliding = self._was_painted = False
        self._painted_scale = self.scale

    def show_picture(self, picture: Picture) -> None:
        self.picture, self._tiles, self._minimap, self.callouts = picture, [], None, []
        self.labels = Labels(picture, self._detours)
        self.extent = QSizeF(picture.scene.width, picture.scene.height)
        self.update()

    def keep_labels_off(self, detours: Mapping[int, Floats]) -> None:
        """Places the labels anew, clear of these lines too."""
        if self.picture and (detours or self._detours):
            self.labels = Labels(self.picture, detours)
            self._drop_close_tiles()
        self._detours = detours

    def refit(self) -> None:
        """A small graph too wide or tall to read whole starts readable, at its hottest box."""
        self.fit()
        if self.picture and self.scale < _ALL_TITLED and 0 < len(self.picture.scene) <= _SMALL:
            box = box_rect(self.picture.scene, int(self.picture.strength.argmax())).center()
            half = QSizeF(self.size()) / (2 * _READABLE) - QSizeF(30, 30)
            middle = [
                min(max(wanted, min(reach, whole / 2)), max(whole - reach, whole / 2))
                for wanted, reach, whole in (
                    (box.x(), half.width(), self.extent.width()),
                    (box.y(), half.height(), self.extent.height()),
                )
            ]
            self.centre_on(QPointF(*middle), _READABLE)
            self.stays_fitted = True

    def mark(self, callouts: list[Callout]) -> None:
        self.callouts = callouts
        self.update()

    @property
    def marks(self) -> list[QRectF]:
        if not (self.picture and self.labels and self.callouts):
            return []
        placed = self.labels.marks(self.scale) if self.scale >= TITLED else None
        return marks(self.picture, self.callouts, placed, self.to_screen)

    def paint_over(self, painter: QPainter, picture: Picture) -> None:
        """What changes more often than the picture, in the scene's coordinates."""

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (picture := self.picture):
            return
        self._was_painted = True
        if self.labels:
            self.labels.is_paused = self._is_gliding
        # An exception that leaves a painter active is a crash, hence the block.
        with QPainter(self) as painter:
            is_tiled = self.scale < LABELLED or self._is_gliding
            tile = self._tile(picture) if is_tiled else None
            target = self._on_screen(tile) if tile else QRectF()
            if not target.contains(QRectF(self.rect())):
                painter.fillRect(self.rect(), QColor(picture.theme.paper))
            if tile:
                is_smooth = self.scale >= LABELLED or tile.detail >= TITLED
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_smooth)
                painter.drawImage(target, tile.image)
            self.look_through(painter)
            if not is_tiled:
                paint_near(painter, picture, self.region, self.scale, self.labels)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.paint_over(painter, picture)
            painter.resetTransform()
            paint_marks(painter, self.marks, picture.theme)
            self._paint_minimap(painter, picture)
        self._painted_scale = self.scale

    def _note_move(self) -> None:
        self._is_gliding = self._rest.isActive() and (self._was_painted or self._is_gliding)
        self._was_painted = False
        self._rest.start()

    def _come_to_rest(self) -> None:
        self._is_gliding = False
        self._drop_close_tiles()
        self.update()

    def _drop_close_tiles(self) -> None:
        """They have only the labels that were placed when they were painted."""
        self._tiles = [tile for tile in self._tiles if tile.scale < LABELLED]

    def _tile(self, picture: Picture) -> _Tile | None:
        """A cached image of what is in view, or None if nothing is."""
        # Stubs and tags stand out from the boxes.
        reach = max(4 / self.scale, 30)
        whole = QRectF(QPointF(), self.extent).adjusted(-reach, -reach, reach, reach)
        needed, moving = self.region & QRectF(QPointF(), self.extent), self._rest.isActive()
        if needed.isEmpty():
            return None
        stretch = _STRETCH if moving else 1 + 1e-9
        is_close = self.scale >= LABELLED
        stretch = _STRETCH_OF_TEXT if is_close else stretch
        alike = (t for t in self._tiles if (t.scale >= LABELLED) == is_close)
        near = (t for t in alike if 1 / stretch <= t.scale / self.scale <= stretch)
        legible = (tile for tile in near if tile.is_legible_at(self.scale, moving))
        fitting = (tile for tile in legible if tile.region.contains(needed))
        if not (tile := next(fitting, None)):
            across, down = (
                side / (8 if is_close else 4)
                for side in (self.region.width(), self.region.height())
            )
            region = self.region.adjusted(-across, -down, across, down) & whole
            pixels = self.scale * self.devicePixelRatioF()
            # While zooming out, it has the larger words that it will need when it has shrunk.
            detail = self.scale
            if self._is_gliding and self.scale < self._painted_scale:
                farthest = LABELLED if is_close else min(TITLED, self.scale)
                detail = max(self.scale / stretch, farthest)
            image = (
                far.as_shapes(picture, region, pixels, detail, self.labels)
                if is_close
                else far.render(picture, region, pixels, detail)
            )
            tile = _Tile(region, self.scale, image, detail)
            self._tiles = [tile, *self._tiles[: _TILES_KEPT - 1]]
        return tile

    def _on_screen(self, tile: _Tile) -> QRectF:
        size = QSizeF(tile.image.size()) * (self.scale / tile.scale / self.devicePixelRatioF())
        return QRectF(QPointF(self.to_screen(tile.region.topLeft()).toPoint()), size)

    @property
    def minimap_rect(self) -> QRectF | None:
        """There is one only while part of the drawing is out of view."""
        if self.region.contains(QRectF(QPointF(), self.extent)) or self.extent.isEmpty():
            return None
        size = self.extent * min(
            _MINIMAP.width() / self.extent.width(), _MINIMAP.height() / self.extent.height()
        )
        return QRectF(
            QPointF(self.width() - size.width() - 10, self.height() - size.height() - 10), size
        )

    def _paint_minimap(self, painter: QPainter, picture: Picture) -> None:
        if not (rect := self.minimap_rect):
            return
        scale, theme = rect.width() / self.extent.width(), picture.theme
        if self._minimap is None:
            self._minimap = far.render(
                picture, QRectF(QPointF(), self.extent), scale * self.devicePixelRatioF()
            )
        painter.setPen(pen(theme.line))
        painter.setBrush(QColor(theme.paper))
        painter.drawRoundedRect(rect.adjusted(-4, -4, 4, 4), 3, 3)
        painter.drawImage(rect, self._minimap)
        seen = QRectF(rect.topLeft() + self.origin * scale, self.region.size() * scale)
        painter.setPen(pen(theme.accent, 1.5))
        painter.setBrush(faded(theme.accent, 0.15))
        painter.drawRect(seen.adjusted(-1, -1, 1, 1) & rect.adjusted(-3, -3, 3, 3))
