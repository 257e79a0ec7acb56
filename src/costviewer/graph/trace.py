"""What ran when and where, as columns. It is never changed, so threads can share it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from costviewer.graph.arrays import Ints, Mask, exact_sums
from costviewer.graph.columns import Column, Labels


@dataclass(frozen=True, eq=False)
class Records:
    """An entry for each record of the file, in its order."""

    name: Labels
    # The device or stream that lists it. The codes are places in the file's list of those.
    lane: Labels
    thread: Ints
    # In nanoseconds.
    start: Ints
    end: Ints
    # Its length as the file has it. Sums are made of these.
    micros: Ints
    # Its place among the trace's operations, or -1 if it is a copy, or work that is listed twice.
    operation: Ints
    is_kernel: Mask


@dataclass(frozen=True, eq=False)
class Trace:
    records: Records
    # For each operation that ran: its name, its first record, and that record's label.
    names: Sequence[str]
    first: Ints
    labels: Sequence[str]
    # For each node of the graph that holds this trace, its operation, or -1.
    of_node: Ints

    def __post_init__(self) -> None:
        for column in (*vars(self).values(), *vars(self.records).values()):
            if isinstance(column, np.ndarray):
                column.flags.writeable = False

    def taken(self, nodes: Ints) -> "Trace":
        """For a graph of these nodes; -1 stands for one that did not run."""
        return replace(self, of_node=np.append(self.of_node, -1)[nodes])

    def at_first_run(self, values: Ints) -> Column:
        """From a column of the records, each node's."""
        return Column(values[self.first], np.ones(len(self.first), bool)).taken(self.of_node)

    def times(self) -> Column:
        """Of all its runs. A GPU's own records are only the launches, so its kernels count."""
        records, size = self.records, len(self.names)
        has_kernels = np.zeros(size + 1, bool)
        has_kernels[records.operation[records.is_kernel]] = True
        counts = (records.operation >= 0) & (records.is_kernel == has_kernels[records.operation])
        sums = exact_sums(records.operation[counts], records.micros[counts], size)
        return Column.of(sums).taken(self.of_node)
