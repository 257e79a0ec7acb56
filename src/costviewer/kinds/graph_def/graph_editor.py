"""What must follow an edit in a `GraphDef` or in a library function."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from costviewer.builder.changes import Shift
from costviewer.errors import Error
from costviewer.graph.model import EdgeKind, Path, Structure
from costviewer.graph.text import quoted
from costviewer.kinds.editor import Editor, Source
from costviewer.kinds.graph_def import references
from costviewer.kinds.graph_def.reading import split_input
from costviewer.kinds.graph_def.references import Renames
from costviewer.ops.signatures import COUNTING_OPS, OUTPUT_COUNTS

# TensorFlow refuses other names. A leading underscore is for the nodes that it adds itself.
_VALID_NAME = re.compile(r"[A-Za-z0-9._][A-Za-z0-9_./>\\-]*")


class GraphEditor(Editor):
    def check_name(self, name: Any) -> None:
        super().check_name(name)
        if not _VALID_NAME.fullmatch(name):
            raise Error(
                f"TensorFlow refuses the name {quoted(name)}: use letters, digits and _ . / -"
            )

    def connect(self, node: int, source: Source, slot: int | None, allow_cycle: bool) -> None:
        op, name = self.graph.ops[source.node], quoted(self.graph.names[source.node])
        if source.kind == EdgeKind.DATA and source.port >= OUTPUT_COUNTS.get(op, source.port + 1):
            raise Error(f"{name} is a {op}, which has no output {source.port}")
        super().connect(node, source, slot, allow_cycle)

    def input_list(self, before: Structure, node: int, kind: EdgeKind) -> Path:
        return (*self.path_of(before, node), "input")

    def add_input(self, before: Structure, node: int, source: Source) -> None:
        path = self.path_of(before, node)
        builder = self.raw_builder(path).add("input", self._reference(before, node, source))
        if source.kind == EdgeKind.DATA:
            # TensorFlow wants control inputs last.
            builder.move_item("input", -1, self._data_inputs(path) - 1)

    def put_input(self, before: Structure, node: int, slot: int, source: Source) -> None:
        reference = self._reference(before, node, source)
        self.raw_builder(self.path_of(before, node)).put("input", slot, reference)

    def _data_inputs(self, path: Path) -> int:
        return sum(not text.startswith("^") for text in self.read(path).input)

    def _reference(self, before: Structure, node: int, source: Source) -> str:
        name, parts = before.names[source.node], before.partitions
        if parts is not None and parts[node] != parts[source.node]:
            raise Error(f"{quoted(name)} is in another partition")
        if source.kind == EdgeKind.CONTROL:
            return f"^{name}"
        return f"{name}:{source.port}" if source.port else name

    def entries_shifted(self, shift: Shift) -> None:
        if shift.path[-1] == "input":
            node = self.read(path := shift.path[:-1])
            if node.op in COUNTING_OPS and "N" in node.attr:
                count = max(self._data_inputs(path) - COUNTING_OPS[node.op], 0)
                self.raw_builder((*path, "attr", "N")).set("i", count)

    def append(self, name: str, fields: Mapping[str, Any]) -> Path:
        devices = Counter(self.graph.devices.tolist()).most_common(1)
        defaults = {"op": "NoOp", "device": devices[0][0] if devices else ""}
        return self._add(self.structure.node_lists[-1].path, {**defaults, **fields, "name": name})

    def copy(self, path: Path, name: str) -> Path:
        twin = self.raw_builder(path).build()
        twin.name = name
        return self._add(path[:-1], twin)

    def _add(self, nodes_path: Path, node: Any) -> Path:
        self.raw_builder(nodes_path[:-1]).add(nodes_path[-1], node)
        return (*nodes_path, len(self.read(nodes_path)) - 1)

    def renamed(self, before: Structure, node: int, name: str) -> None:
        self._follow(self.path_of(before, node)[:-1], {before.names[node]: name})

    def removing(self, before: Structure, heirs: Mapping[int, Source | None]) -> None:
        named = [node for node in heirs if self.owns_name(before, node)]
        for path, first, size in before.node_lists:
            self._follow(path, {before.names[n]: None for n in named if first <= n < first + size})

    def _follow(self, nodes_path: Path, renames: Renames) -> None:
        references.follow_in_nodes(self, nodes_path, renames)
        references.follow_in_debug_info(self, nodes_path[:-1], "", renames)


class FunctionEditor(GraphEditor):
    """Its first nodes are the function's arguments."""

    def _function_path(self, before: Structure) -> Path:
        return before.node_lists[-1].path[:-1]

    def _keep_signature(self, paths: Iterable[Path]) -> None:
        if any(path[-2] == "input_arg" for path in paths):
            raise Error("an argument is part of the function's signature, which callers rely on")

    def copy(self, path: Path, name: str) -> Path:
        self._keep_signature([path])
        return super().copy(path, name)

    def source_of(self, before: Structure, edge: int) -> Source:
        source, edges = super().source_of(before, edge), before.edges
        inputs = self.read(self.input_list(before, int(edges.target[edge]), source.kind))
        slot = int(edges.slot[edge])
        rest = split_input(inputs[slot])[2].split(":") if slot < len(inputs) else []
        return source._replace(output_name=rest[1] if len(rest) > 2 else "")

    def _reference(self, before: Structure, node: int, source: Source) -> str:
        if source.kind == EdgeKind.CONTROL or source.node < before.node_lists[0].size:
            return super()._reference(before, node, source)
        output = source.output_name or self._output_name(before, source.node)
        return f"{before.names[source.node]}:{output}:{source.port}"

    def _output_name(self, before: Structure, node: int) -> str:
        """Only TensorFlow knows an op's output names, so see what the library calls them."""
        op, seen = self.read(self.path_of(before, node)).op, set()
        for function in self.read(self._function_path(before)[:-1]):
            alike = {other.name for other in function.node_def if other.op == op}
            texts = [text for other in function.node_def for text in other.input]
            for _, name, rest in map(split_input, [*texts, *function.ret.values()]):
                if name in alike and rest.count(":") == 2:
                    seen.add(rest.split(":")[1])
        if len(seen) != 1:
            name = before.names[node]
            raise Error(f"inside a function an input names its output: write {name}:OUTPUT:0")
        return seen.pop()

    def renamed(self, before: Structure, node: int, name: str) -> None:
        path, renames = self._function_path(before), {before.names[node]: name}
        self._follow_in_function(path, renames)
        for field in ("ret", "control_ret"):
            for key, text in self.raw_builder(path).get(field).items():
                self.raw_builder(path).put(field, key, references.renamed_input(text, renames))

    def removing(self, before: Structure, heirs: Mapping[int, Source | None]) -> None:
        self._keep_signature(self.path_of(before, node) for node in heirs)
        path = self._function_path(before)
        function = self.raw_builder(path)
        gone = {before.names[node]: node for node in heirs if self.owns_name(before, node)}
        self._follow_in_function(path, dict.fromkeys(gone))
        for key, text in function.get("ret").items():
            node = gone.get(split_input(text)[1])
            if node is not None and (heir := heirs[node]):
                function.put("ret", key, self._reference(before, node, heir))
            elif node is not None:
                function.remove_item("ret", key)
        signature = self.raw_builder((*path, "signature"))
        for key, name in function.get("control_ret").items():
            if name in gone:
                function.remove_item("control_ret", key)
                signature.set(
                    "control_output", [k for k in signature.get("control_output") if k != key]
                )

    def _follow_in_function(self, path: Path, renames: Renames) -> None:
        references.follow_in_nodes(self, (*path, "node_def"), renames)
        references.follow_in_debug_info(self, path[:-3], self.read(path).signature.name, renames)
