"""Undo and redo."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from costviewer.builder.changes import Change, reverted


@dataclass(frozen=True, eq=False)
class Step:
    """It also stands for the state that it leads to. None is the state as opened."""

    title: str
    changes: list[Change]
    previous: "Step | None" = field(repr=False)
    # Rises over the steps of all files, so that several histories can be merged.
    serial: int = field(default_factory=count(1).__next__)


class Move(NamedTuple):
    step: Step
    is_undo: bool

    @property
    def changes(self) -> list[Change]:
        return reverted(self.step.changes) if self.is_undo else self.step.changes


def route(start: Step | None, end: Step | None) -> list[Move]:
    """From one state to another, even if a new edit has since dropped one from the history."""
    back, forth = [], []
    while start is not end:
        if start and (end is None or start.serial > end.serial):
            back.append(Move(start, True))
            start = start.previous
        elif end:
            forth.append(Move(end, False))
            end = end.previous
    return back + forth[::-1]


def changes_along(moves: Iterable[Move]) -> list[Change]:
    return [change for move in moves for change in move.changes]


class History:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        # How many of the steps are in effect.
        self.position = 0

    @property
    def last_done(self) -> Step | None:
        return self.steps[self.position - 1] if self.position else None

    @property
    def next_undone(self) -> Step | None:
        return self.steps[self.position] if self.position < len(self.steps) else None

    def record(self, title: str, changes: list[Change]) -> None:
        self.steps[self.position :] = [Step(title, changes, self.last_done)]
        self.position += 1

    def drop_undone(self) -> None:
        del self.steps[self.position :]

    def go_to(self, position: int) -> list[Change]:
        """Put so many steps in effect. Returns the changes that this takes."""
        before, self.position = self.last_done, max(0, min(position, len(self.steps)))
        return changes_along(route(before, self.last_done))
