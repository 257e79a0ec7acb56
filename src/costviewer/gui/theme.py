"""Light and dark: the widgets' palette and the drawing's colours."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

Colours = NDArray[np.uint8]
CHOICES = ("system", "light", "dark")
# Paul Tol's "light" scheme, which stays distinct with colour blindness and takes dark text.
CATEGORIES = (
    "#77aadd",
    "#ee8866",
    "#44bb99",
    "#eedd88",
    "#ffaabb",
    "#99ddff",
    "#bbcc33",
    "#aaaa00",
)
OTHER_CATEGORY = "#cfcfcf"


@dataclass(frozen=True)
class Theme:
    is_dark: bool
    paper: str
    window: str
    ink: str
    faint: str
    line: str
    frame: str
    accent: str
    consumer: str
    critical: str
    crossing: str
    danger: str


LIGHT = Theme(
    False, "#ffffff", "#f1f2f4", "#1b1e23", "#666d78", "#8b929c", "#f0f3f8",
    "#1467d6", "#00897b", "#c2185b", "#7c4dff", "#c62828",
)  # fmt: skip
DARK = Theme(
    True, "#191b1f", "#26292e", "#e8eaed", "#9ba2ad", "#747c88", "#24282f",
    "#5aa5ff", "#35d0ba", "#ff6fa5", "#b79cff", "#ff7b72",
)  # fmt: skip


def current() -> Theme:
    return DARK if QGuiApplication.palette().base().color().lightness() < 128 else LIGHT


def apply(choice: str) -> None:
    system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    theme = DARK if choice == "dark" or (choice == "system" and system_is_dark) else LIGHT
    palette, role = QPalette(QColor(theme.window), QColor(theme.window)), QPalette.ColorRole
    for colour, roles in (
        (theme.paper, (role.Base, role.ToolTipBase)),
        (theme.frame, (role.AlternateBase,)),
        (theme.ink, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
        (theme.faint, (role.PlaceholderText,)),
        (theme.accent, (role.Link, role.Accent)),
        ("#2f62a8" if theme.is_dark else "#cfe1fb", (role.Highlight,)),
        (theme.ink, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.line))
    QApplication.setPalette(palette)


def rgb(colour: str) -> Colours:
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)


@cache
def ramp(theme: Theme, diverging: bool = False) -> Colours:
    """256 colours, from cold to hot. Hot is always what stands out most from the paper."""
    from pyqtgraph import colormap

    if diverging:
        stops = (
            ("#58b0ff", "#34383f", "#ff8a3d")
            if theme.is_dark
            else ("#1f5fb4", "#f1f1f1", "#c2410c")
        )
        table = colormap.ColorMap([0, 0.5, 1], list(stops)).getLookupTable(nPts=256)
    else:
        start, stop = (0.1, 0.96) if theme.is_dark else (1, 0.24)
        table = colormap.get("inferno" if theme.is_dark else "magma").getLookupTable(
            start, stop, 256
        )
    # The cold end fades toward grey, so that the many cheap nodes recede.
    fade = np.clip(1 - np.arange(256) / 40, 0, 1)[:, None] * (0 if diverging else 0.7)
    faded: Colours = (
        table[:, :3] * (1 - fade) + rgb("#33363d" if theme.is_dark else "#f6f3ea") * fade
    ).astype(np.uint8)
    return faded


def ink_on(fill: QColor) -> QColor:
    luminance = (
        0.2126 * fill.redF() ** 2.2 + 0.7152 * fill.greenF() ** 2.2 + 0.0722 * fill.blueF() ** 2.2
    )
    return QColor("#14161a" if luminance > 0.19 else "#ffffff")
