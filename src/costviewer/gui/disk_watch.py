"""Notices when an open file changes on disk."""

from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QApplication

from costviewer.document.storage import OnDisk, Stored

if TYPE_CHECKING:
    from costviewer.gui.window import Window

_INTERVAL_MS = 700
# When it was last written, and its size.
Stamp = tuple[int, int]


@dataclass
class _Sightings:
    last: Stamp | None = None
    examined: Stamp | None = None
    state: OnDisk = OnDisk.SAME


class DiskWatch(QObject):
    """It polls, as a file that is replaced whole, or is on a network drive, escapes a watcher."""

    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self._seen = WeakKeyDictionary[Stored, _Sightings]()
        self._timer = QTimer(self, interval=_INTERVAL_MS)
        self._timer.timeout.connect(self.look)
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()

    @property
    def _watched(self) -> Stored | None:
        """None while the user is busy with something else."""
        viewer = self._window.viewer
        is_busy = QApplication.activeModalWidget() or self._window.tasks.shown
        return viewer.file.storage.saved if viewer and not is_busy else None

    def look(self) -> None:
        if not (stored := self._watched) or not stored.path:
            return
        try:
            status = stored.path.stat()
        except OSError:
            return
        seen, stamp = (
            self._seen.setdefault(stored, _Sightings()),
            (status.st_mtime_ns, status.st_size),
        )
        before, seen.last = seen.last, stamp
        # Seen twice alike, so that the writer has finished.
        if stamp != before or stamp == seen.examined:
            return
        examined, seen.examined = seen.examined, stamp
        if seen.state is OnDisk.GROWN and examined and stamp[1] > examined[1]:
            self._tell(stored, OnDisk.GROWN)
        else:
            self._window.tasks.start(
                object(), lambda _: stored.on_disk(), lambda state: self._tell(stored, state)
            )

    def _tell(self, stored: Stored, state: OnDisk) -> None:
        """A file that keeps changing gets one question, and one that only grows gets none."""
        window, seen = self._window, self._seen[stored]
        if stored is not self._watched or not window.viewer:
            seen.examined = None
            return
        was_asked, seen.state = seen.state is OnDisk.CHANGED, state
        if state is OnDisk.CHANGED and not was_asked:
            window.opener.reload(window.viewer, changed_on_disk=True)
        elif state in (OnDisk.CHANGED, OnDisk.GROWN):
            how = "grown" if state is OnDisk.GROWN else "changed"
            window.say(f"The file has {how} on disk. File ▸ Reload (F5) reads it again.")
