"""Finds the nodes of one graph in another, by name."""

import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count, repeat

import numpy as np

from costviewer.analysis.layers.names import as_written
from costviewer.graph.arrays import Ints, Mask, ints
from costviewer.graph.columns import Column, Labels
from costviewer.graph.devices import device_name
from costviewer.graph.metrics import TIME
from costviewer.graph.model import Graph
from costviewer.graph.tensors import Outputs, completed
from costviewer.graph.text import quoted
from costviewer.graph.units import percent
from costviewer.kinds.graph_def.inlining import uncounted


def counterparts(names: Sequence[str], others: Sequence[str]) -> Ints:
    """Each name's place among the others, or -1. Repeats of a name pair off in order."""
    index = dict(zip(others, range(len(others)), strict=True))
    found = ints(map(index.get, names, repeat(-1)))
    if len(index) == len(others) and np.bincount(found + 1)[1:].max(initial=0) <= 1:
        return found
    places: dict[str, list[int]] = {}
    for place in reversed(range(len(others))):
        places.setdefault(others[place], []).append(place)
    return ints(left.pop() if (left := places.get(name)) else -1 for name in names)


def _alike_at_first(names: Sequence[str], others: Sequence[str]) -> int:
    unlike = compress(count(), map(operator.is_not, names, others))
    return next(unlike, min(len(names), len(others)))


def after_edits(names: Sequence[str], earlier: Sequence[str]) -> Ints:
    """As `counterparts`, but quick where few nodes changed: the others keep their very strings."""
    head = _alike_at_first(names, earlier)
    tail = _alike_at_first(names[head:][::-1], earlier[head:][::-1])
    between = counterparts(names[head : len(names) - tail], earlier[head : len(earlier) - tail])
    last = np.arange(len(earlier) - tail, len(earlier))
    return np.concatenate([np.arange(head), between + head * (between >= 0), last])


@dataclass(frozen=True, eq=False)
class Match:
    """Where a graph's nodes are in a measurement of it."""

    measured: Ints
    prefix: str

    def describe(self, costs: Graph) -> str:
        matched = int((self.measured >= 0).sum())
        prefix = f", under the prefix {quoted(self.prefix)}" if self.prefix else ""
        share = self.share(costs)
        shown = f"{share:.1%}" if share > 0.1 else percent(share)
        return (
            f"{matched:,} of {len(self.measured):,} nodes and {shown} of the cost matched{prefix}"
        )

    def share(self, costs: Graph) -> float:
        times = costs.column(TIME.key)
        return times.taken(self.measured).total / times.total if times and times.total else 0


def match(
    graph: Graph, costs: Graph, former_names: Mapping[str, str], first_names: Sequence[str] = ()
) -> Match:
    """A call puts its own name before those of its function's nodes; the commonest is taken.

    A node that is not among the `first_names`, those that the file was opened with, has no costs.
    """
    index = costs.structure.index
    names = [former_names.get(name, name) for name in graph.names]
    # A new node that takes the name which another gave up does not take its costs.
    given_up = {former_names[name] for name in graph.names if name in former_names}
    is_new = [name in given_up and name not in former_names for name in graph.names]
    if first_names and first_names is not graph.names:
        opened = set(first_names)
        is_new = [new or name not in opened for new, name in zip(is_new, names, strict=True)]
    own, votes = set(names), Counter[str]()
    for name in costs.names:
        cut = 0
        while name[cut:] not in own and (cut := name.find("/", cut) + 1):
            pass
        if name[cut:] in own:
            votes[name[:cut]] += 1
    prefix = votes.most_common(1)[0][0] if votes else ""
    places = ints(index.get(prefix + name, index.get(name, -1)) for name in names)
    if graph.structure.is_expanded:
        places = _inside_calls(names, costs, places)
    return Match(np.where(is_new, -1, places), prefix)


def _inside_calls(names: Sequence[str], costs: Graph, places: Ints) -> Ints:
    """TensorFlow numbers the bodies that it inlines, and may leave out the names of their calls."""
    for plain in (uncounted, lambda name: as_written(uncounted(name))):
        left, open_nodes = np.setdiff1d(np.arange(len(costs)), places), np.flatnonzero(places < 0)
        found = counterparts(
            [plain(names[node]) for node in open_nodes.tolist()],
            [plain(costs.names[node]) for node in left.tolist()],
        )
        places[open_nodes] = np.append(left, -1)[found]
    return places


def _is_placed(graph: Graph) -> bool:
    """Devices that are all named in full are no requests."""
    return all(name == device_name(name).in_full for name in graph.devices.names)


def joined(graph: Graph, costs: Graph, found: Match, source: str, moved: Mask) -> Graph:
    """The graph with the measurement's costs, tensors and devices, but where a node was `moved`."""
    places, operations = found.measured.tolist(), graph.structure.operations

    def taken(column: Column) -> Column:
        return column.taken(found.measured).only(operations)

    outputs = [
        completed(costs.outputs.by_node[place], own) if place >= 0 else own
        for place, own in zip(places, graph.outputs.by_node, strict=True)
    ]
    if _is_placed(graph):
        moved = moved | (
            graph.devices.tolist() != np.append(costs.devices.tolist(), "")[places]
        ) & (found.measured >= 0)
    devices = (
        own if is_moved or place < 0 else costs.devices[place] or own
        for place, own, is_moved in zip(places, graph.devices.tolist(), moved.tolist(), strict=True)
    )
    guessed = np.isin(found.measured, list(costs.inaccurate))
    result = replace(
        graph,
        costs={key: taken(column) for key, column in costs.costs.items()},
        outputs=Outputs(outputs),
        devices=Labels.of(devices),
        inaccurate=frozenset(np.flatnonzero(guessed).tolist()),
        trace=costs.trace and costs.trace.taken(np.where(operations, found.measured, -1)),
        time_source=f"{source}: {costs.time_source}",
        may_count_one_turn=costs.may_count_one_turn,
        side=costs.side
        and replace(costs.side, no_path=costs.side.no_path * costs.side.has_edges, has_edges=True),
        own_times=costs.own_times and taken(costs.own_times),
    )
    is_as_it_ran = costs.trace and costs.trace.footprint == costs.footprint and not moved.any()
    return result.as_measured() if is_as_it_ran else result
