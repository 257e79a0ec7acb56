"""The rules of docs/placement.md. Times are whole nanoseconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush, heapreplace

import numpy as np

from costviewer.analysis.simulation.machine import Machine
from costviewer.analysis.simulation.work import Work
from costviewer.errors import Error
from costviewer.graph.arrays import Ints, ints, laid_out

_LONGEST = 2**61


@dataclass(frozen=True, eq=False)
class Schedule:
    """Its items are the transfers, and after them the tasks."""

    placement: Ints
    # For each transfer: its wire, and its target's place among the devices.
    wire: Ints
    target: Ints
    # For each item: the lanes or the queue that it takes, for how long, and its latency.
    resource: Ints
    length: Ints
    latency: Ints
    # When its last input arrived and which item that was, or -1; and when it started.
    ready: list[int]
    cause: list[int]
    starts: list[int]
    step: int

    @property
    def transfers(self) -> int:
        return len(self.wire)

    def is_like(self, other: "Schedule") -> bool:
        own, others = ((each.resource, each.start, each.length) for each in (self, other))
        return all(map(np.array_equal, own, others))

    @cached_property
    def start(self) -> Ints:
        return np.array(self.starts, np.int64)

    @cached_property
    def end(self) -> Ints:
        return self.start + self.length

    @cached_property
    def chain(self) -> Ints:
        """The items that bound the step, in order: each is the last input of the next."""
        found = [self.transfers + int(self.end[self.transfers :].argmax())]
        while (item := self.cause[found[-1]]) >= 0:
            found.append(item)
        return ints(reversed(found))


class Simulator:
    """For many placements of one graph on one machine."""

    def __init__(self, work: Work, machine: Machine) -> None:
        self.work, self.machine, count = work, machine, len(machine.devices)
        self._speed, self._overhead = (
            np.array(machine.each("speed")),
            ints(machine.each("overhead")),
        )
        if (
            work.micros.sum() * 1000 / self._speed.min() + len(work) * float(self._overhead.max())
            >= _LONGEST
        ):
            raise Error("the times are too large to predict a step from")
        pools = dict[object, int]()
        self.pool = ints(
            pools.setdefault(shared or place, len(pools))
            for place, shared in enumerate(machine.each("shared_lanes"))
        )
        self.lanes = np.ones(len(pools), np.int64)
        np.maximum.at(self.lanes, self.pool, machine.each("lanes"))
        by_name = ints(sorted(range(count), key=lambda place: str(machine.devices[place])))
        self._by_name, self._name_rank = by_name, np.argsort(by_name)
        # For each pair of devices, once it is needed: its queue, latency and row in `_holds`.
        self._links = np.full((3, count * count), -1)
        self._queues, self._rates = dict[object, int](), dict[int, int]()
        self._sizes, self._size_of = np.unique(work.sizes, return_inverse=True)
        self._holds = np.zeros((0, len(self._sizes)), np.int64)

    def lengths(self, placement: Ints) -> Ints:
        own = np.floor(self.work.micros * 1000 / self._speed[placement] + 0.5)
        found: Ints = self._overhead[placement] + own.astype(np.int64)
        return found

    def copies(self, wires: Ints, source: Ints, target: Ints) -> tuple[Ints, Ints, Ints]:
        """Each one's queue, how long it holds that, and its latency."""
        count, links = len(self.machine.devices), self._links
        pairs = source * count + target
        for pair in np.unique(pairs[links[0, pairs] < 0]).tolist():
            told = {k: each.value for k, each in self.machine.link(*divmod(pair, count)).items()}
            row = self._rates.setdefault(rate := told["bandwidth"], len(self._rates))
            if row == len(self._holds):
                holds = [min(-(-size * 10**9 // rate), _LONGEST) for size in self._sizes.tolist()]
                self._holds = np.vstack([self._holds, ints(holds)])
            queue = self._queues.setdefault(told["queue"] or pair, len(self._queues))
            links[:, pair] = queue, told["latency"], row
        queues, latencies, rows = links[:, pairs]
        return queues, self._holds[rows, self._size_of[wires]], latencies

    def run(self, placement: Ints) -> Schedule:
        work, count = self.work, len(self.machine.devices)
        crosses = placement[work.source] != (there := placement[work.reader])
        keys = work.wire[crosses] * count + self._name_rank[there[crosses]]
        keys, carrier = np.unique(keys, return_inverse=True)
        wire, target, transfers = keys // count, self._by_name[keys % count], len(keys)
        queue, hold, latency = self.copies(wire, placement[work.maker[wire]], target)
        before = work.source + transfers
        before[crosses] = carrier
        before = np.concatenate([before, work.maker[wire] + transfers])
        after = np.concatenate([work.reader + transfers, np.arange(transfers)])
        items = (
            np.concatenate([queue + len(self.lanes), self.pool[placement]]),
            np.concatenate([hold, self.lengths(placement)]),
            np.concatenate([latency, np.zeros(len(work), np.int64)]),
        )
        free = [[0] * lanes for lanes in (*self.lanes.tolist(), *[1] * len(self._queues))]
        ready, cause, starts = _play(before, after, free, *(each.tolist() for each in items))
        if (step := max(map(max, free[: len(self.lanes)]))) >= 2 * _LONGEST:
            raise Error("the times are too large to predict a step from")
        return Schedule(placement, wire, target, *items, ready, cause, starts, step)

    def lower_bound(self, devices: Sequence[int]) -> int:
        """No placement on these devices has a shorter step."""
        sorts = {(self._speed[each], self._overhead[each]): each for each in devices}.values()
        least = np.minimum.reduce([self.lengths(np.full(len(self.work), each)) for each in sorts])
        lanes = int(self.lanes[np.unique(self.pool[list(devices)])].sum())
        return max(*self.work.longest_before(least), -(-int(least.sum()) // lanes))


def _play(
    before: Ints,
    after: Ints,
    free: list[list[int]],
    resource: list[int],
    length: list[int],
    latency: list[int],
) -> tuple[list[int], list[int], list[int]]:
    """`free` has a heap for each resource, of when its lanes are free."""
    count = len(resource)
    followers, bounds = laid_out(before, after, count)
    inputs = np.bincount(after, minlength=count)
    # An entry is a time and an item in one number, which compares faster than a pair.
    heap, waiting, shift = np.flatnonzero(inputs == 0).tolist(), inputs.tolist(), count.bit_length()
    ready, cause, starts, mask = [0] * count, [-1] * count, [0] * count, (1 << shift) - 1
    while heap:
        item = heappop(heap) & mask
        lanes, time = free[resource[item]], ready[item]
        if lanes[0] > time:
            time = lanes[0]
        starts[item] = time
        time += length[item]
        heapreplace(lanes, time)
        time += latency[item]
        for follower in followers[bounds[item] : bounds[item + 1]]:
            if ready[follower] <= time:
                ready[follower] = time
                cause[follower] = item
            waiting[follower] -= 1
            if not waiting[follower]:
                heappush(heap, ready[follower] << shift | follower)
    return ready, cause, starts
