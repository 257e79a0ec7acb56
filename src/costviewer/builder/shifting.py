"""A builder that reports when a list's entries shift: ports, aliases and counts depend on it."""

from collections.abc import Callable
from typing import Any, Self

from costviewer.builder.builder import Builder
from costviewer.builder.changes import Shift, Transaction
from costviewer.graph.model import Path


class ShiftingBuilder(Builder):
    def __init__(
        self, transaction: Transaction, path: Path, on_shift: Callable[[Shift], None]
    ) -> None:
        super().__init__(transaction, path)
        self._on_shift = on_shift

    def add(self, field: str, value: Any) -> Self:
        shifts = len(self._transaction.shifts)
        return super().add(field, value)._announce(shifts)

    def remove_item(self, field: str, key: Any) -> Self:
        shifts = len(self._transaction.shifts)
        return super().remove_item(field, key)._announce(shifts)

    def move_item(self, field: str, index: int, to: int) -> Self:
        shifts = len(self._transaction.shifts)
        return super().move_item(field, index, to)._announce(shifts)

    def _announce(self, since: int) -> Self:
        for shift in self._transaction.shifts[since:]:
            self._on_shift(shift)
        return self

    def _builder_at(self, path: Path) -> Builder:
        return ShiftingBuilder(self._transaction, path, self._on_shift)
