"""The three ways in which a run holds its graph."""

from abc import abstractmethod
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, filterfalse
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from costviewer.builder.changes import Change, Transaction
from costviewer.graph import metrics
from costviewer.graph.arrays import Ints, ints
from costviewer.graph.model import Graph, Path, Structure
from costviewer.graph.problems import Problem
from costviewer.graph.side_record import SideRecord
from costviewer.graph.tensors import Outputs
from costviewer.graph.trace import Trace
from costviewer.kinds import checks
from costviewer.kinds.cost_graph import excerpts, reading
from costviewer.kinds.cost_graph.adapter import CostAdapter
from costviewer.kinds.cost_graph.cost_editor import CostEditor
from costviewer.kinds.editor import Editor
from costviewer.kinds.excerpt import Excerpt
from costviewer.kinds.graph_def.adapter import GraphAdapter
from costviewer.kinds.graph_def.graph_editor import GraphEditor
from costviewer.kinds.graph_def.references import colocations, follow_in_nodes, mentioning
from costviewer.kinds.kind import Adapter
from costviewer.kinds.reader import origins_after, overlap
from costviewer.kinds.run_metadata import joining, trace, turns
from costviewer.kinds.run_metadata.beside import Beside
from costviewer.kinds.run_metadata.observed import observed
from costviewer.kinds.together import Bond
from costviewer.kinds.value_editor import ValueEditor
from costviewer.progress import Pause
from costviewer.schema.graph_pb2 import GraphDef
from costviewer.schema.run_metadata_pb2 import StepStats

_BESIDE = WeakKeyDictionary[Structure, Beside]()


def _rename_in_trace(editor: Editor, old: str, new: str) -> None:
    for device, stats in enumerate(editor.read(("step_stats", "dev_stats"))):
        for index, record in enumerate(stats.node_stats):
            name = record.node_name
            if name.startswith(old) and name[len(old) : len(old) + 1] in ("", ":", "#"):
                path = ("step_stats", "dev_stats", device, "node_stats", index)
                editor.raw_builder(path).set("node_name", new + name[len(old) :])


def _renames(
    old: str, new: str, traced: Trace | None, listed: Container[str] = ()
) -> list[tuple[str, str]]:
    """What a removed node has left under the new name steps aside, or the two would add up."""

    def is_taken(name: str) -> bool:
        return name in listed or bool(traced and name in traced.names)

    if not (is_taken(new) and is_taken(old)):
        return [(old, new)]
    aside = next(filterfalse(is_taken, (f"{new}_removed{n or ''}" for n in count())))
    return [(new, aside), (old, new)]


class _RunCostEditor(CostEditor):
    def finish(self) -> None:
        super().finish()
        if self.first_graph.own_times:
            self._keep_loop_times()

    def _keep_loop_times(self) -> None:
        """Where the file would no longer tell one turn from all, it gets the times of all turns."""
        before, now, key = self.first_graph, self.graph, metrics.TIME.key
        was = ints(before.structure.index.get(name, -1) for name in now.names)
        written, shown = now.as_recorded().costs[key].values, now.costs[key].values
        is_kept = (was >= 0) & (before.as_recorded().costs[key].values[was] == written)
        wanted = np.where(is_kept, before.costs[key].values[was], written)
        if (shown != wanted)[was >= 0].any():
            for node in np.flatnonzero(wanted != written).tolist():
                self.raw_builder(self.path_of(now.structure, node)).set(key, int(wanted[node]))

    def renamed(self, before: Structure, node: int, name: str) -> None:
        """Ops and traced times are joined by name, so the name changes there too."""
        super().renamed(before, node, name)
        beside = _BESIDE[before]
        for old, new in _renames(before.names[node], name, beside.trace, beside.ops):
            self._rename_beside(old, new)

    def _rename_beside(self, old: str, name: str) -> None:
        _rename_in_trace(self, old, name)
        for index, partition in enumerate(self.read(("partition_graphs",))):
            nodes_path = ("partition_graphs", index, "node")
            found = mentioning(partition.node, [old])
            for place, node_def in found:
                if node_def.name == old:
                    self.raw_builder((*nodes_path, place)).set("name", name)
            follow_in_nodes(self, nodes_path, {old: name}, found)


class _Traced(Adapter):
    """Reads the trace once, and again only after an edit of the trace itself."""

    @abstractmethod
    def with_trace(self, root: Any, traced: Trace | None) -> Graph: ...

    def known_names(self, root: Any) -> set[str]:
        return {node.name for partition in root.partition_graphs for node in partition.node}

    def _read_trace(self, root: Any) -> Trace | None:
        traced = trace.read(root.step_stats, self.known_names(root))
        return traced and replace(traced, observed=observed(traced, root.step_stats))

    def read(self, root: Any) -> Graph:
        return self.with_trace(root, self._read_trace(root))

    def restructured(self, root: Any, graph: Graph, changes: Sequence[Change]) -> Graph:
        if any(overlap(change.path, ("step_stats",)) for change in changes):
            return self.read(root)
        return self.with_trace(root, graph.trace)


def _with_own_outputs(graph: Graph, stats: StepStats) -> Graph:
    """The cost graph may have given a node the outputs of its namesake in a function.

    A size that no record of its name has was edited, and stays.
    """
    traced = graph.trace
    assert traced
    nodes = np.flatnonzero(turns.has_namesake(traced) & graph.structure.operations)
    if not len(nodes):
        return graph
    own = joining.traced_outputs(graph, joining.first_records(traced, stats))
    by_node, written = list(graph.outputs.by_node), traced.records.name.codes[traced.first]
    for node in nodes.tolist():
        namesakes = np.flatnonzero(written == written[traced.of_node[node]]).tolist()
        sizes = {size for at in namesakes for _, size in traced.observed[at].sizes}
        if not sizes or all(each.size <= 0 or each.size in sizes for each in by_node[node]):
            by_node[node] = own[node]
    return replace(graph, outputs=Outputs(by_node))


class RunCostAdapter(_Traced, CostAdapter):
    """The cost graph, with ops from the partition graphs or the trace."""

    def __init__(self, side: SideRecord | None = None) -> None:
        super().__init__(("cost_graph",))
        self.side = side

    def reads(self, path: Path) -> bool:
        return path[:2] != ("cost_graph", "cost") and path[:1] != ("session_metadata",)

    def with_trace(self, root: Any, traced: Trace | None) -> Graph:
        beside = Beside.of(traced, self.node_defs(root))
        graph = reading.read(root.cost_graph.node, self.nodes_path, beside.transfers)
        return self._joined(root, graph, beside)

    def restructured(self, root: Any, graph: Graph, changes: Sequence[Change]) -> Graph:
        origins = origins_after(changes, graph.structure.node_lists)
        beside = _BESIDE[graph.structure].after(changes)
        if origins is None or beside is None:
            return super().restructured(root, graph, changes)
        nodes, old = root.cost_graph.node, graph.as_recorded()
        graph = reading.read_again(nodes, self.nodes_path, old, origins, beside.transfers)
        return self._joined(root, graph, beside)

    def _read_trace(self, root: Any) -> Trace | None:
        """A profile's records tell only times."""
        if self.side and self.side.spread is None:
            return trace.read(root.step_stats, self.known_names(root))
        return super()._read_trace(root)

    def _joined(self, root: Any, graph: Graph, beside: Beside) -> Graph:
        _BESIDE[graph.structure], traced = beside, beside.trace
        graph = beside.with_instructions(replace(graph, ops=beside.ops_of(graph.names)))
        if side := self.side:
            graph = replace(graph, side=side, time_source=side.source, may_count_one_turn=False)
            if side.spread is None:
                return replace(graph, trace=traced and joining.by_name(graph, traced))
        if not traced:
            return graph
        graph = joining.with_times(graph, traced, metrics.TRACED.key)
        return self._corrected(root, graph)

    def _corrected(self, root: Any, graph: Graph) -> Graph:
        """With what the trace knows better than the cost graph."""
        if not graph.trace or (self.side and self.side.spread is None):
            return graph
        graph = _with_own_outputs(graph, root.step_stats)
        return graph if self.side else turns.corrected(graph)

    def node_defs(self, root: Any) -> Iterator[Any]:
        return (node for partition in root.partition_graphs for node in partition.node)

    def bonds(self, root: Any, graph: Graph, pause: Pause) -> Iterator[Bond]:
        yield from super().bonds(root, graph, pause)
        index = graph.structure.index
        for node in self.node_defs(root):
            for other in colocations(node):
                if node.name in index and other in index:
                    yield Bond(index[other], index[node.name], is_variable=False)

    def known_names(self, root: Any) -> set[str]:
        return super().known_names(root) or {node.name for node in root.cost_graph.node}

    def reread(self, root: Any, graph: Graph, touched: Mapping[str, set[int]]) -> Graph:
        return self._corrected(root, super().reread(root, graph.as_recorded(), touched))

    def related(self, root: Any, graph: Graph, node: int) -> list[tuple[str, Path]]:
        """An instruction's `NodeDef` tells what it was compiled from, and what is fused in it."""
        for index, partition in enumerate(root.partition_graphs if graph.origins else ()):
            for place, node_def in enumerate(partition.node):
                if node_def.name == graph.names[node]:
                    return [("instruction", ("partition_graphs", index, "node", place))]
        return []

    def editor(self, transaction: Transaction, graph: Graph) -> Editor:
        return _RunCostEditor(self, transaction, graph)


class _TracedGraphEditor(GraphEditor):
    def renamed(self, before: Structure, node: int, name: str) -> None:
        super().renamed(before, node, name)
        for old, new in _renames(before.names[node], name, self.first_graph.trace):
            _rename_in_trace(self, old, new)


class TracedGraphAdapter(_Traced, GraphAdapter):
    """Partition graphs, with costs from the trace if there is one."""

    def reads(self, path: Path) -> bool:
        return path[:1] != ("session_metadata",)

    def with_trace(self, root: Any, traced: Trace | None) -> Graph:
        graph = GraphAdapter.read(self, root)
        return joining.with_costs(graph, traced, root.step_stats) if traced else graph

    def reread(self, root: Any, graph: Graph, touched: Mapping[str, set[int]]) -> Graph:
        if "attr" in touched:
            return self.with_trace(root, graph.trace)
        return super().reread(root, graph, touched)

    def editor(self, transaction: Transaction, graph: Graph) -> Editor:
        return _TracedGraphEditor(self, transaction, graph)


class TraceAdapter(_Traced):
    """Nothing but a trace, and perhaps the graph that its event file has beside it."""

    def __init__(self, beside: GraphDef | None = None) -> None:
        self.beside = beside

    def with_trace(self, root: Any, traced: Trace | None) -> Graph:
        graph = joining.graph_of(traced, self.beside)
        return joining.with_costs(graph, traced, root.step_stats) if traced else graph

    def graph_problems(self, graph: Graph) -> Iterator[Problem]:
        yield from checks.duplicate_names(graph)
        yield from checks.negative_times(graph)

    def excerpt(self, root: Any, graph: Graph, nodes: Ints, stands_alone: bool) -> Excerpt:
        return excerpts.excerpt(graph, nodes, stands_alone, partial(excerpts.described, graph))

    def editor(self, transaction: Transaction, graph: Graph) -> Editor:
        why = "this graph is rebuilt from a trace, so it can't be edited"
        return ValueEditor(self, transaction, graph, why)
