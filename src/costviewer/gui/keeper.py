"""Keeps the window's tabs and edits in a recovery file, and offers those that a crash left."""

import uuid
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QLockFile, QObject, QStandardPaths, QTimer

from costviewer.document.open_file import OpenFile
from costviewer.document.recovery import SUFFIX
from costviewer.document.recovery.recording import Recorder, TabState, tab_state
from costviewer.document.recovery.restoring import RecoveryFile
from costviewer.errors import Error
from costviewer.graph.text import shortened
from costviewer.gui import dialogs
from costviewer.gui.viewing import Prepared

if TYPE_CHECKING:
    from costviewer.gui.window import Window

_DELAY_MS = 200
# Long enough that a quick edit and save of a large file never copies it.
_LARGE_COPY_DELAY_MS = 10_000


def recovery_folder() -> Path:
    return Path(
        QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation),
        "costviewer",
        "recovery",
    )


class _Claim:
    """A recovery file. While its lock is held, no other window takes it for abandoned."""

    def __init__(self, path: Path) -> None:
        self.recorder, self.lock = Recorder(path), QLockFile(f"{path}.lock")
        self.lock.setStaleLockTime(0)

    def take(self) -> bool:
        """What a lock file says proves nothing. Qt can remove it only if no process holds it."""
        lock = self.lock
        return (
            lock.isLocked() or lock.tryLock(0) or (lock.removeStaleLockFile() and lock.tryLock(0))
        )

    def discard(self) -> None:
        self.recorder.discard()
        self.lock.unlock()


def _age_order(path: Path) -> float:
    with suppress(OSError):
        return -path.stat().st_mtime
    return 0


class Keeper(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self._own = _Claim(recovery_folder() / f"{uuid.uuid4().hex}{SUFFIX}")
        # Recovered from, and kept until our own file holds all that they do.
        self._superseded: list[_Claim] = []
        self._kept: list[TabState] = []
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self.keep)
        self._copy_timer = QTimer(self, singleShot=True, interval=_LARGE_COPY_DELAY_MS)
        self._copy_timer.timeout.connect(self.keep_with_copies)

    def keep_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def keep(self) -> None:
        if self._tabs() != self._kept:
            self._write(with_large_copies=bool(self._superseded))

    def keep_with_copies(self) -> None:
        self._write(with_large_copies=True)

    def _tabs(self) -> list[TabState]:
        return [tab_state(viewer.file) for viewer in self._window.tabs.viewers]

    def _write(self, with_large_copies: bool) -> None:
        self._kept = tabs = self._tabs()
        if not tabs:
            self.discard_all()
            return
        if not any(file.needs_copy and file.copy_can_wait for tab in tabs for file in tab.values()):
            self._copy_timer.stop()
        elif not (with_large_copies or self._copy_timer.isActive()):
            self._copy_timer.start()
        try:
            recovery_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            self._failed(error)
            return
        self._own.take()
        recorder, superseded = self._own.recorder, list(self._superseded)
        ticket = recorder.next_ticket()
        self._window.tasks.start(
            self,
            lambda _: recorder.write(tabs, ticket, with_large_copies),
            lambda _: self._release(superseded),
            self._failed,
        )

    def _release(self, superseded: list[_Claim]) -> None:
        for claim in superseded:
            self._superseded.remove(claim)
            claim.discard()

    def _failed(self, error: Exception) -> None:
        if any(file.modified for file in self._window.tabs.files):
            self._window.say(f"Edits are not protected against a crash: {error}")

    def discard_all(self) -> None:
        self._timer.stop()
        self._copy_timer.stop()
        self._window.tasks.cancel(self)
        self._own.discard()
        self._release(list(self._superseded))

    def offer_soon(self) -> None:
        """Once the files that were asked for are open, so that recovered ones replace them."""
        is_loading = bool(self._window.tasks.shown)
        QTimer.singleShot(100 * is_loading, self, self.offer_soon if is_loading else self.offer)

    def offer(self) -> None:
        """Newest first. Of the windows that had no edits, only the newest is worth a question."""
        names = {path.name.partition(".")[0] for path in recovery_folder().glob(f"[!.]*{SUFFIX}*")}
        is_newest = True
        for path in sorted(
            (recovery_folder() / f"{name}{SUFFIX}" for name in names), key=_age_order
        ):
            if not (claim := _Claim(path)).take():
                continue
            try:
                found = RecoveryFile(path) if path.exists() else None
                if found is None or not (found.edited or is_newest):
                    claim.discard()
                elif found.edited or not self._window.tabs.viewers:
                    self._offer(claim, found)
                is_newest &= found is None or bool(found.edited)
            except Error as error:
                question, answers = (
                    "Unsaved edits can't be recovered.",
                    ["Keep the File", "Delete It"],
                )
                if (
                    dialogs.ask(self._window, question, str(error), [*answers, "Cancel"])
                    == answers[1]
                ):
                    claim.discard()
            if claim not in self._superseded:
                claim.lock.unlock()

    def _offer(self, claim: _Claim, found: RecoveryFile) -> None:
        window, names = self._window, shortened(", ".join(found.edited or found.names), 300)
        question, yes = f"costviewer ended with unsaved edits to {names}. Recover them?", "Recover"
        if not found.edited:
            question, yes = f"costviewer ended unexpectedly. Reopen {names}?", "Reopen"
        detail = "Its other tabs come back too." * bool(found.edited and len(found.names) > 1)
        answer = dialogs.ask(window, question, detail, [yes, "Discard", "Later"])
        if answer == "Discard":
            claim.discard()
        if answer != yes:
            return
        restored = window.tasks.wait_for("Recovering", found.restore)
        for file in restored.tabs:
            self._show(file)
        if restored.left_out:
            window.say(f"Not opened again: {'; '.join(restored.left_out)}.")
        if restored.lost:
            raise Error("\n".join(restored.lost))
        self._superseded.append(claim)
        self.keep_with_copies()

    def _show(self, file: OpenFile) -> None:
        """One tab for each file, unless that would cost an edit."""
        tabs, storage = self._window.tabs, file.storage
        prepared = self._window.tasks.wait_for("Recovering", lambda: Prepared.of(file.graph()))
        for viewer in tabs.viewers:
            other = viewer.file
            is_same = (other.storage.path, other.storage.part) == (storage.path, storage.part)
            kept, spare = (other, file) if other.modified else (file, other)
            spare_has_edits = spare.devices and spare.devices.modified
            is_rival = spare_has_edits and kept.devices and kept.devices.modified
            if storage.path and is_same and not (spare.modified or is_rival):
                if spare.costs and not kept.costs:
                    with suppress(Error):
                        kept.attach_costs(spare.costs)
                if spare.devices and (spare_has_edits or not kept.devices):
                    kept.attach_devices(spare.devices)
                spare.detach_all()
                if kept is other:
                    return
                tabs.discard(viewer)
        tabs.add(file, prepared)
