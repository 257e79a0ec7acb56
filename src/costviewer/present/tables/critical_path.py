"""The critical path, in order."""

from itertools import accumulate

import numpy as np

from costviewer.analysis.critical_path import CriticalPath
from costviewer.graph.columns import Column
from costviewer.graph.metrics import TIME
from costviewer.graph.model import Graph
from costviewer.graph.units import Unit, counted, percent, readable
from costviewer.present.table import Table, amounts
from costviewer.present.tables.hotspots import node_columns


def path_table(graph: Graph, path: CriticalPath, times: Column) -> Table:
    places = np.full(len(graph), -1)
    places[path.nodes] = np.arange(len(path.nodes))
    steps = Column.of(range(1, len(path.nodes) + 1)).taken(places)
    ends = Column.of(accumulate(times.values[path.nodes].tolist())).taken(places)
    columns = [
        amounts("Step", steps, Unit.COUNT),
        amounts(TIME.title, times, TIME.unit, with_bars=True),
        amounts("Ends at", ends, TIME.unit, "The time along the path so far."),
    ]
    share = f", {percent(path.length / times.total)} of the work" if times.total else ""
    headline = (
        f"{readable(path.length, TIME.unit)} in {counted(len(path.nodes), 'operation')}"
        f"{share}. Only these are worth speeding up, given enough cores."
    )
    return Table(columns + node_columns(graph), path.nodes, headline)
