"""The three ways in which a run holds its graph."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from costviewer.builder.changes import Change, Transaction
from costviewer.errors import Error
from costviewer.graph import metrics
from costviewer.graph.columns import Labels
from costviewer.graph.model import Graph, Path, Structure
from costviewer.graph.problems import Problem
from costviewer.graph.trace import Trace
from costviewer.kinds import checks
from costviewer.kinds.cost_graph import reading
from costviewer.kinds.cost_graph.adapter import CostAdapter
from costviewer.kinds.cost_graph.cost_editor import CostEditor
from costviewer.kinds.editor import Editor
from costviewer.kinds.graph_def.adapter import GraphAdapter
from costviewer.kinds.graph_def.graph_editor import GraphEditor
from costviewer.kinds.graph_def.reading import transfers
from costviewer.kinds.graph_def.references import follow_in_nodes
from costviewer.kinds.kind import Adapter
from costviewer.kinds.reader import overlap
from costviewer.kinds.run_metadata import trace


def _rename_in_trace(editor: Editor, old: str, new: str) -> None:
    for device, stats in enumerate(editor.read(("step_stats", "dev_stats"))):
        for index, record in enumerate(stats.node_stats):
            name = record.node_name
            if name == old or name.startswith((f"{old}:", f"{old}#")):
                path = ("step_stats", "dev_stats", device, "node_stats", index)
                editor.raw_builder(path).set("node_name", new + name[len(old) :])


class _RunCostEditor(CostEditor):
    def renamed(self, before: Structure, node: int, name: str) -> None:
        """Ops and traced times are joined by name, so the name changes there too."""
        super().renamed(before, node, name)
        old = before.names[node]
        _rename_in_trace(self, old, name)
        for index, partition in enumerate(self.read(("partition_graphs",))):
            nodes_path = ("partition_graphs", index, "node")
            for place, node_def in enumerate(partition.node):
                if node_def.name == old:
                    self.raw_builder((*nodes_path, place)).set("name", name)
            follow_in_nodes(self, nodes_path, {old: name})


class _Traced(Adapter):
    """Reads the trace once, and again only after an edit of the trace itself."""

    @abstractmethod
    def with_trace(self, root: Any, traced: Trace | None) -> Graph: ...

    def read(self, root: Any) -> Graph:
        return self.with_trace(root, trace.read(root.step_stats))

    def restructured(self, root: Any, graph: Graph, changes: Sequence[Change]) -> Graph:
        is_touched = any(overlap(change.path, ("step_stats",)) for change in changes)
        return self.read(root) if is_touched else self.with_trace(root, graph.trace)


class RunCostAdapter(_Traced, CostAdapter):
    """The cost graph, with ops from the partition graphs or the trace."""

    def __init__(self) -> None:
        super().__init__(("cost_graph",))

    def reads(self, path: Path) -> bool:
        return path[:2] != ("cost_graph", "cost") and path[:1] != ("session_metadata",)

    def with_trace(self, root: Any, traced: Trace | None) -> Graph:
        node_defs = [node for partition in root.partition_graphs for node in partition.node]
        told = transfers(node_defs) if node_defs else None
        graph = reading.read(root.cost_graph.node, self.nodes_path, told)
        ops = trace.ops_of(traced) | {n.name: n.op for n in node_defs}
        graph = replace(graph, ops=Labels.of(ops.get(name, "") for name in graph.names))
        return trace.with_times(graph, traced, metrics.TRACED.key) if traced else graph

    def editor(self, transaction: Transaction, graph: Graph) -> Editor:
        return _RunCostEditor(self, transaction, graph)


class _TracedGraphEditor(GraphEditor):
    def renamed(self, before: Structure, node: int, name: str) -> None:
        super().renamed(before, node, name)
        _rename_in_trace(self, before.names[node], name)


class TracedGraphAdapter(_Traced, GraphAdapter):
    """Partition graphs, with costs from the trace if there is one."""

    def reads(self, path: Path) -> bool:
        return path[:1] != ("session_metadata",)

    def with_trace(self, root: Any, traced: Trace | None) -> Graph:
        graph = GraphAdapter.read(self, root)
        return trace.with_costs(graph, traced, root.step_stats) if traced else graph

    def reread(self, root: Any, graph: Graph, touched: Mapping[str, set[int]]) -> Graph:
        if "attr" in touched:
            return self.with_trace(root, graph.trace)
        return super().reread(root, graph, touched)

    def editor(self, transaction: Transaction, graph: Graph) -> Editor:
        return _TracedGraphEditor(self, transaction, graph)


class _TraceEditor(Editor):
    def _refuse(self, *arguments: Any, **named: Any) -> NoReturn:
        raise Error("this graph is rebuilt from a trace, so it can't be edited")

    add_input = put_input = input_list = append = copy = _refuse


class TraceAdapter(_Traced):
    """Nothing but a trace."""

    def with_trace(self, root: Any, traced: Trace | None) -> Graph:
        graph = trace.graph_of(traced)
        return trace.with_costs(graph, traced, root.step_stats) if traced else graph

    def graph_problems(self, graph: Graph) -> Iterator[Problem]:
        yield from checks.duplicate_names(graph)
        yield from checks.negative_times(graph)

    def editor(self, transaction: Transaction, graph: Graph) -> Editor:
        return _TraceEditor(self, transaction, graph)
