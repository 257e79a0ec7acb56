"""`OptimizedFunctionGraph`: a function's graph as TensorFlow caches it."""

from collections.abc import Iterator
from operator import methodcaller
from typing import Any

from costviewer.builder.changes import Transaction
from costviewer.graph.devices import device_name, spelled_like
from costviewer.graph.model import Graph, Path
from costviewer.graph.problems import Fix, Problem
from costviewer.graph.tensors import type_text
from costviewer.graph.text import quoted, shortened
from costviewer.graph.units import Unit, readable
from costviewer.kinds import checks
from costviewer.kinds.editor import Editor
from costviewer.kinds.graph_def import blank_graph
from costviewer.kinds.graph_def.adapter import GraphAdapter, library_adapters, library_facts
from costviewer.kinds.graph_def.function_checks import index_problems
from costviewer.kinds.graph_def.graph_editor import GraphEditor
from costviewer.kinds.graph_def.placement import LOCAL_CPU
from costviewer.kinds.graph_def.references import Renames, follow_in_debug_info, follow_in_keys
from costviewer.kinds.kind import Kind
from costviewer.progress import Pause
from costviewer.schema.graph_pb2 import OptimizedFunctionGraph
from costviewer.schema.tensor_pb2 import DT_RESOURCE

_GRAPH = ("function_graph",)
_CONTROL_RETURNS = "node_name_to_control_ret"


class _Editor(GraphEditor):
    def device_for(self, device: str) -> str:
        if device_name(device).number < 0:
            return self._usual_device()
        return spelled_like(device, [*self.graph.devices.names, LOCAL_CPU])

    def _usual_device(self) -> str:
        return super()._usual_device() or LOCAL_CPU

    def _follow(self, nodes_path: Path, renames: Renames) -> None:
        super()._follow(nodes_path, renames)
        follow_in_keys(self, (), _CONTROL_RETURNS, renames)
        if name := self.read(()).name:
            follow_in_debug_info(self, _GRAPH, name, renames)


class _Adapter(GraphAdapter):
    is_placed = True

    def editor(self, transaction: Transaction, graph: Graph) -> Editor:
        return _Editor(self, transaction, graph)

    def callers_variables(self, root: Any) -> list[int]:
        return [
            number
            for number, node in enumerate(root.function_graph.node)
            if node.op == "_Arg" and "T" in node.attr and node.attr["T"].type == DT_RESOURCE
        ]

    def message_problems(self, root: Any, graph: Graph, pause: Pause) -> Iterator[Problem]:
        yield from super().message_problems(root, graph, pause)
        for op in ("_Arg", "_Retval"):
            yield from index_problems(next(self.bodies(root))[1], op)
        for name, control in sorted(root.node_name_to_control_ret.items()):
            if name not in graph.structure.index:
                fix = Fix("Remove it", methodcaller("remove_item", _CONTROL_RETURNS, name))
                yield checks.error(None, f"The control return {quoted(name)} names no node.", fix)
            elif not control:
                fix = Fix("Name it so", methodcaller("put", _CONTROL_RETURNS, name, name))
                yield checks.error(None, f"The control return of {quoted(name)} is empty.", fix)
        yield from _return_type_problems(root)
        types, declared = len(root.ret_types), root.num_return_nodes
        results = graph.ops.tolist().count("_Retval")
        # Only a warning, as they disagree in one of TensorFlow's own tests.
        if not types == declared == results:
            yield checks.warning(
                None,
                f"Return counts disagree: ret_types has {types}, num_return_nodes is {declared}, "
                f"and the graph has {results} _Retval nodes.",
            )


def _return_type_problems(function: OptimizedFunctionGraph) -> Iterator[Problem]:
    for node in function.function_graph.node:
        if node.op == "_Retval" and "T" in node.attr and "index" in node.attr:
            index, given = node.attr["index"].i, node.attr["T"].type
            if 0 <= index < len(function.ret_types) and function.ret_types[index] != given:
                yield checks.warning(
                    None,
                    f"ret_types has {type_text(function.ret_types[index])} for result {index}, "
                    f"and {quoted(node.name)} returns {type_text(given)}.",
                    Fix(
                        f"Make it {type_text(given)}",
                        methodcaller("put", "ret_types", index, given),
                    ),
                )


def _interface(function: OptimizedFunctionGraph) -> dict[str, str]:
    returns = function.node_name_to_control_ret
    return {
        "ret_types": ", ".join(map(type_text, function.ret_types)),
        "num_return_nodes": str(function.num_return_nodes),
        **{f"{_CONTROL_RETURNS}[{name}]": control for name, control in sorted(returns.items())},
    }


def _facts(function: OptimizedFunctionGraph) -> list[tuple[str, str]]:
    sources = {number: name for name, number in function.OptimizationSource.items()}
    source = sources.get(function.source, str(function.source))
    time = readable(function.optimization_time_usecs, Unit.MICROSECONDS)
    returns = sorted(function.node_name_to_control_ret)
    count = f"{len(returns):,}: " if len(returns) > 3 else ""
    return [
        ("Function", function.name),
        ("Source", source if function.HasField("source") else "not set"),
        ("Optimisation time", time if function.HasField("optimization_time_usecs") else "not set"),
        ("Return types", shortened(", ".join(map(type_text, function.ret_types)), 200) or "none"),
        ("Control returns", shortened(count + ", ".join(returns), 200) or "none"),
        *library_facts(function.function_graph),
    ]


KIND = Kind(
    name="optimized_function",
    title="Optimized function",
    message_type=OptimizedFunctionGraph,
    adapter=lambda message: _Adapter([_GRAPH], is_loaded=True),
    functions=lambda message: library_adapters(message.function_graph, _GRAPH, is_loaded=True),
    facts=_facts,
    interface=_interface,
    blank=lambda: OptimizedFunctionGraph(name="untitled", function_graph=blank_graph()),
    no_costs="An optimized function holds no costs. Attach a cost graph or a run of it "
    "(File ▸ Attach Costs…, or --costs).",
    takes_costs=True,
    is_loaded=True,
)
