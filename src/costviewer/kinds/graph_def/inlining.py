"""A graph with the bodies of the functions that it calls in place of the calls."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from costviewer.graph.model import NodeList, Path
from costviewer.kinds.graph_def.body import Body, split_input
from costviewer.ops.registry import Ops, places_in
from costviewer.ops.roles import PLAIN_CALLS
from costviewer.schema.graph_pb2 import FunctionDef, NodeDef

# Calls that would go past this stay as they are.
_MOST_NODES = 500_000
# The attribute that names a function, with the scope that TensorFlow gives its body.
_BRANCHES = {"then_branch": "then", "else_branch": "else", "branches": "branch"}
_SCOPES = {"body": "body", "cond": "cond", **_BRANCHES}
_COUNTER = re.compile(r"(?<=/)(body|cond|then|else|branch\d+)/_\d+/")
_KEPT = ("_output_shapes", "dtype", "tensor_name")


def uncounted(name: str) -> str:
    """As it is named here. TensorFlow numbers each body that it inlines."""
    return _COUNTER.sub(r"\1/_0/", name)


class Inlined(NamedTuple):
    # With no attributes but those of their outputs. The graph's own come first.
    nodes: list[NodeDef]
    # Where those of the bodies are, from the library on.
    lists: list[NodeList]


def callees(node: NodeDef, places: Container[str]) -> Iterator[tuple[str, str]]:
    """Each function that it runs, with what that puts before its nodes' names."""
    if node.op in places:
        yield node.op, ""
    elif node.op in PLAIN_CALLS and "f" in node.attr and node.attr["f"].func.name in places:
        yield node.attr["f"].func.name, ""
    elif node.op.endswith(("While", "If", "Case")):
        for key in (key for key in _SCOPES if key in node.attr):
            value = node.attr[key]
            for number, function in enumerate(value.list.func or [value.func]):
                if function.name in places:
                    yield function.name, f"{_SCOPES[key]}{number if value.list.func else ''}/_0/"


def _tensor(name: str, port: int) -> str:
    return f"{name}:{port}" if port else name


class _Inliner:
    def __init__(self, library: Sequence[FunctionDef]) -> None:
        self._library, self._places = library, places_in(library)
        self._ops, self.made = Ops(library, self._places), Inlined([], [])
        # An argument stands for what the call reads, and a call's output for a result.
        self._stands_for = dict[str, str]()
        self._calls = list[tuple[NodeDef, NodeDef, tuple[str, ...]]]()

    def add(self, body: Body, prefix: str, callers: tuple[str, ...]) -> None:
        for node in body.nodes:
            inputs = [self._read(body, prefix, text) for text in node.input]
            made = NodeDef(name=prefix + node.name, op=node.op, input=inputs, device=node.device)
            for key in (key for key in _KEPT if key in node.attr):
                made.attr[key].CopyFrom(node.attr[key])
            self.made.nodes.append(made)
            if any(callees(node, self._places)):
                self._calls.append((node, made, callers))

    @staticmethod
    def _read(body: Body, prefix: str, text: str) -> str:
        if body.function is None:
            return text.removesuffix(":0")
        mark, name, _ = split_input(text)
        return mark + _tensor(prefix + name, 0 if mark else body.read(text).port or 0)

    def _expand(self, node: NodeDef, made: NodeDef, callers: tuple[str, ...]) -> None:
        called = [(self._places[name], scope) for name, scope in callees(node, self._places)]
        functions = [self._library[place] for place, _ in called]
        size = len(self.made.nodes) + sum(len(each.node_def) for each in functions)
        if size > _MOST_NODES or any(each.signature.name in callers for each in functions):
            return
        chooses = node.op.endswith(("If", "Case"))
        data = [text for text in made.input if not text.startswith("^")]
        kept = data[: int(chooses)]
        waits = [text for text in made.input if text.startswith("^")]
        for (place, scope), function in zip(called, functions, strict=True):
            body, prefix = Body(function.node_def, self._ops, function), f"{made.name}/{scope}"
            for argument, given in zip(
                function.signature.input_arg, data[int(chooses) :], strict=False
            ):
                self._stands_for[prefix + argument.name] = given
            path: Path = ("library", "function", place, "node_def")
            self.made.lists.append(NodeList(path, len(self.made.nodes), len(function.node_def)))
            self.add(body, prefix, (*callers, function.signature.name))
            texts = (function.ret.get(each.name, "") for each in function.signature.output_arg)
            results = [self._read(body, prefix, text) for text in texts if text]
            if chooses:
                kept += results
                continue
            waits += (f"^{split_input(text)[1]}" for text in results)
            for port, text in enumerate(results if not scope.startswith("cond") else ()):
                self._stands_for[_tensor(made.name, port)] = text
        made.input[:] = [*kept, *dict.fromkeys(waits)]

    def finish(self) -> Inlined:
        # Expanding one finds more.
        for call in self._calls:
            self._expand(*call)
        names = {node.name for node in self.made.nodes}
        for node in self.made.nodes if self._stands_for else ():
            node.input[:] = [self._source(text, names) for text in node.input]
        return self.made

    def _source(self, text: str, names: set[str]) -> str:
        mark = "^" * text.startswith("^")
        if mark and text[1:] in names:
            return text
        text, seen = text.removeprefix(mark), set[str]()
        while text in self._stands_for and text not in seen:
            seen.add(text)
            text = self._stands_for[text]
        return mark + split_input(text)[1] if mark else text


def inlined(body: Body, library: Sequence[FunctionDef]) -> Inlined:
    """A call stays, and waits for its results. What read it reads those."""
    inliner = _Inliner(library)
    inliner.add(body, "", (body.function.signature.name,) if body.function else ())
    return inliner.finish()
