"""First drafts: each task in turn goes to the device on which it would end soonest."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from costviewer.analysis.placement.freedom import Freedom
from costviewer.analysis.simulation.simulator import Simulator
from costviewer.graph.arrays import Floats, Ints, Mask, grouped

# So many gaps of a device are tried for a task, from when it is ready.
_MOST_GAPS = 12


class Style(NamedTuple):
    devices: Sequence[int]
    # How much of a copy's time is charged again for leaving the inputs' device: the way back.
    caution: float = 0
    # Whether tasks are taken as they become ready, as the simulator does, and not by urgency.
    is_in_turn: bool = False
    # How much longer tasks seem on the first device, unless they are nearly critical.
    shelter: float = 0


class Lister:
    def __init__(self, simulator: Simulator, freedom: Freedom) -> None:
        work, self._simulator, self._freedom = simulator.work, simulator, freedom
        self._lengths = {
            device: simulator.lengths(np.full(len(work), device)) for device in freedom.devices
        }
        least = np.minimum.reduce([self._lengths[device] for device in freedom.targets])
        ahead, behind = (np.array(work.longest_before(least, way)) for way in (True, False))
        self.slack = ahead.max() - (ahead + behind - least)
        self._orders = np.lexsort((work.rank, -ahead)), np.lexsort((work.rank, behind - least))
        self._inputs = grouped(work.reader, work.wire, len(work))
        self._maker, self._delays = work.maker.tolist(), dict[tuple[int, int], list[int]]()
        self.is_light = _light_sources(simulator, least)

    def _delay(self, source: int, target: int) -> list[int]:
        """Of each wire."""
        if (source, target) not in self._delays:
            wires = np.arange(len(self._maker))
            ends = (np.full(len(wires), each) for each in (source, target))
            _, hold, latency = self._simulator.copies(wires, *ends)
            self._delays[source, target] = (hold + latency).tolist()
        return self._delays[source, target]

    def draft(
        self, style: Style, weights: Floats | None = None, room: Sequence[float] = ()
    ) -> Ints:
        """With `weights`, a device takes units only while their sum is within its `room`."""
        freedom, maker, inputs = self._freedom, self._maker, self._inputs
        unit, at, end = freedom.unit.tolist(), freedom.fixed.tolist(), [0] * len(freedom.unit)
        lengths = {device: each.tolist() for device, each in self._lengths.items()}
        pools, lanes = self._simulator.pool.tolist(), self._simulator.lanes.tolist()
        busy: dict[int, list[tuple[list[int], list[int]]]] = {
            pools[d]: [([], []) for _ in range(min(lanes[pools[d]], 8))] for d in lengths
        }
        left, is_light, slack = list(room), self.is_light.tolist(), self.slack.tolist()
        weight = [] if weights is None else np.bincount(freedom.unit, weights).tolist()
        delays = {b: {a: self._delay(a, b) for a in lengths if a != b} for b in lengths}

        def settle(task: int, device: int) -> None:
            """Its unit goes with it, and so do the constants and variables that these read."""
            pending = [task]
            for each in pending:
                if at[each] < 0:
                    for member in freedom.members[unit[each]]:
                        at[member] = device
                    if weight:
                        left[device] -= weight[unit[each]]
                pending += (m for w in inputs[each] if is_light[m := maker[w]] and at[m] < 0)

        for task in self._orders[style.is_in_turn].tolist():
            if is_light[task]:
                continue
            choices = style.devices if at[task] < 0 else [at[task]]
            if weight and at[task] < 0:
                needed = weight[unit[task]] + sum(
                    weight[unit[m]] for w in inputs[task] if at[m := maker[w]] < 0
                )
                fitting = [device for device in choices if left[device] >= needed]
                choices = fitting or [max(choices, key=left.__getitem__)]
            sources = [(w, at[m], end[m]) for w in inputs[task] if at[m := maker[w]] >= 0]
            best = None
            for device in choices:
                ready, extra, to_here = 0, 0, delays[device]
                for wire, source, time in sources:
                    if source != device:
                        time += (delay := to_here[source][wire])
                        extra = max(extra, delay)
                    if time > ready:
                        ready = time
                length = lengths[device][task]
                for lane in busy[pools[device]]:
                    start, place = _first_gap(*lane, ready, length)
                    score = start + length + style.caution * extra
                    if style.shelter and device == style.devices[0]:
                        score += min(style.shelter * length, slack[task])
                    if best is None or score < best[0]:
                        best = score, device, start, start + length, place, lane
            assert best
            _, device, start, end[task], place, (starts, ends) = best
            _occupy(starts, ends, place, start, end[task])
            settle(task, device)
        for task in (task for task in self._orders[0][::-1].tolist() if at[task] < 0):
            settle(task, style.devices[0])
        return np.array(at)


def _light_sources(simulator: Simulator, lengths: Ints) -> Mask:
    """Short tasks that read only such. They go wherever their first reader does."""
    work = simulator.work
    is_long = lengths > max(np.median(lengths), lengths.mean() / 4)
    return ~np.array(work.longest_before(is_long.astype(np.int64)), bool)


def _first_gap(starts: list[int], ends: list[int], ready: int, length: int) -> tuple[int, int]:
    place, count = bisect_right(ends, ready), len(ends)
    for _ in range(_MOST_GAPS):
        if place == count or ready + length <= starts[place]:
            return ready, place
        ready, place = ends[place], place + 1
    return ends[-1], count


def _occupy(starts: list[int], ends: list[int], place: int, start: int, end: int) -> None:
    if place and ends[place - 1] == start:
        ends[place - 1] = end
    elif end > start:
        starts.insert(place, start)
        ends.insert(place, end)
