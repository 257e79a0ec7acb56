"""Starts Qt, and says what to do where it can't start. Importing this loads no Qt."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

from costviewer.errors import Error

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

_BEFORE_QT = (
    *(f"costviewer.present.{name}" for name in ("summary", "legends", "details")),
    *("costviewer.present.properties.subject", "costviewer.export.formats"),
    # `np.unique` loads it on its first call.
    "numpy.ma",
    "networkx",
)
_ONLY_DRAWS = "onlyDraws"
_LIBRARIES = (
    "On Debian or Ubuntu, run: sudo apt install libegl1 libgl1 libglib2.0-0 libdbus-1-3 "
    "libfontconfig1 libxkbcommon0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 "
    "libxkbcommon-x11-0"
)
_WITHOUT_WINDOW = "`report` and `export` need none"


def application(platforms: str | None = None) -> "QApplication":
    """For a window, or with `platforms` only to draw: on Linux, on the first that works."""
    # PySide reads the source of every module that is imported after it, so these go first.
    for module in _BEFORE_QT:
        import_module(module)
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise Error(f"Qt can't load ({error}). {_LIBRARIES}") from None
    running, screens = QApplication.instance(), ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if isinstance(running, QApplication) and (platforms or not running.property(_ONLY_DRAWS)):
        return running
    if running or (
        sys.platform == "linux" and not (platforms or any(map(os.environ.get, screens)))
    ):
        raise Error(f"there is no display: run it on a desktop or with `ssh -X`. {_WITHOUT_WINDOW}")
    complaints: list[str] = []

    def instead_of_aborting(kind: QtMsgType, context: object, message: str) -> None:
        complaints.append(message)
        if kind == QtMsgType.QtFatalMsg:
            unreachable = any("could not connect to display" in text for text in complaints)
            cause = f"Qt lacks system libraries. {_LIBRARIES}"
            if unreachable:
                cause = f"the display does not answer; check DISPLAY. {_WITHOUT_WINDOW}"
            print(f"costviewer: {cause}", file=sys.stderr, flush=True)
            os._exit(2)

    qInstallMessageHandler(instead_of_aborting)
    # Elsewhere the offscreen platform finds no fonts, and a display is always there.
    chosen = ["-platform", platforms] if platforms and sys.platform == "linux" else []
    app = QApplication(["costviewer", *chosen])
    qInstallMessageHandler(None)
    fell_back = app.platformName() == "offscreen" and not os.environ.get("QT_QPA_PLATFORM")
    app.setProperty(_ONLY_DRAWS, fell_back)
    app.setOrganizationName("costviewer")
    app.setApplicationName("costviewer")
    app.setDesktopFileName("costviewer")
    app.setStyle("Fusion")
    return app
