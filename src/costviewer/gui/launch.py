"""Starts Qt, and says what to do where it can't start. Importing this loads no Qt."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from costviewer import arguments
from costviewer.errors import Error

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from costviewer.api import Document
    from costviewer.gui.window import Window

_LIBRARIES = (
    "On Debian or Ubuntu, run: sudo apt install libegl1 libgl1 libglib2.0-0 libdbus-1-3 "
    "libfontconfig1 libxkbcommon0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 "
    "libxkbcommon-x11-0"
)
_WITHOUT_WINDOW = "`report` and `export` need none"
# A thread that waits for the GIL gets it after this long. Qt asks for it many times in each frame.
SWITCH_SECONDS = 0.0005


def application(offscreen: bool = False) -> "QApplication":
    # PySide reads the source of every module that is imported after it, so these go first.
    import_module("costviewer.layout.views")
    import_module("costviewer.reports.data")
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise Error(f"Qt can't load ({error}). {_LIBRARIES}") from None
    if isinstance(running := QApplication.instance(), QApplication):
        return running
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not offscreen and not any(map(os.environ.get, screens)):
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
    app = QApplication(
        ["costviewer", *(["-platform", "offscreen"] * (offscreen and sys.platform == "linux"))]
    )
    qInstallMessageHandler(None)
    app.setOrganizationName("costviewer")
    app.setApplicationName("costviewer")
    app.setDesktopFileName("costviewer")
    app.setStyle("Fusion")
    return app


def _run(app: "QApplication", window: "Window") -> int:
    hook, interval = sys.excepthook, sys.getswitchinterval()
    sys.excepthook = window.report_exception
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        return app.exec()
    finally:
        sys.excepthook = hook
        sys.setswitchinterval(interval)


def run_window(files: Sequence[str], example: str | None, **options: Any) -> int:
    from costviewer.gui.examples import example_named

    chosen = None if example is None else example_named(example)
    piped = sys.stdin.buffer.read() if "-" in files and sys.stdin else b""
    app = application()
    from costviewer.gui.opener import Request
    from costviewer.gui.window import Window

    # Unsaved edits are in a recovery file, so Ctrl+C may end the program as it does any other.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    window = Window()
    window.show()
    paths = {key: Path(options[key]) for key in ("costs", "devices") if options[key]}
    for name in files:
        source = io.BytesIO(piped) if name == "-" else Path(name)
        window.opener.open(
            Request(source, "standard input", options["kind"], options["part"], **paths)
        )
    if not files and "devices" in paths and not chosen:
        window.opener.open(Request(paths["devices"]))
    if chosen:
        window.opener.open_example(chosen)
    window.keeper.offer_soon()
    return _run(app, window)


def show(document: "Document") -> None:
    """Open the window on a document, and return when it is closed. Edits stay in the document.

    Where Qt's event loop already runs, as in a notebook after `%gui qt`, it returns at once.
    """
    from costviewer.api import Document

    if not isinstance(document, Document):
        raise arguments.wrong("document", "a document from costviewer.open", document)
    app = application()
    from costviewer.gui.window import Window

    window = Window(lent=document._file)
    window.show()
    _OPEN_WINDOWS[:] = [*(each for each in _OPEN_WINDOWS if each.isVisible()), window]
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if not (
        app.thread().loopLevel() or str(getattr(shell, "active_eventloop", "")).startswith("qt")
    ):
        _run(app, window)


# A window that nothing refers to would be collected while it is open.
_OPEN_WINDOWS: list["Window"] = []
