"""Any view as a PNG, an SVG or a PDF, drawn by the painters that draw the window."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QBuffer, QMarginsF, QPointF, QRectF, QSize, QSizeF
from PySide6.QtGui import (
    QColor,
    QGuiApplication,
    QImage,
    QPageSize,
    QPaintDevice,
    QPainter,
    QPdfWriter,
)
from PySide6.QtSvg import QSvgGenerator

from costviewer.analysis.analyses import Analyses
from costviewer.errors import Error
from costviewer.gui.canvas import far, legend
from costviewer.gui.canvas.callouts import hottest_boxes, paint_callouts
from costviewer.gui.canvas.drawing import LEFT, draw_text
from costviewer.gui.canvas.near import LABELLED, paint_near
from costviewer.gui.canvas.picture import Picture
from costviewer.gui.devices.diagram_painter import paint_device_legend, paint_devices
from costviewer.gui.devices.matrix import Matrix
from costviewer.gui.devices.picture import DevicePicture
from costviewer.gui.theme import Theme
from costviewer.layout.device_scene import device_scene

FORMATS = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF"}
_MARGIN, _NARROWEST = 20, 1040
# With more boxes, shapes make a file that no viewer opens, so the graph goes in as pixels.
_MOST_SHAPES = 10_000
_MOST_PIXELS = 40e6
_LARGEST_PAGE, _OVERVIEW = 14_400, 2400
_MOST_PLOTS = 8


@dataclass(frozen=True)
class Sheet:
    width: float
    height: float
    paper: str
    paint: Callable[[QPainter], None]


def graph_sheet(picture: Picture, name: str, caption: str) -> Sheet:
    scene = picture.scene
    drawn, as_pixels = QRectF(0, 0, scene.width, scene.height), len(scene) > _MOST_SHAPES
    longest = _OVERVIEW if as_pixels else _LARGEST_PAGE
    scale = math.sqrt(_MOST_PIXELS / max(scene.width * scene.height, 1))
    scale = min(1, scale, longest / max(scene.width, scene.height, 1))
    width, bottom = (
        max(scene.width * scale + 2 * _MARGIN, _NARROWEST),
        scene.height * scale + 2 * _MARGIN,
    )
    corner = QPointF((width - scene.width * scale) / 2, _MARGIN)
    # On a large sheet the words grow too, or they would be lost.
    zoom = max(1, width / 1600)

    def paint(painter: QPainter) -> None:
        painter.save()
        painter.translate(corner)
        painter.scale(scale, scale)
        if as_pixels:
            painter.drawImage(drawn, far.render(picture, drawn, scale))
        else:
            paint_near(painter, picture, drawn, 1)
        painter.restore()
        painter.scale(zoom, zoom)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        room = QRectF(0, 0, width / zoom, bottom / zoom)
        if scale / zoom < LABELLED:
            paint_callouts(
                painter,
                picture,
                hottest_boxes(picture),
                room,
                lambda at: (corner + at * scale) / zoom,
            )
        strip = QRectF(0, room.bottom(), room.width(), legend.HEIGHT)
        legend.paint_legend(painter, strip, picture, " · ".join(filter(None, (name, caption))))

    return Sheet(width, bottom + (legend.HEIGHT + 4) * zoom, picture.theme.paper, paint)


def devices_sheet(analyses: Analyses, theme: Theme) -> Sheet:
    if not analyses.traffic.devices:
        raise Error("the file names no devices; add them with --devices")
    picture = DevicePicture(analyses, device_scene(analyses.traffic), theme)
    matrices = [("Link strength", False)] * bool(analyses.traffic.links) + [
        ("Traffic", True)
    ] * bool(analyses.traffic.transfers)
    side = min(max(len(analyses.traffic.devices) * 46 + 60, 280), 900)
    left = max(picture.rings.width, _NARROWEST - side * bool(matrices))
    width, height = (
        left + side * bool(matrices),
        max(picture.rings.height, (side + 30) * len(matrices)),
    )

    def paint(painter: QPainter) -> None:
        for place, (title, of_traffic) in enumerate(matrices):
            top = place * (side + 30) + 8
            painter.setPen(QColor(theme.ink))
            draw_text(
                painter, QRectF(left, top, side, 16), f"{title}, from row to column", 12, LEFT, True
            )
            Matrix(picture, of_traffic).paint(painter, QRectF(left, top + 18, side - 10, side))
        paint_device_legend(painter, QRectF(0, height, width, legend.HEIGHT), picture)
        painter.translate((left - picture.rings.width) / 2, (height - picture.rings.height) / 2)
        paint_devices(painter, picture, QRectF(0, 0, picture.rings.width, picture.rings.height))

    return Sheet(width, height + legend.HEIGHT + 4, theme.paper, paint)


def memory_sheet(analyses: Analyses, theme: Theme) -> Sheet:
    import pyqtgraph as pg

    from costviewer.gui.memory.plot import draw_memory, new_plot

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
        plots.resize(_NARROWEST, height)
        # Painting it once lays the plots out.
        plots.grab()
        plots.scene().render(
            painter,
            QRectF(0, 0, _NARROWEST, height),
            plots.mapToScene(plots.viewport().rect()).boundingRect(),
        )
        plots.close()
        painter.setPen(QColor(theme.faint))
        draw_text(
            painter, QRectF(12, height, _NARROWEST - 24, 20), memory.method + left_out, 11, LEFT
        )

    return Sheet(_NARROWEST, height + 26, theme.paper, paint)


def _paint(sheet: Sheet, device: QPaintDevice, scale: float) -> None:
    with QPainter(device) as painter:
        painter.scale(scale, scale)
        painter.fillRect(QRectF(0, 0, sheet.width + 1, sheet.height + 1), QColor(sheet.paper))
        sheet.paint(painter)


def image_of(sheet: Sheet) -> QImage:
    scale = 2 if sheet.width * sheet.height * 4 <= _MOST_PIXELS / 2 else 1
    image = QImage(
        math.ceil(sheet.width * scale), math.ceil(sheet.height * scale), QImage.Format.Format_RGB32
    )
    image.fill(QColor(sheet.paper))
    _paint(sheet, image, scale)
    return image


def encoded(sheet: Sheet, ending: str) -> bytes:
    output, dpi = QBuffer(), round(QGuiApplication.primaryScreen().logicalDotsPerInchX())
    output.open(QBuffer.OpenModeFlag.WriteOnly)
    if ending == ".png":
        image_of(sheet).save(output, "PNG")  # type: ignore[call-overload]
    elif ending == ".svg":
        drawing = QSvgGenerator()
        drawing.setOutputDevice(output)
        drawing.setResolution(dpi)
        drawing.setSize(QSize(math.ceil(sheet.width), math.ceil(sheet.height)))
        drawing.setViewBox(QRectF(0, 0, sheet.width, sheet.height))
        drawing.setTitle("costviewer")
        _paint(sheet, drawing, 1)
    else:
        document = QPdfWriter(output)
        document.setResolution(dpi)
        document.setPageSize(
            QPageSize(
                QSizeF(sheet.width, sheet.height) / dpi,
                QPageSize.Unit.Inch,
                "",
                QPageSize.SizeMatchPolicy.ExactMatch,
            )
        )
        document.setPageMargins(QMarginsF())
        _paint(sheet, document, 1)
    return bytes(output.data().data())
