"""Each view on a sheet of paper, drawn by the painters that draw the window."""

import math
from typing import Any

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from costviewer.analysis.analyses import Analyses
from costviewer.errors import Error
from costviewer.layout.device_scene import device_scene
from costviewer.paint import far
from costviewer.paint.boxes import TITLED
from costviewer.paint.callouts import BAND_HEIGHT, marks, paint_marks, paint_plates, plates
from costviewer.paint.devices import paint_devices
from costviewer.paint.drawing import LEFT, draw_text
from costviewer.paint.encoding import MOST_PIXELS, Sheet
from costviewer.paint.flame import NARROWEST, ROW_HEIGHT, Placing, paint_flame, rows_of
from costviewer.paint.labels import Labels
from costviewer.paint.legend import HEIGHT, paint_legend
from costviewer.paint.matrix import Matrix
from costviewer.paint.near import paint_near
from costviewer.present.box_texts import callouts
from costviewer.present.device_picture import DevicePicture
from costviewer.present.flame import Flame
from costviewer.present.legends import (
    Legend,
    device_legend,
    flame_legend,
    graph_legend,
    timeline_legend,
)
from costviewer.present.picture import Picture
from costviewer.present.themes import Theme
from costviewer.present.timeline import TimelinePicture

_MARGIN, _NARROWEST = 20, 1040
# With more boxes, shapes make a file that no viewer opens, so the graph goes in as pixels.
_MOST_SHAPES = 10_000
_LARGEST_PAGE, _OVERVIEW = 14_400, 2400
_MOST_PLOTS = 8
_CHART_WIDTH = 1560
_ROW, _MOST_ROWS = 26, 500


def _with_legend(sheet: Sheet, legend: Legend, theme: Theme, zoom: float = 1) -> Sheet:
    def paint(painter: QPainter) -> None:
        painter.scale(zoom, zoom)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        paint_legend(painter, QRectF(0, 0, sheet.width / zoom, HEIGHT), legend, theme)

    return sheet.above((HEIGHT + 4) * zoom, paint)


def graph_sheet(picture: Picture, name: str, footer: bool) -> Sheet:
    scene = picture.scene
    drawn, as_pixels = QRectF(0, 0, scene.width, scene.height), len(scene) > _MOST_SHAPES
    longest = _OVERVIEW if as_pixels else _LARGEST_PAGE
    scale = math.sqrt(MOST_PIXELS / max(scene.width * scene.height, 1))
    scale = min(1, scale, longest / max(scene.width, scene.height, 1))
    width = max(scene.width * scale + 2 * _MARGIN, _NARROWEST)
    # On a large sheet the words grow too, or they would be lost.
    zoom = max(1, width / 1600)
    band, called = QRectF(0, 2, width / zoom, BAND_HEIGHT), callouts(picture)
    called = called[: len(plates(called, band))]
    corner = QPointF((width - scene.width * scale) / 2, _MARGIN + bool(called) * BAND_HEIGHT * zoom)
    bottom = corner.y() + scene.height * scale + _MARGIN

    def paint(painter: QPainter) -> None:
        painter.save()
        painter.translate(corner)
        painter.scale(scale, scale)
        # A reader can zoom into shapes, but not into pixels.
        detail = min(painter.transform().m11(), 1) if isinstance(painter.device(), QImage) else 1
        labels = Labels(picture)
        if as_pixels:
            painter.drawImage(drawn, far.render(picture, drawn, scale))
        else:
            paint_near(painter, picture, drawn, detail, labels)
        painter.restore()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.save()
        painter.scale(zoom, zoom)
        paint_plates(painter, called, band, picture.theme)
        painter.restore()
        # Among labels, the marks are as large as those.
        is_labelled = detail >= TITLED and not as_pixels
        placed, size = (labels.marks(detail), scale / detail) if is_labelled else (None, zoom)
        painter.scale(size, size)
        places = marks(picture, called, placed, lambda at: (corner + at * scale) / size)
        paint_marks(painter, places, picture.theme)

    sheet = Sheet(width, bottom, picture.theme.paper, paint)
    return (
        _with_legend(sheet, graph_legend(picture, name), picture.theme, zoom) if footer else sheet
    )


def flame_sheet(flame: Flame, name: str, footer: bool) -> Sheet:
    placing = Placing(_MARGIN, _CHART_WIDTH, _MARGIN)
    cells, width = flame.cells(0, 1, NARROWEST / _CHART_WIDTH), _CHART_WIDTH + 2 * _MARGIN
    room = QRectF(0, 0, width, rows_of(cells) * ROW_HEIGHT + 2 * _MARGIN)

    def paint(painter: QPainter) -> None:
        paint_flame(painter, cells, placing, room, flame.theme)

    sheet = Sheet(width, room.height(), flame.theme.paper, paint)
    return _with_legend(sheet, flame_legend(flame, name), flame.theme) if footer else sheet


def devices_sheet(analyses: Analyses, theme: Theme, footer: bool) -> Sheet:
    if not analyses.traffic.devices:
        raise Error("the file names no devices; add them with --devices")
    picture = DevicePicture(analyses, device_scene(analyses.traffic), theme)
    matrices = [("Link strength", False)] * bool(analyses.traffic.links) + [
        ("Traffic", True)
    ] * bool(analyses.traffic.transfers)
    side = min(max(len(analyses.traffic.devices) * 46 + 60, 280), 900)
    left = max(picture.rings.width, _NARROWEST - side * bool(matrices))
    width = left + side * bool(matrices)
    height = max(picture.rings.height, (side + 30) * len(matrices))

    def paint(painter: QPainter) -> None:
        for place, (title, of_traffic) in enumerate(matrices):
            top = place * (side + 30) + 8
            painter.setPen(QColor(theme.ink))
            draw_text(
                painter, QRectF(left, top, side, 16), f"{title}, from row to column", 12, LEFT, True
            )
            Matrix(picture, of_traffic).paint(painter, QRectF(left, top + 18, side - 10, side))
        painter.translate((left - picture.rings.width) / 2, (height - picture.rings.height) / 2)
        paint_devices(painter, picture, QRectF(0, 0, picture.rings.width, picture.rings.height))

    sheet = Sheet(width, height, theme.paper, paint)
    return _with_legend(sheet, device_legend(picture), theme) if footer else sheet


def _render(plots: Any, painter: QPainter, width: int, height: int) -> None:
    plots.resize(width, height)
    # Painting it once lays the plots out.
    plots.grab()
    whole = plots.mapToScene(plots.viewport().rect()).boundingRect()
    plots.scene().render(painter, QRectF(0, 0, width, height), whole)
    plots.close()


def timeline_sheet(picture: TimelinePicture, analyses: Analyses, name: str, footer: bool) -> Sheet:
    import pyqtgraph as pg

    from costviewer.paint.timeline import MEMORY_HEIGHT, TimelinePlots, timed_memory

    fullest, theme = next(iter(timed_memory(analyses, picture.tracks)), None), picture.theme
    if len(picture.timeline.rows) > _MOST_ROWS:
        raise Error(f"the timeline has over {_MOST_ROWS} rows; export it as .trace.json instead")
    height = len(picture.timeline.rows) * _ROW + 30 + (MEMORY_HEIGHT if fullest else 24)

    def paint(painter: QPainter) -> None:
        plots = pg.GraphicsLayoutWidget()
        plots.setBackground(theme.paper)
        drawn = TimelinePlots(plots, picture, as_shapes=True)
        drawn.show_memory(analyses, fullest)
        _render(plots, painter, _CHART_WIDTH, height)

    sheet = Sheet(_CHART_WIDTH, height, theme.paper, paint)
    return _with_legend(sheet, timeline_legend(picture, name), theme) if footer else sheet


def memory_sheet(analyses: Analyses, theme: Theme, footer: bool) -> Sheet:
    import pyqtgraph as pg

    from costviewer.paint.memory_plot import draw_memory, new_plot

    if not (memory := analyses.memory):
        raise Error("the file gives no tensor sizes; add them with --costs")
    fullest = sorted(memory.devices, key=lambda device: -device.peak)[:_MOST_PLOTS]
    height = max(260 * len(fullest), 440)
    left_out = f" The {_MOST_PLOTS} fullest of {len(memory.devices)} devices are shown." * (
        len(fullest) < len(memory.devices)
    )

    def paint(painter: QPainter) -> None:
        plots = pg.GraphicsLayoutWidget()
        plots.setBackground(theme.paper)
        for row, device in enumerate(each for each in memory.devices if each in fullest):
            plots.addItem(plot := new_plot(theme), row, 0)
            draw_memory(plot, analyses, device, theme)
        _render(plots, painter, _NARROWEST, height)

    def explain(painter: QPainter) -> None:
        painter.setPen(QColor(theme.faint))
        draw_text(painter, QRectF(12, 0, _NARROWEST - 24, 20), memory.method + left_out, 11, LEFT)

    sheet = Sheet(_NARROWEST, height, theme.paper, paint)
    return sheet.above(26, explain) if footer else sheet
