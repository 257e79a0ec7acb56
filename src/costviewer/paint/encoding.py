"""A sheet as a PNG, an SVG or a PDF."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSize, QSizeF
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

MOST_PIXELS = 40e6


@dataclass(frozen=True)
class Sheet:
    width: float
    height: float
    paper: str
    paint: Callable[[QPainter], None]

    def above(self, height: float, footer: Callable[[QPainter], None]) -> "Sheet":
        """The footer paints from its own top."""

        def paint(painter: QPainter) -> None:
            painter.save()
            self.paint(painter)
            painter.restore()
            painter.translate(0, self.height)
            footer(painter)

        return Sheet(self.width, self.height + height, self.paper, paint)


# Only how lightly a PNG is packed: a third less time than the default, for a tenth more bytes.
_PNG_QUALITY = 60


def _paint(sheet: Sheet, device: QPaintDevice, scale: float) -> None:
    with QPainter(device) as painter:
        painter.scale(scale, scale)
        painter.fillRect(QRectF(0, 0, sheet.width + 1, sheet.height + 1), QColor(sheet.paper))
        sheet.paint(painter)


def image_of(sheet: Sheet) -> QImage:
    scale = 2 if sheet.width * sheet.height * 4 <= MOST_PIXELS / 2 else 1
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
        image_of(sheet).save(output, "PNG", _PNG_QUALITY)  # type: ignore[call-overload]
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
        inches = QSizeF(sheet.width, sheet.height) / dpi
        exactly = QPageSize.SizeMatchPolicy.ExactMatch
        document.setPageSize(QPageSize(inches, QPageSize.Unit.Inch, "", exactly))
        document.setPageMargins(QMarginsF())
        _paint(sheet, document, 1)
    return bytes(output.data().data())
