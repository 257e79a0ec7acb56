"""A timeline with its colours, marks and words."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from costviewer.analysis.layers.model import layers
from costviewer.analysis.rollups import labels_by
from costviewer.analysis.timeline import Row, Timeline, timeline
from costviewer.errors import Error
from costviewer.graph.arrays import Ints, Mask, ints
from costviewer.graph.model import Graph
from costviewer.graph.trace import Copy, Role, Trace
from costviewer.graph.units import Unit, readable
from costviewer.present.categories import Categories, telling_nodes
from costviewer.present.heat import BY_CATEGORY, Heat
from costviewer.present.themes import OTHER_CATEGORY, Colours, Theme, rgb
from costviewer.session.heat_choice import Colouring
from costviewer.session.tab import Tab

NO_TRACE = (
    "This file has no trace, so it does not tell when its operations ran. "
    "“costviewer capture” measures one, as does a run with trace_level=FULL_TRACE."
)
_DIMMED = 0.78


@dataclass(frozen=True, eq=False)
class TimelinePicture:
    timeline: Timeline
    graph: Graph
    colouring: Colouring
    theme: Theme
    # If either is given, all other nodes are dimmed.
    lit: Ints | None = None
    critical: Ints | None = None
    selected: Ints = field(default_factory=ints)

    @property
    def trace(self) -> Trace:
        assert self.graph.trace
        return self.graph.trace

    @cached_property
    def heat(self) -> Heat | None:
        metric, column = self.colouring.metric, self.colouring.column
        if not (metric and column):
            return None
        return Heat.of(metric, column.floats, self.colouring.scale, self.theme)

    @cached_property
    def categories(self) -> Categories | None:
        key = self.colouring.key if self.colouring.key in BY_CATEGORY else "device"
        if self.heat and self.colouring.key not in BY_CATEGORY:
            return None
        labels = labels_by(self.graph, key)
        shown = labels.codes[telling_nodes(layers(self.graph), key)]
        return Categories.of(labels, shown, key, self.theme)

    @cached_property
    def _fills(self) -> Colours:
        """Each node's; then that of a copy, and that of what is no node's."""
        if self.categories:
            fills = self.categories.colours[self.categories.labels.codes]
        else:
            assert self.heat and self.colouring.column
            fills = self.heat.fills(self.colouring.column.floats)
        fills = np.vstack([fills, rgb(self.theme.crossing), rgb(OTHER_CATEGORY)])
        if bright := [each for each in (self.lit, self.critical) if each is not None]:
            is_dim = ~self._has(np.concatenate(bright), extra=2)
            fills[is_dim] = fills[is_dim] * (1 - _DIMMED) + rgb(self.theme.paper) * _DIMMED
        return fills

    def _has(self, nodes: Ints, extra: int = 1) -> Mask:
        found = np.zeros(len(self.graph) + extra, bool)
        found[nodes] = True
        return found

    def fills(self, records: Ints) -> Colours:
        is_copy = self.trace.records.role[records] == Role.COPY
        return self._fills[np.where(is_copy, -2, self.trace.node_of_record[records])]

    @cached_property
    def underlined(self) -> list[tuple[str, list[Row]]]:
        """Colours, each with the events of every row that have a line of it under them."""
        marks = (self.theme.critical, self.critical), (self.theme.accent, self.lit)
        found = []
        for colour, nodes in (*marks, (self.theme.accent, self.selected)):
            if nodes is not None and len(nodes):
                is_marked = self._has(nodes)[self.trace.node_of_record]
                found.append(
                    (colour, [row.only(is_marked[row.records]) for row in self.timeline.rows])
                )
        return found

    @cached_property
    def _copies(self) -> dict[int, Copy]:
        return {record: copy for copy in self.trace.copies for record in copy.records}

    def name(self, record: int) -> str:
        records = self.trace.records
        if copy := self._copies.get(record):
            return f"{copy.producer} {copy.direction}".strip()
        operation = int(records.operation[record])
        return self.trace.names[operation] if operation >= 0 else records.name[record]

    def nodes_of(self, records: Ints) -> Ints:
        """A copy stands for the node whose tensor it is."""
        index, are_copies = (
            self.graph.structure.index,
            self.trace.records.role[records] == Role.COPY,
        )
        copied = (self._copies[record].producer for record in records[are_copies].tolist())
        nodes = np.union1d(
            self.trace.node_of_record[records], ints(index.get(n, -1) for n in copied)
        )
        return np.compress(np.append(self.graph.structure.operations, False)[nodes], nodes)

    def details(self, row: Row, event: int) -> list[str]:
        """A title, then a few lines."""
        record, trace = int(row.records[event]), self.trace
        node, operation = int(trace.node_of_record[record]), int(trace.records.operation[record])
        own, start = (
            readable(t, Unit.MICROSECONDS) for t in (trace.records.micros[record], row.start[event])
        )
        lines = [self.name(record), f"{own}, starting after {start}"]
        if (copy := self._copies.get(record)) and copy.size:
            speed = f", {copy.size / copy.micros / 1000:.3g} GB/s" if copy.micros else ""
            lines.append(readable(copy.size, Unit.BYTES) + speed)
        if node >= 0 and trace.of_node[node] == operation:
            lines.append(self.graph.ops[node])
            column, turns = self.colouring.column, int(trace.turns[operation])
            lines += [f"One of {turns:,} runs"] * (turns > 1)
            if self.heat and column and (value := column[node]) is not None:
                lines.append(f"{self.heat.metric.title}: {self.heat.text(value)}")
        return list(filter(None, lines))


def has_timeline(graph: Graph) -> bool:
    return bool(graph.trace and graph.trace.step_time is not None)


def plain_timeline(graph: Graph, colouring: Colouring, theme: Theme) -> TimelinePicture:
    if not (graph.trace and has_timeline(graph)):
        raise Error(f"there is no timeline to show. {NO_TRACE}")
    return TimelinePicture(timeline(graph.trace), graph, colouring, theme)


def timeline_of(tab: Tab, theme: Theme) -> TimelinePicture:
    analyses = tab.results.analyses
    path = analyses.critical_path if analyses and tab.heat.shows_critical_path else None
    return replace(
        plain_timeline(tab.graph, tab.heat.colouring, theme),
        lit=tab.query.matches,
        critical=path.nodes if path else None,
        selected=tab.selection.nodes,
    )
