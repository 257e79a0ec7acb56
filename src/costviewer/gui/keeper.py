"""Keeps unsaved edits in recovery files, and offers those that a crash left behind."""

import threading
import uuid
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QLockFile, QObject, QStandardPaths, QTimer

from costviewer.document import recovery
from costviewer.document.open_file import OpenFile
from costviewer.errors import Error
from costviewer.gui import dialogs
from costviewer.gui.viewing import Prepared

if TYPE_CHECKING:
    from costviewer.gui.window import Window

_DELAY_MS = 200


def recovery_folder() -> Path:
    return Path(
        QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation),
        "costviewer",
        "recovery",
    )


class _Kept:
    """A recovery file. While its lock is held, no other window takes it for abandoned."""

    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, QLockFile(f"{path}.lock")
        self.state: object = None
        self._turn, self._newest = threading.Lock(), 0
        self.lock.setStaleLockTime(0)

    def next_version(self) -> int:
        self._newest += 1
        return self._newest

    def write(self, snapshot: recovery.Snapshot, version: int) -> None:
        with self._turn:
            if version == self._newest:
                snapshot.write(self.path)

    def discard(self) -> None:
        self.next_version()
        with self._turn, suppress(OSError):
            self.path.unlink()
        self.lock.unlock()


class Keeper(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self._kept: dict[OpenFile, _Kept] = {}
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self.keep)

    def keep_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def keep(self) -> None:
        modified = [file for file in self._window.tabs.files if file.modified]
        for file in self._kept.keys() - modified:
            self._kept.pop(file).discard()
        for file in modified:
            try:
                self._keep(file)
            except OSError as error:
                self._failed(error)

    def _keep(self, file: OpenFile) -> None:
        if file not in self._kept:
            recovery_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            self._kept[file] = _Kept(recovery_folder() / f"{uuid.uuid4().hex}{recovery.SUFFIX}")
            self._kept[file].lock.tryLock(0)
        kept, state = self._kept[file], (file.history.last_done, file.storage.path)
        if kept.state != state:
            owner = next(
                v.file for v in self._window.tabs.viewers if file in (v.file, *v.file.attached)
            )
            kept.state, version = state, kept.next_version()
            snapshot = recovery.Snapshot.of(file, owner)
            self._window.tasks.start(
                kept, lambda _: kept.write(snapshot, version), lambda _: None, self._failed
            )

    def _failed(self, error: Exception) -> None:
        self._window.say(f"Edits are not protected against a crash: {error}")

    def discard_all(self) -> None:
        self._timer.stop()
        while self._kept:
            self._kept.popitem()[1].discard()

    def offer_soon(self) -> None:
        """Once the files that were asked for are open, so that recovered ones replace them."""
        is_loading = bool(self._window.tasks.shown)
        QTimer.singleShot(100 * is_loading, self, self.offer_soon if is_loading else self.offer)

    def offer(self) -> None:
        for path in sorted(recovery_folder().glob(f"*{recovery.SUFFIX}")):
            kept = _Kept(path)
            if kept.lock.tryLock(0):
                try:
                    self._offer(kept)
                except Error as error:
                    answer = dialogs.ask(
                        self._window,
                        "Unsaved edits can't be recovered.",
                        str(error),
                        ["Keep the File", "Delete It", "Cancel"],
                    )
                    kept.discard() if answer == "Delete It" else kept.lock.unlock()

    def _offer(self, kept: _Kept) -> None:
        window, name = self._window, recovery.about(kept.path).get("name")
        question = f"costviewer ended with unsaved edits to {name}. Recover them?"
        answer = dialogs.ask(window, question, "", ["Recover", "Discard", "Later"])
        if answer != "Recover":
            kept.discard() if answer == "Discard" else kept.lock.unlock()
            return
        file = window.tasks.wait_for("Recovering", lambda: recovery.restore(kept.path))
        self._kept[file] = kept
        others = [viewer.file for viewer in window.tabs.viewers]
        owner = window.tasks.wait_for("Recovering", lambda: recovery.owner_of(kept.path, others))
        if owner:
            owner.attach_devices(file)
        if owner not in others:
            self._show(owner or file)

    def _show(self, file: OpenFile) -> None:
        """In place of a tab that has the same file without the edits."""
        tabs, path = self._window.tabs, file.storage.path
        prepared = self._window.tasks.wait_for("Recovering", lambda: Prepared.of(file.graph()))
        for viewer in tabs.viewers:
            if path and viewer.file.storage.path == path and not viewer.file.modified:
                if viewer.file.devices and viewer.file.devices.modified:
                    file.attach_devices(viewer.file.devices)
                tabs.discard(viewer)
        tabs.add(file, prepared)
