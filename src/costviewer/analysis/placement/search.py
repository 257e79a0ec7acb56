"""Several drafts, then small changes to the best, each judged by the simulator."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from costviewer.analysis.memory.usage import DeviceMemory
from costviewer.analysis.placement.freedom import Freedom
from costviewer.analysis.placement.listing import Lister, Style
from costviewer.analysis.placement.moves import Moves
from costviewer.analysis.placement.room import Room
from costviewer.analysis.simulation.prediction import Prediction
from costviewer.analysis.simulation.simulator import Schedule
from costviewer.graph.arrays import Ints
from costviewer.progress import Progress

# Work is counted in simulated tasks and not in seconds, so the answer is the same on any machine.
_EFFORT, _EFFORT_OF_A_TRIAL = 800_000, 300
_FEWEST_TRIALS, _MOST_TRIALS, _MOST_MOVES_AT_ONCE = 40, 1200, 30
# Caution, whether in turn, and shelter; the most often useful first.
_STYLES = (
    (0.5, True, 5),
    (0, False, 0),
    (3, False, 5),
    (1, True, 1),
    (0.5, True, 0),
    (1, False, 0),
    (1, True, 5),
    (0, True, 0),
)
_FILLS = (0.95, 0.8, 0.65, 0.5)


class Candidate(NamedTuple):
    # The bytes by which devices are overfull.
    excess: int
    schedule: Schedule
    memory: dict[int, DeviceMemory]

    @property
    def rank(self) -> tuple[int, int]:
        return self.excess, self.schedule.step


class Search:
    """`best` may be read at any time, from any thread."""

    def __init__(self, present: Prediction, freedom: Freedom) -> None:
        self.present, self.freedom, self._simulator = present, freedom, present.simulator
        self.room, work = Room(present, freedom), present.work
        size = len(work) + len(work.wire) // 2 + _EFFORT_OF_A_TRIAL
        self._trials = min(max(_EFFORT // size, _FEWEST_TRIALS), _MOST_TRIALS)
        self._tried, self.is_finished = 0, False
        sorts = {
            (
                present.machine.each("speed")[d],
                present.machine.each("overhead")[d],
                self.room.limits[d],
            ): d
            for d in reversed(freedom.targets)
        }
        now = present.schedule.placement
        alone = {*sorts.values(), *np.intersect1d(freedom.targets, freedom.fixed).tolist()}
        starts = [freedom.obeyed(np.full(len(work), device)) for device in sorted(alone)]
        if np.isin(freedom.obeyed(now), freedom.targets)[freedom.fixed < 0].all():
            starts.insert(0, freedom.obeyed(now))
        self._starts = list(map(self._judged, starts))
        self.best = min(self._starts, key=lambda each: each.rank)
        # The step with all that is free on one device, if that fits.
        fitting = (each.schedule.step for each in self._starts[-len(alone) :] if not each.excess)
        self.alone = min(fitting, default=None)

    def _judged(self, placement: Ints, rival: Candidate | None = None) -> Candidate:
        """One that is slower than a rival which fits has lost, whatever its memory."""
        schedule = self._simulator.run(placement)
        if rival and not rival.excess and schedule.step > rival.schedule.step:
            return rival._replace(schedule=schedule)
        memory = self.room.under(schedule)
        return Candidate(self.room.excess(memory), schedule, memory)

    def _keep(self, candidate: Candidate, progress: Progress, effort: int = 1) -> Candidate:
        self.best = min(self.best, candidate, key=lambda each: (each.rank, each.schedule.transfers))
        self._tried += effort
        progress("Trying placements", min(self._tried / self._trials, 1))
        return candidate

    def _drafts(self, lister: Lister) -> Iterator[Ints]:
        machine = self.present.machine
        devices = sorted(self.freedom.targets, key=lambda d: -machine.each("speed")[d])
        busiest = np.bincount(self.best.schedule.placement).argmax()
        devices.sort(key=lambda device: device != busiest)
        for style in _STYLES[: max(self._trials // 24, 3)]:
            yield lister.draft(Style(devices, *style))
        if len(devices) > 2:
            yield lister.draft(Style(devices[:2], *_STYLES[0]))
        if any(each.excess for each in self._starts):
            weights = self.room.weights(self._starts[-1].memory)
            for room in self.room.shares(weights.sum(), _FILLS):
                yield lister.draft(Style(devices, *_STYLES[0]), weights, room)
                yield lister.draft(Style(devices, caution=1e6), weights, room)

    def run(self, progress: Progress) -> None:
        if len(self.freedom.targets) > 1 and (self.freedom.fixed < 0).any():
            progress("Trying placements", 0)
            lister = Lister(self._simulator, self.freedom)
            drafts = [self._keep(self._judged(each), progress, 4) for each in self._drafts(lister)]
            moves, left = (
                Moves(self.present.work, self.freedom, lister),
                max(self._trials - self._tried, 16),
            )
            left *= 3 if self.best.excess else 1
            leaders = sorted(drafts, key=lambda each: each.rank)[:2]
            for start in (*leaders, min(self._starts, key=lambda each: each.rank)):
                self._climb(start, moves, left // 8, progress)
            self._climb(self.best, moves, left * 5 // 8, progress)
        self.is_finished = True

    def _climb(self, current: Candidate, moves: Moves, trials: int, progress: Progress) -> None:
        """Moves are made many at once while that pays, as most are independent of each other."""
        at_once, has_aim = 1.0, moves.aim_at(current.schedule)
        for _ in range(trials):
            at = current.schedule.placement.tolist()
            for _ in range(int(at_once)):
                if current.excess:
                    moves.shift(at, *self.room.relief(current.memory, at, moves.chance))
                elif has_aim:
                    moves.apply_one(at)
                else:
                    return
            tried = self._keep(self._judged(np.array(at), current), progress)
            at_once = min(
                max(at_once * (1.6 if tried.rank < current.rank else 0.75), 1), _MOST_MOVES_AT_ONCE
            )
            if tried.rank <= current.rank:
                current, has_aim = tried, moves.aim_at(tried.schedule)

    def result(self) -> Prediction:
        """Raises `Error` if the best does not fit."""
        best = self.best
        if best.excess:
            raise self.room.misfit(best.memory)
        return Prediction(self._simulator, best.schedule, self.freedom.devices)
