"""The three ways in which a run holds its graph."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NoReturn

from costviewer.builder.changes import Transaction
from costviewer.errors import Error
from costviewer.graph import metrics
from costviewer.graph.columns import Labels
from costviewer.graph.model import Graph, Path, Structure
from costviewer.graph.problems import Problem
from costviewer.kinds import checks
from costviewer.kinds.cost_graph import reading
from costviewer.kinds.cost_graph.editing import CostEditor
from costviewer.kinds.cost_graph.site import CostSite
from costviewer.kinds.editor import Editor
from costviewer.kinds.graph_def.editing import GraphEditor
from costviewer.kinds.graph_def.reading import transfers
from costviewer.kinds.graph_def.references import follow_in_nodes
from costviewer.kinds.graph_def.site import GraphSite
from costviewer.kinds.kind import Site
from costviewer.kinds.run_metadata import trace


def _rename_in_trace(editor: Editor, old: str, new: str) -> None:
    for device, stats in enumerate(editor.read(("step_stats", "dev_stats"))):
        for index, record in enumerate(stats.node_stats):
            name = record.node_name
            if name == old or name.startswith((f"{old}:", f"{old}#")):
                path = ("step_stats", "dev_stats", device, "node_stats", index)
                editor.plain(path).set("node_name", new + name[len(old) :])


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
                    self.plain((*nodes_path, place)).set("name", name)
            follow_in_nodes(self, nodes_path, {old: name})


class RunCostSite(CostSite):
    """The cost graph, with ops from the partition graphs or the trace."""

    def __init__(self) -> None:
        super().__init__(("cost_graph",))

    def reads(self, path: Path) -> bool:
        return path[:2] != ("cost_graph", "cost") and path[:1] != ("session_metadata",)

    def read(self, root: Any) -> Graph:
        node_defs = [node for partition in root.partition_graphs for node in partition.node]
        told = transfers(node_defs) if node_defs else None
        graph = reading.read(root.cost_graph.node, self.nodes_path, told)
        traced = trace.read(root.step_stats)
        ops = {name: node.op for name, node in traced.items()} | {n.name: n.op for n in node_defs}
        graph = replace(graph, ops=Labels.of(ops.get(name, "") for name in graph.names))
        return trace.with_times(graph, traced, metrics.TRACED.key) if traced else graph

    def editor(self, transaction: Transaction, graph: Graph) -> Editor:
        return _RunCostEditor(self, transaction, graph)


class _TracedGraphEditor(GraphEditor):
    def renamed(self, before: Structure, node: int, name: str) -> None:
        super().renamed(before, node, name)
        _rename_in_trace(self, before.names[node], name)


class TracedGraphSite(GraphSite):
    """Partition graphs, with costs from the trace if there is one."""

    def reads(self, path: Path) -> bool:
        return path[:1] != ("session_metadata",)

    def read(self, root: Any) -> Graph:
        graph, traced = super().read(root), trace.read(root.step_stats)
        return trace.with_costs(graph, traced) if traced else graph

    def reread(self, root: Any, graph: Graph, touched: Mapping[str, set[int]]) -> Graph:
        return self.read(root) if "attr" in touched else super().reread(root, graph, touched)

    def editor(self, transaction: Transaction, graph: Graph) -> Editor:
        return _TracedGraphEditor(self, transaction, graph)


class _TraceEditor(Editor):
    def _refuse(self, *arguments: Any, **named: Any) -> NoReturn:
        raise Error("this graph is rebuilt from a trace, so it can't be edited")

    add_input = put_input = input_list = append = copy = _refuse


class TraceSite(Site):
    """Nothing but a trace."""

    def read(self, root: Any) -> Graph:
        traced = trace.read(root.step_stats)
        return trace.with_costs(trace.graph_of(traced), traced)

    def graph_problems(self, graph: Graph) -> Iterator[Problem]:
        yield from checks.duplicate_names(graph)
        yield from checks.negative_times(graph)

    def editor(self, transaction: Transaction, graph: Graph) -> Editor:
        return _TraceEditor(self, transaction, graph)
