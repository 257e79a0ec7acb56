"""Every analysis of one state of a graph, and how its headline figures differ from another's."""

from dataclasses import dataclass
from typing import NamedTuple

from costviewer.analysis.critical_path import CriticalPath, critical_path
from costviewer.analysis.memory import Memory, memory
from costviewer.analysis.traffic import Traffic, traffic
from costviewer.graph.devices import Topology
from costviewer.graph.metrics import TIME
from costviewer.graph.model import Graph
from costviewer.graph.units import Unit
from costviewer.progress import Progress, quietly


class Figure(NamedTuple):
    title: str
    unit: Unit


FIGURES = {
    "total_time": Figure("Total time", Unit.MICROSECONDS),
    "critical_path": Figure("Critical path", Unit.MICROSECONDS),
    "busiest_device": Figure("Busiest device", Unit.MICROSECONDS),
    "peak_memory": Figure("Peak memory", Unit.BYTES),
    "transfer_bytes": Figure("Traffic", Unit.BYTES),
}


@dataclass(frozen=True, eq=False)
class Analyses:
    graph: Graph
    critical_path: CriticalPath | None
    memory: Memory | None
    traffic: Traffic

    @classmethod
    def of(
        cls, graph: Graph, topology: Topology | None, progress: Progress = quietly
    ) -> "Analyses":
        path = critical_path(graph)
        progress("Analysing", 0.4)
        estimate = memory(graph)
        progress("Analysing", 0.8)
        return cls(graph, path, estimate, traffic(graph, topology))

    @property
    def busiest_device(self) -> str | None:
        loads = self.traffic.loads
        if not any(loads):
            return None
        return str(self.traffic.devices[loads.index(max(filter(None, loads)))].name)

    @property
    def figures(self) -> dict[str, int | None]:
        """By the keys of FIGURES. None where the file can't tell."""
        times = self.graph.column(TIME.key)
        return {
            "total_time": times.total if times else None,
            "critical_path": self.critical_path.length if self.critical_path else None,
            "busiest_device": max(filter(None, self.traffic.loads), default=None),
            "peak_memory": self.memory.peak if self.memory else None,
            "transfer_bytes": self.traffic.total_bytes,
        }
