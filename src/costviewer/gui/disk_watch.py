"""Notices when an open file changes on disk."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

if TYPE_CHECKING:
    from costviewer.gui.window import Window

_INTERVAL_MS = 700
Stamp = tuple[Path, int, int]


class DiskWatch(QObject):
    """It polls, as a file that is replaced whole, or is on a network drive, escapes a watcher."""

    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self._last: Stamp | None = None
        self._handled: set[Stamp] = set()
        self._timer = QTimer(self, interval=_INTERVAL_MS)
        self._timer.timeout.connect(self.look)
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()

    def look(self) -> None:
        viewer = self._window.viewer
        path = viewer.file.storage.path if viewer else None
        if not (viewer and path) or QApplication.activeModalWidget() or self._window.tasks.shown:
            return
        try:
            status = path.stat()
        except OSError:
            return
        stamp = path, status.st_mtime_ns, status.st_size
        before, self._last = self._last, stamp
        # Seen twice alike, so that the writer has finished.
        if stamp == before and stamp not in self._handled:
            self._handled.add(stamp)
            if viewer.file.storage.changed_on_disk():
                self._window.opener.reload(viewer, changed_on_disk=True)
