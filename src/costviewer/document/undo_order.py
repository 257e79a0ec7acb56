"""One history for a file, those attached to it and its machine, which keep their own steps."""

from collections.abc import Sequence
from typing import NamedTuple

from costviewer.builder.history import Step
from costviewer.document.machine_settings import MachineSettings
from costviewer.document.open_file import OpenFile


class Entry(NamedTuple):
    owner: OpenFile | MachineSettings
    step: Step


class UndoOrder:
    """The step that was made last is the first to be undone, whichever file it is in."""

    def __init__(self, file: OpenFile) -> None:
        self._file = file
        self._owners: list[OpenFile | MachineSettings] = [
            file,
            *file.attached,
            file.machine_settings,
        ]

    def _merged(self, done: bool) -> list[Entry]:
        entries = (
            Entry(owner, step)
            for owner in self._owners
            for place, step in enumerate(owner.history.steps)
            if (place < owner.history.position) == done
        )
        return sorted(entries, key=lambda entry: entry.step.serial)

    @property
    def entries(self) -> Sequence[Entry]:
        return self._merged(done=True) + self._merged(done=False)

    @property
    def position(self) -> int:
        """How many of the entries are in effect."""
        return sum(owner.history.position for owner in self._owners)

    @property
    def saved_position(self) -> int | None:
        """Where every file is as it was last saved, if that is on the way."""
        differing = {owner for owner in self._owners if not owner.is_saved_after(None)}
        for position, (owner, step) in enumerate(self.entries):
            if not differing:
                return position
            differing.discard(owner) if owner.is_saved_after(step) else differing.add(owner)
        return None if differing else len(self.entries)

    def to_undo(self) -> Step | None:
        steps = filter(None, (owner.history.last_done for owner in self._owners))
        return max(steps, key=lambda step: step.serial, default=None)

    def to_redo(self) -> Step | None:
        steps = filter(None, (owner.history.next_undone for owner in self._owners))
        return min(steps, key=lambda step: step.serial, default=None)

    def go_to(self, position: int) -> None:
        kept = [entry.owner for entry in self.entries[: max(position, 0)]]
        machine = self._file.machine
        for owner in self._owners:
            owner.go_to(kept.count(owner))
        if self._file.machine is not machine:
            self._file.announce_change()

    def undo(self) -> None:
        self.go_to(self.position - 1)

    def redo(self) -> None:
        self.go_to(self.position + 1)

    def drop_undone(self) -> None:
        """After a new edit in one file, there is no way forward in the others either."""
        for owner in self._owners:
            owner.history.drop_undone()
