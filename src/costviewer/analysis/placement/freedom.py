"""What a placer may choose: a device for each unit of tasks that must stay together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from costviewer.analysis.simulation.prediction import Prediction
from costviewer.graph.arrays import Ints, Mask, grouped, ints
from costviewer.graph.model import Graph
from costviewer.kinds.together import Bond, Together
from costviewer.ops.roles import FED, FED_NAMES, FETCHED, FETCHED_NAMES


def _fed_or_fetched(graph: Graph) -> Mask:
    by_op = graph.ops.among(FED | FETCHED)
    by_op |= np.array([name.startswith(FED_NAMES + FETCHED_NAMES) for name in graph.names])
    return by_op


@dataclass(frozen=True, eq=False)
class Freedom:
    targets: Sequence[int]
    # For each task: its unit, and the device that it must have, or -1.
    unit: Ints
    fixed: Ints

    @classmethod
    def of(
        cls, present: Prediction, targets: Sequence[int], together: Together, pinned: Ints
    ) -> "Freedom":
        work, now = present.work, present.schedule.placement
        nodes = work.nodes[work.nodes < len(together.leader)]
        _, firsts, which = np.unique(together.leader[nodes], return_index=True, return_inverse=True)
        pairs = np.stack([work.task_of[nodes], work.task_of[nodes[firsts]][which]], 1)
        bonds = (Bond(a, b, False) for a, b in pairs[pairs[:, 0] != pairs[:, 1]].tolist())
        unit = np.unique(Together.of(len(work), bonds).leader, return_inverse=True)[1]
        ends = work.task_of[work.nodes[_fed_or_fetched(work.graph)[work.nodes]]]
        held = work.task_of[np.union1d(pinned, np.flatnonzero(together.is_held)).astype(np.int64)]
        held, ends = held[held >= 0], ends[np.isin(now[ends], targets)]
        of_unit = np.full(len(work), -1)
        for staying in (ends, held):
            of_unit[unit[staying]] = now[staying]
        fixed = of_unit[unit]
        fixed[held] = now[held]
        return cls(targets, unit, fixed)

    @cached_property
    def members(self) -> list[list[int]]:
        return grouped(self.unit, np.arange(len(self.unit)), int(self.unit.max()) + 1)

    @cached_property
    def devices(self) -> list[int]:
        """The targets, and those that tasks are fixed to."""
        return sorted({*self.targets, *self.fixed[self.fixed >= 0].tolist()})

    def obeyed(self, placement: Ints) -> Ints:
        """With each unit where its first task is, unless it is fixed."""
        first = ints(members[0] for members in self.members)
        return np.where(self.fixed >= 0, self.fixed, placement[first][self.unit])
