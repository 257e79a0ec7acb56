"""A state of a file, as much of it as a comparison needs."""

from typing import NamedTuple

from costviewer.analysis.changed import Definitions, definitions
from costviewer.builder.changes import Packed, apply_all
from costviewer.document.open_file import OpenFile
from costviewer.graph.model import Graph


class State(NamedTuple):
    graph: Graph
    definitions: Definitions


def current_state(file: OpenFile) -> State:
    return State(file.graph(), definitions(file.adapter().node_defs(file.message)))


def saved_state(file: OpenFile) -> State:
    changes, message = file.unsaved_changes(), file.message
    if any(isinstance(c.old, Packed) or {"attr", "name"} & set(c.path) for c in changes):
        message = type(message)()
        message.CopyFrom(file.message)
        apply_all(message, [change.inverse() for change in reversed(changes)])
    return State(file.saved_graph(), definitions(file.kind.adapter(message).node_defs(message)))
