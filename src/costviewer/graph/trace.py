"""What ran when and where, as columns. It is never changed, so threads can share it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from costviewer.graph.arrays import Ints, Mask, exact_sums
from costviewer.graph.columns import Column, Labels
from costviewer.graph.tensors import Shape

# A year, in nanoseconds. A clock that counts from 1970 is far beyond it.
LONGEST_STEP = 365 * 86_400 * 10**9


class Role(IntEnum):
    # An operation as its device's executor saw it. On a GPU that is only the launch.
    RUN = 0
    # Its kernels, under `stream:all`, and the same again under the stream that ran them.
    KERNEL = 1
    ON_STREAM = 2
    COPY = 3
    # A copy's second listing, and what else repeats other records.
    ECHO = 4


@dataclass(frozen=True, eq=False)
class Records:
    """An entry for each record of the file, in its order."""

    name: Labels
    # The device or stream that lists it. The codes are places in the file's list of those.
    lane: Labels
    thread: Ints
    # In nanoseconds: its start, its kernel's end, and when the executor was done with it.
    start: Ints
    end: Ints
    finish: Ints
    # Its length as the file has it. Sums are made of these.
    micros: Ints
    # Its place among the trace's operations, or -1.
    operation: Ints
    role: Ints
    # By lane and thread.
    thread_names: Mapping[tuple[int, int], str] = field(default_factory=dict)


class Copy(NamedTuple):
    """Of one tensor, between a GPU and the host or another GPU, or between tasks."""

    records: list[int]
    # The node that made the tensor, or else that asked for the copy.
    producer: str
    # Whether it is an edge of the graph, and not inside an operation.
    is_edge: bool
    # Such as "HtoD"; empty between tasks.
    direction: str
    # The one that lists it.
    device: str
    size: int | None
    # The mean, if a loop repeats it.
    micros: int


class Allocations(NamedTuple):
    """In the order of time. A negative size is given back."""

    micros: Ints
    size: Ints
    record: Ints


class Observed(NamedTuple):
    """What an operation read and made when it ran, to hold an edited graph against."""

    op: str
    # Each data input's name and port.
    inputs: tuple[tuple[str, int], ...]
    # By port, in its first run: the type, the shape and the buffer's address.
    outputs: Mapping[int, tuple[int, Shape, int]]
    # Of all its runs: each port with the bytes that were requested or allocated; temporary bytes;
    # persistent bytes.
    sizes: set[tuple[int, int]]
    temporary: set[int]
    persistent: set[int]


@dataclass(frozen=True, eq=False)
class Trace:
    records: Records
    # For each operation that ran: its name, its first record, and that record's label.
    names: Sequence[str]
    first: Ints
    labels: Sequence[str]
    # For an operation in a function's body, the call that it ran in; else -1.
    callers: Ints
    copies: Sequence[Copy]
    allocations: Allocations
    # From the first start to the last end, in microseconds. None if no record has a start.
    step_time: int | None
    # For each node of the graph that holds this trace, its operation, or -1.
    of_node: Ints
    # For each operation, or empty if the trace tells only times.
    observed: Sequence[Observed] = ()

    def __post_init__(self) -> None:
        for column in (*vars(self).values(), *vars(self.records).values()):
            if isinstance(column, np.ndarray):
                column.flags.writeable = False

    def taken(self, nodes: Ints) -> "Trace":
        """For a graph of these nodes; -1 stands for one that did not run."""
        return replace(self, of_node=np.append(self.of_node, -1)[nodes])

    def by_node(self, of_operation: Ints) -> Column:
        return Column(of_operation, np.ones(len(self.first), bool)).taken(self.of_node)

    def at_first_run(self, values: Ints) -> Column:
        """From a column of the records, each node's."""
        return self.by_node(values[self.first])

    @cached_property
    def origin(self) -> int:
        """When the step began, in nanoseconds. A record with no start does not count."""
        starts = self.records.start
        return int(starts[starts >= starts.max() - LONGEST_STEP].min())

    @cached_property
    def devices(self) -> Labels:
        """Where each node ran; empty for one that did not."""
        lanes = self.records.lane
        names = (*(lane.partition("/stream:")[0] for lane in lanes.names), "")
        return Labels(np.append(lanes.codes[self.first], len(names) - 1)[self.of_node], names)

    @cached_property
    def node_of_record(self) -> Ints:
        """That of its call, if the graph does not have a function's body. -1 for none."""
        node_of = np.full(len(self.names) + 1, -1)
        node_of[self.of_node[self.of_node >= 0]] = np.flatnonzero(self.of_node >= 0)
        # A call comes before all that ran in it.
        for inner in np.flatnonzero((self.callers >= 0) & (node_of[:-1] < 0)).tolist():
            node_of[inner] = node_of[self.callers[inner]]
        return node_of[self.records.operation]

    @cached_property
    def counted(self) -> Mask:
        """The records that make up the operations' times: kernels where there are any."""
        records, has_kernels = self.records, np.zeros(len(self.names) + 1, bool)
        has_kernels[records.operation[records.role == Role.KERNEL]] = True
        wanted = np.where(has_kernels[records.operation], Role.KERNEL, Role.RUN)
        found: Mask = (records.operation >= 0) & (records.role == wanted)
        return found

    @cached_property
    def turns(self) -> Ints:
        """How often each operation ran."""
        runs = self.records.operation[self.records.role == Role.RUN]
        return np.bincount(runs + 1, minlength=len(self.names) + 1)[1:]

    def times(self) -> Column:
        """Of all its runs. A call is left without the time of its body's nodes in the graph."""
        records, counted = self.records, self.counted
        sums = exact_sums(records.operation[counted], records.micros[counted], len(self.names))
        own = sums.copy()
        for inner in np.intersect1d(np.flatnonzero(self.callers >= 0), self.of_node).tolist():
            call = int(self.callers[inner])
            own[call] = max(own[call] - sums[inner], 0)
        return Column.of(own).taken(self.of_node)
