"""Undo and redo."""

from dataclasses import dataclass

from google.protobuf.message import Message

from costviewer.builder.changes import Change, apply_all, reverted


@dataclass(frozen=True, eq=False)
class Step:
    title: str
    changes: list[Change]


class History:
    def __init__(self, root: Message) -> None:
        self._root = root
        self.steps: list[Step] = []
        # How many of the steps are in effect.
        self.position = 0
        self._saved: Step | None = None

    @property
    def last_done(self) -> Step | None:
        return self.steps[self.position - 1] if self.position else None

    @property
    def next_undone(self) -> Step | None:
        return self.steps[self.position] if self.position < len(self.steps) else None

    @property
    def modified(self) -> bool:
        return self.last_done is not self._saved

    def is_saved(self, position: int) -> bool:
        return (self.steps[position - 1] if position else None) is self._saved

    def mark_saved(self) -> None:
        self._saved = self.last_done

    def record(self, step: Step) -> None:
        self.steps[self.position :] = [step]
        self.position += 1

    def go_to(self, position: int) -> list[Change]:
        """Undo or redo until so many steps are in effect. Returns what that changed."""
        position = max(0, min(position, len(self.steps)))
        first, last = sorted((position, self.position))
        changes = [change for step in self.steps[first:last] for change in step.changes]
        if position < self.position:
            changes = reverted(changes)
        apply_all(self._root, changes)
        self.position = position
        return changes
