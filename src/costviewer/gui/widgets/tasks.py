"""Work off the interface thread, with progress and Cancel."""

import gc
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from PySide6.QtCore import QEventLoop, QObject, Qt, QTimer, Signal

from costviewer.progress import CancelledError, Progress

Result = TypeVar("Result")


def _raise(error: Exception) -> None:
    raise error


@dataclass(eq=False)
class Task:
    slot: Hashable
    done: Callable[[Any], object]
    failed: Callable[[Exception], object]
    # A task with a title is shown in the status bar, and can be cancelled there.
    title: str
    on_cancel: Callable[[], object] | None
    stage: str = ""
    fraction: float = 0
    cancelled: bool = False
    can_cancel: bool = True

    def report(self, stage: str, fraction: float) -> None:
        if self.cancelled:
            raise CancelledError
        self.stage, self.fraction = stage, fraction


class Tasks(QObject):
    """A task replaces the one before it in the same slot. Callbacks run on the interface thread."""

    changed = Signal()
    _ended = Signal(object, object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._active: dict[Hashable, Task] = {}
        self._threads: dict[Task, threading.Thread] = {}
        self._collector = QTimer(self, interval=50)
        self._collector.timeout.connect(self._collect)
        # Work with no title starts after the next paint. It would slow that many times, as Qt gives
        # up the GIL in each call.
        self._starter = QTimer(self, singleShot=True, interval=1)
        self._starter.timeout.connect(self._start_the_waiting)
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def shown(self) -> list[Task]:
        return [task for task in self._active.values() if task.title]

    @property
    def is_idle(self) -> bool:
        return not self._threads

    @property
    def is_waiting(self) -> bool:
        return not all(task.can_cancel for task in self._active.values())

    def start(
        self,
        slot: Hashable,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object],
        failed: Callable[[Exception], object] = _raise,
        title: str = "",
        on_cancel: Callable[[], object] | None = None,
    ) -> None:
        self.cancel(slot)
        task = self._active[slot] = Task(slot, done, failed, title, on_cancel)

        def run() -> None:
            try:
                task.report("", 0)
                self._ended.emit(task, [work(task.report)], None)
            except Exception as error:
                self._ended.emit(task, None, error)

        # A collection on a worker would destroy Qt objects on the wrong thread, and stall this one.
        gc.disable()
        self._threads[task] = threading.Thread(target=run, daemon=True)
        self._threads[task].start() if title else self._starter.start()
        self.changed.emit()

    def _start_the_waiting(self) -> None:
        for thread in self._threads.values():
            if thread.ident is None:
                thread.start()

    def wait_for(self, title: str, work: Callable[[], Result]) -> Result:
        """For work during which nothing may be edited. The window paints, and takes no input."""
        loop, outcome = QEventLoop(), list[Any]()

        def end(result: Any) -> None:
            outcome.append(result)
            loop.quit()

        self.start(loop, lambda _: work(), end, end, title)
        self._active[loop].can_cancel = False
        loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        result: Result = outcome[0]
        return result

    def cancel(self, slot: Hashable) -> None:
        if task := self._active.pop(slot, None):
            task.cancelled = True
            self.changed.emit()

    def cancel_shown(self) -> None:
        for task in [task for task in self.shown if task.can_cancel]:
            self.cancel(task.slot)
            if task.on_cancel:
                task.on_cancel()

    def collect_when_idle(self) -> None:
        """A closed file is a few large objects in cycles, and Python counts only objects."""
        self._collector.start()

    def _collect(self) -> None:
        if self.is_idle:
            self._collector.stop()
            gc.collect()

    def shut_down(self) -> None:
        for slot in list(self._active):
            self.cancel(slot)
        self._start_the_waiting()
        for thread in self._threads.values():
            thread.join()
        self._threads.clear()
        gc.enable()

    def _deliver(self, task: Task, result: list[Any] | None, error: Exception | None) -> None:
        self._threads.pop(task, None)
        try:
            if not task.cancelled:
                del self._active[task.slot]
                self.changed.emit()
                task.failed(error) if error else task.done(*result or ())
        finally:
            if not self._threads:
                gc.enable()
