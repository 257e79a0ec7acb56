"""How much a captured time varies from step to step."""

import numpy as np

from costviewer.graph.arrays import Ints
from costviewer.graph.columns import Column
from costviewer.graph.metrics import TIME, Metric
from costviewer.graph.model import Graph

_FEWEST_STEPS = 3
# Between these percentiles. Two processes differ by more than the steps of one do.
_RANGE = (10, 90)


def have_noise(old: Graph, new: Graph, metric: Metric | None) -> bool:
    """An edit of one measurement has none."""
    spreads = [graph.side and graph.side.spread for graph in (old, new)]
    steps = (len(next(iter(each.values()))) if each else 0 for each in spreads)
    return metric is TIME and min(steps) >= _FEWEST_STEPS and spreads[0] != spreads[1]


def noise(graph: Graph, keys: Ints, size: int) -> Column:
    """The range of each set of nodes' sum over the steps. Key -1 is in no set."""
    assert graph.side and graph.side.spread
    spread = graph.side.spread
    nodes = [n for n, name in enumerate(graph.names) if name in spread and keys[n] >= 0]
    sums = np.zeros((size, len(next(iter(spread.values())))))
    if nodes:
        np.add.at(sums, keys[nodes], np.array([spread[graph.names[node]] for node in nodes]))
    low, high = np.percentile(sums, _RANGE, axis=1)
    return Column.of(map(round, (high - low).tolist()))


def of_total(old: Graph, new: Graph) -> int:
    return sum(noise(graph, np.zeros(len(graph), np.int64), 1).total for graph in (old, new))
