"""A state of a file, as much of it as a comparison needs."""

from typing import Any, NamedTuple

from costviewer.analysis.changed import Definitions, Fields, definitions, fingerprint
from costviewer.builder.changes import Packed, apply_all, follow
from costviewer.document.open_file import OpenFile
from costviewer.graph.model import Graph
from costviewer.kinds.graph_def.adapter import FunctionAdapter
from costviewer.kinds.kind import Kind


class State(NamedTuple):
    graph: Graph
    definitions: Definitions
    fields: Fields


def fields_of(kind: Kind, message: Any) -> Fields:
    functions = {
        name: fingerprint(follow(message, adapter.path))
        for name, adapter in kind.functions(message).items()
        if isinstance(adapter, FunctionAdapter)
    }
    return Fields(kind.interface(message), functions)


def definitions_of(kind: Kind, message: Any) -> Definitions:
    return definitions(kind.adapter(message).node_defs(message))


def current_state(file: OpenFile) -> State:
    held = file.kind, file.message
    return State(file.graph(), definitions_of(*held), fields_of(*held))


def saved_state(file: OpenFile) -> State:
    changes, message = file.unsaved_changes(), file.message
    if file.kind.interface(message) or any(
        isinstance(c.old, Packed) or {"attr", "name", "library"} & set(c.path) for c in changes
    ):
        message = type(message)()
        message.CopyFrom(file.message)
        apply_all(message, [change.inverse() for change in reversed(changes)])
    held = file.kind, message
    return State(file.saved_graph(), definitions_of(*held), fields_of(*held))
