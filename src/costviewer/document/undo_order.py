"""One history for a file and those attached to it, each of which keeps its own steps."""

from collections.abc import Sequence
from typing import NamedTuple

from costviewer.builder.history import Step
from costviewer.document.open_file import OpenFile


class Entry(NamedTuple):
    file: OpenFile
    step: Step


class UndoOrder:
    """The step that was made last is the first to be undone, whichever file it is in."""

    def __init__(self, file: OpenFile) -> None:
        self._files = [file, *file.attached]

    def _merged(self, done: bool) -> list[Entry]:
        entries = (
            Entry(file, step)
            for file in self._files
            for place, step in enumerate(file.history.steps)
            if (place < file.history.position) == done
        )
        return sorted(entries, key=lambda entry: entry.step.serial)

    @property
    def entries(self) -> Sequence[Entry]:
        return self._merged(done=True) + self._merged(done=False)

    @property
    def position(self) -> int:
        """How many of the entries are in effect."""
        return sum(file.history.position for file in self._files)

    @property
    def saved_position(self) -> int | None:
        """Where every file is as it was last saved, if that is on the way."""
        saved = {file: file.storage.saved.step for file in self._files}
        differing = {file for file in saved if saved[file] or file.storage.is_only_copy}
        for position, (file, step) in enumerate(self.entries):
            if not differing:
                return position
            differing.discard(file) if step is saved[file] else differing.add(file)
        return None if differing else len(self.entries)

    def to_undo(self) -> Step | None:
        steps = filter(None, (file.history.last_done for file in self._files))
        return max(steps, key=lambda step: step.serial, default=None)

    def to_redo(self) -> Step | None:
        steps = filter(None, (file.history.next_undone for file in self._files))
        return min(steps, key=lambda step: step.serial, default=None)

    def go_to(self, position: int) -> None:
        kept = [entry.file for entry in self.entries[: max(position, 0)]]
        for file in self._files:
            file.go_to(kept.count(file))

    def undo(self) -> None:
        self.go_to(self.position - 1)

    def redo(self) -> None:
        self.go_to(self.position + 1)

    def drop_undone(self) -> None:
        """After a new edit in one file, there is no way forward in the others either."""
        for file in self._files:
            file.history.drop_undone()
