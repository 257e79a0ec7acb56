"""What is known of every node, one array for each fact."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np

from costviewer.graph.arrays import Floats, Ints, Mask, ints, whole_numbers

INT64_MAX = 2**63 - 1


@dataclass(frozen=True, eq=False)
class Column:
    """An integer for each node that has one. Where `known` is false, the value is 0.

    `values` are as `whole_numbers` gives them, so use `floats` for what need not be exact.
    """

    values: Ints
    known: Mask

    @classmethod
    def of(cls, values: Iterable[int | None]) -> Self:
        given = list(values)
        known = np.fromiter((value is not None for value in given), bool, len(given))
        return cls(whole_numbers([value or 0 for value in given]), known)

    def __getitem__(self, node: int) -> int | None:
        return int(self.values[node]) if self.known[node] else None

    def tolist(self) -> list[int | None]:
        return [
            v if known else None
            for v, known in zip(self.values.tolist(), self.known.tolist(), strict=True)
        ]

    def only(self, keep: Mask) -> "Column":
        return Column(np.where(keep, self.values, 0), self.known & keep)

    def taken(self, nodes: Ints) -> "Column":
        """The values of these nodes; -1 stands for a node that has none."""
        if not len(self.values):
            return Column(np.zeros(len(nodes), np.int64), np.zeros(len(nodes), bool))
        return Column(self.values[nodes], self.known[nodes]).only(nodes >= 0)

    def minus(self, other: "Column") -> "Column":
        """A node that one lacks counts as zero there."""
        known = self.known | other.known
        if max(np.nanmax(np.abs(each.floats), initial=0) for each in (self, other)) < 2**62:
            return Column(self.values - other.values, known)
        return Column(whole_numbers((self.values.astype(object) - other.values).tolist()), known)

    def replaced(self, nodes: Ints, part: "Column") -> "Column":
        values, known = self.values.copy(), self.known.copy()
        values[nodes], known[nodes] = part.values, part.known
        return Column(values, known)

    @cached_property
    def has_values(self) -> bool:
        return bool(self.values.any())

    @cached_property
    def floats(self) -> Floats:
        """With NaN for no value."""
        return np.where(self.known, self.values.astype(float), np.nan)

    @cached_property
    def total(self) -> int:
        return (int((self.values >> 32).sum()) << 32) + int((self.values & 0xFFFFFFFF).sum())


@dataclass(frozen=True, eq=False)
class Labels:
    """A string for each node, where few strings serve many nodes."""

    codes: Ints
    names: tuple[str, ...]

    @classmethod
    def of(cls, labels: Iterable[str]) -> Self:
        codes = defaultdict[str, int](count().__next__)
        return cls(ints(map(codes.__getitem__, labels)), tuple(codes))

    @classmethod
    def blank(cls, size: int) -> Self:
        return cls(np.zeros(size, np.int64), ("",))

    def __getitem__(self, node: int) -> str:
        return self.names[int(self.codes[node])]

    def tolist(self) -> list[str]:
        return [self.names[code] for code in self.codes.tolist()]

    def where(self, test: Callable[[str], object]) -> Mask:
        """The nodes whose label passes. Each distinct label is tested once."""
        return np.array([bool(test(name)) for name in self.names], bool)[self.codes]

    def among(self, labels: Container[str]) -> Mask:
        return self.where(labels.__contains__)

    def joined(self, more: "Labels", nodes: Ints) -> "Labels":
        """Of these nodes, where those of `more` are numbered after its own."""
        both = Labels.of((*self.names, *more.names))
        codes = both.codes[np.append(self.codes, more.codes + len(self.names))[nodes]]
        firsts = np.full(len(both.names), len(codes))
        np.minimum.at(firsts, codes, np.arange(len(codes)))
        order = np.argsort(firsts)
        used = order[firsts[order] < len(codes)].tolist()
        return Labels(np.argsort(order)[codes], tuple(both.names[code] for code in used))

    def replaced(self, changed: Mapping[int, str]) -> "Labels":
        if all(self[node] == label for node, label in changed.items()):
            return self
        labels = self.tolist()
        for node, label in changed.items():
            labels[node] = label
        return Labels.of(labels)
