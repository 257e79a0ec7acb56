"""The app's icon, and line icons in the colour of the text."""

from functools import cache
from importlib.resources import files

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from costviewer.present.themes import Theme

_LENS = "M2.5 7a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0M10.3 10.3L14 14"
# On a grid of 16 by 16.
_PATHS = {
    "open": "M2 13V3.5h4L7.5 5H13v2M2 13l2-6h10.5l-2 6z",
    "save": "M2.5 2.5h9l2 2v9h-11zM5 2.5V6h5V2.5M5 13.5V9h6v4.5",
    "export": "M8 10V2M5 5l3-3 3 3M3 9v4.5h10V9",
    "undo": "M6 3L3 6l3 3M3 6h6.5a3.5 3.5 0 0 1 0 7H6",
    "redo": "M10 3l3 3-3 3M13 6H6.5a3.5 3.5 0 0 0 0 7H10",
    "copy": "M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1",
    "remove": "M3 4.5h10M6.5 4.5v-2h3v2M4.5 4.5l.5 9h6l.5-9",
    "add": "M8 3v10M3 8h10",
    "search": _LENS,
    "zoom_in": f"{_LENS}M5 7h4M7 5v4",
    "zoom_out": f"{_LENS}M5 7h4",
    "fit": "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
    "path": "M2 2h4v3H2zM10 11h4v3h-4zM4 5v3h8v3",
    "back": "M13 8H3M7 4L3 8l4 4",
}


def _rendered(drawing: bytes, size: int) -> QPixmap:
    pixmap = QPixmap(size, size)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(QByteArray(drawing)).render(painter)
    return pixmap


def icon(name: str, theme: Theme) -> QIcon:
    made, style = QIcon(), 'stroke-width="1.3" stroke-linecap="round" stroke-linejoin="round"'
    for mode, opacity in ((QIcon.Mode.Normal, 1), (QIcon.Mode.Disabled, 0.28)):
        stroke = f'fill="none" stroke="{theme.ink}" opacity="{opacity}" {style}'
        drawing = f'<svg viewBox="0 0 16 16"><path d="{_PATHS[name]}" {stroke}/></svg>'
        made.addPixmap(_rendered(drawing.encode(), 48), mode)
    return made


@cache
def app_icon() -> QIcon:
    drawing = files("costviewer.resources").joinpath("icons/costviewer.svg").read_bytes()
    return QIcon(_rendered(drawing, 256))
