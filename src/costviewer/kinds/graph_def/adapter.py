"""The place of a `GraphDef` or of a library function in a message, and what is a problem in it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from costviewer.builder.changes import Transaction, follow
from costviewer.graph.model import Graph, Path
from costviewer.graph.problems import Problem
from costviewer.graph.tensors import Outputs
from costviewer.graph.text import quoted
from costviewer.kinds import checks
from costviewer.kinds.editor import Editor
from costviewer.kinds.graph_def import reading
from costviewer.kinds.graph_def.graph_editor import FunctionEditor, GraphEditor
from costviewer.kinds.graph_def.op_checks import signature_problems
from costviewer.kinds.kind import Adapter
from costviewer.kinds.reader import overlap
from costviewer.ops.roles import RECEIVES, SENDS
from costviewer.ops.signatures import OUTPUT_COUNTS
from costviewer.progress import Pause
from costviewer.schema.graph_pb2 import GraphDef, NodeDef


def _entry(root: Any, graph: Graph, node: int) -> Any:
    return follow(root, graph.structure.path_of(node) or ())


class _NodeDefAdapter(Adapter):
    value_fields = frozenset({"device", "attr", "experimental_debug_info", "experimental_type"})
    input_fields = frozenset({"input"})

    def __init__(self, lists: Sequence[Path]) -> None:
        self.lists = lists

    def reads(self, path: Path) -> bool:
        return any(overlap(path, nodes) for nodes in self.lists)

    def reread(self, root: Any, graph: Graph, touched: Mapping[str, set[int]]) -> Graph:
        node_def, attributed = partial(_entry, root, graph), touched.get("attr", ())
        if any(graph.ops[node] in SENDS | RECEIVES for node in attributed):
            return self.read(root)
        by_node = list(graph.outputs.by_node)
        for node in attributed:
            by_node[node] = reading.outputs_of(node_def(node))
        moved = {node: node_def(node).device for node in touched.get("device", ())}
        return replace(graph, devices=graph.devices.replaced(moved), outputs=Outputs(by_node))

    def node_defs(self, root: Any) -> Iterator[Any]:
        entries = (entry for path in self.lists for entry in follow(root, path))
        return (entry for entry in entries if isinstance(entry, NodeDef))

    def mentions(self, root: Any, graph: Graph, node: int) -> list[str]:
        entry = _entry(root, graph, node)
        if not isinstance(entry, NodeDef):
            return []
        values = [entry.attr[key] for key in sorted(entry.attr)]
        return [entry.op, *(f.name for value in values for f in (value.func, *value.list.func))]

    def graph_problems(self, graph: Graph) -> Iterator[Problem]:
        counts = np.array([OUTPUT_COUNTS.get(op, -1) for op in graph.ops.names], np.int64)
        # A trace leaves out the outputs that were dead, so it can't tell which ports exist.
        listed = (graph.declared_outputs or graph.outputs).counts
        yield from checks.dangling_inputs(graph)
        yield from checks.missing_ports(graph, np.where(listed, listed, counts[graph.ops.codes]))
        yield from checks.duplicate_names(graph)
        yield from checks.stray_cycles(graph)
        yield from checks.negative_times(graph)

    def message_problems(self, root: Any, graph: Graph, pause: Pause) -> Iterator[Problem]:
        def node_def(node: int) -> Any:
            pause()
            return _entry(root, graph, node)

        return signature_problems(graph, node_def)


class GraphAdapter(_NodeDefAdapter):
    """One `GraphDef`, or several that are the partitions of one graph."""

    def __init__(self, graphs: Sequence[Path]) -> None:
        super().__init__([(*path, "node") for path in graphs])

    def read(self, root: Any) -> Graph:
        return reading.read([(path, follow(root, path)) for path in self.lists], partitioned=True)

    def editor(self, transaction: Transaction, graph: Graph) -> Editor:
        return GraphEditor(self, transaction, graph)


class FunctionAdapter(_NodeDefAdapter):
    def __init__(self, path: Path) -> None:
        super().__init__([(*path, "signature", "input_arg"), (*path, "node_def")])
        self.path = path

    def reads(self, path: Path) -> bool:
        return overlap(path, self.path)

    def read(self, root: Any) -> Graph:
        graph = reading.read([(path, follow(root, path)) for path in self.lists], partitioned=False)
        structure = graph.structure
        returned = (reading.split_input(text)[1] for text in follow(root, self.path).ret.values())
        results = {structure.index[name]: "result" for name in returned if name in structure.index}
        return replace(graph, structure=replace(structure, roles={**results, **structure.roles}))

    def editor(self, transaction: Transaction, graph: Graph) -> Editor:
        return FunctionEditor(self, transaction, graph)

    def message_problems(self, root: Any, graph: Graph, pause: Pause) -> Iterator[Problem]:
        yield from super().message_problems(root, graph, pause)
        function = follow(root, self.path)
        for what, entries in (("result", function.ret), ("control return", function.control_ret)):
            for key, text in sorted(entries.items()):
                if reading.split_input(text)[1] not in graph.structure.index:
                    yield checks.error(
                        None, f"The {what} {quoted(key)} names no node: {quoted(text)}."
                    )
        for result in function.signature.output_arg:
            if result.name not in function.ret:
                yield checks.error(None, f"The result {quoted(result.name)} has no entry in ret.")


def library_adapters(graph: GraphDef, path: Path) -> dict[str, Adapter]:
    return {
        function.signature.name: FunctionAdapter((*path, "library", "function", index))
        for index, function in enumerate(graph.library.function)
    }


def library_facts(graph: GraphDef) -> list[tuple[str, str]]:
    count = len(graph.library.function)
    return [("Library functions", f"{count:,}")] if count else []
