"""Each device's memory under a schedule. A tensor takes room on every device that reads it."""

from functools import partial

import numpy as np

from costviewer.analysis.memory.buffers import buffers
from costviewer.analysis.memory.estimate import alive_at, in_use
from costviewer.analysis.memory.usage import DeviceMemory
from costviewer.analysis.simulation.machine import Machine
from costviewer.analysis.simulation.simulator import Schedule
from costviewer.analysis.simulation.work import CONTROL_PORT, Work
from costviewer.graph.arrays import Floats, distinct_pairs


class MemoryModel:
    def __init__(self, work: Work) -> None:
        graph, self._work = work.graph, work
        self.buffers = found = buffers(graph, np.zeros(len(graph), np.int64))
        if not found:
            return
        self.kept = work.summed(found.kept)
        self._temporary = np.zeros(len(work))
        np.maximum.at(self._temporary, work.task_of[work.nodes], found.temporary[work.nodes])
        # Each tensor's task; and each wire's buffer, or -1.
        self._owner = work.task_of[graph.outputs.owners]
        tensors = np.where(work.port == CONTROL_PORT, -1, graph.edge_tensors[work.edge])
        self._carried = np.append(found.of_tensor, -1)[tensors]
        buffer = np.concatenate([found.of_tensor, self._carried[work.wire]])
        task = np.concatenate([self._owner, work.reader])
        counts = (task >= 0) & (np.append(found.sizes * (self._owner >= 0), 0)[buffer] > 0)
        self._buffer, self._user, _ = distinct_pairs(buffer[counts], task[counts])

    def least_needed(self) -> Floats:
        """By each task while it runs, wherever it is: its inputs, outputs and temporary memory."""
        assert self.buffers
        sizes = (self.buffers.sizes * self.buffers.is_allocated)[self._buffer]
        return np.bincount(self._user, sizes, len(self._work)) + self._temporary

    def under(
        self, schedule: Schedule, machine: Machine, is_drawn: bool = False
    ) -> dict[int, DeviceMemory]:
        """By the places of the devices that run anything. Empty if the graph gives no sizes.

        It has a point at each start, where the peaks are; and if it `is_drawn`, at each end too.
        """
        if not (found := self.buffers):
            return {}
        work, at, skip = self._work, schedule.placement, schedule.transfers
        ends = np.flatnonzero((schedule.length > 0) & is_drawn)
        item = np.append(np.arange(len(schedule.start)), ends)
        times = np.append(schedule.start, schedule.end[ends])
        order = np.lexsort(
            (np.concatenate([np.full(skip, -1), work.rank, np.full(len(ends), -2)]), times)
        )
        step = np.argsort(order)[: len(schedule.start)]
        until = np.maximum(step, np.searchsorted(times[order], schedule.end) - 1)
        # A transfer uses its buffer at both ends.
        sent = np.flatnonzero(np.append(self._owner, -1)[self._carried[schedule.wire]] >= 0)
        wires = schedule.wire[sent]
        buffer, device, which = distinct_pairs(
            np.concatenate([self._buffer, *[self._carried[wires]] * 2]),
            np.concatenate([at[self._user], at[work.maker[wires]], schedule.target[sent]]),
        )
        items = np.concatenate([self._user + skip, sent, sent])
        first, last = np.full(len(buffer), len(order)), np.zeros(len(buffer), np.int64)
        np.minimum.at(first, which, step[items])
        np.maximum.at(last, which, until[items])
        if found.piled:
            piled, readers = np.isin(buffer, found.of_piles), work.task_of[found.piled.readers]
            last[piled] = np.maximum(last[piled], until[readers[readers >= 0] + skip].max())
        size = found.sizes[buffer] * (
            found.is_allocated[buffer] | (at[self._owner[buffer]] != device)
        )
        owners = work.graph.outputs.owners
        held = owners[buffer], buffer - np.searchsorted(owners, owners[buffer]), size
        places = np.concatenate([schedule.target, at])[item[order]]
        nodes = np.concatenate([work.producer[schedule.wire], work.first])[item[order]]
        result = {}
        for place in np.flatnonzero(np.bincount(at)).tolist():
            steps, here, own = (
                np.flatnonzero(places == place),
                (device == place) & (size > 0),
                at == place,
            )
            spans, ran = (first[here], last[here]), (step[skip:][own], until[skip:][own])
            result[place] = DeviceMemory(
                str(machine.devices[place]),
                nodes[steps],
                in_use(steps, *spans, size[here]),
                in_use(steps, *ran, self._temporary[own]),
                float(self.kept[own].sum()),
                partial(alive_at, (held[0][here], held[1][here], size[here]), spans, steps),
                times[order[steps]] / 1000,
                predicted_step=schedule.step / 1000,
            )
        return result
