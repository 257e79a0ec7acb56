"""Every place in a `GraphDef` that holds a node's name."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from costviewer.graph.model import Path
from costviewer.kinds.editor import Editor
from costviewer.kinds.graph_def.body import split_input
from costviewer.schema.graph_pb2 import NodeDef

# Old names and their new ones. None is a node that is removed.
Renames = Mapping[str, str | None]
COLOCATED = b"loc:@"
# TensorFlow refuses other names. A leading underscore is for the nodes that it adds itself.
VALID_NAME = re.compile(r"[A-Za-z0-9._][A-Za-z0-9_./-]*(?:>[A-Za-z0-9.][A-Za-z0-9_./-]*)*")


def colocations(node: NodeDef) -> list[str]:
    places = node.attr["_class"].list.s if "_class" in node.attr else ()
    named = (place.removeprefix(COLOCATED) for place in places if place.startswith(COLOCATED))
    return [name.decode(errors="replace") for name in named]


def follow_colocations(node: NodeDef, new_name: Callable[[str], str | None]) -> None:
    """In a node that is in no file yet. One with no new name is dropped."""
    if places := colocations(node):
        kept = [COLOCATED + new.encode() for new in map(new_name, places) if new]
        node.attr["_class"].list.s[:] = kept
        if not kept:
            del node.attr["_class"]


def renamed_input(text: str, renames: Renames) -> str:
    mark, name, rest = split_input(text)
    return f"{mark}{renames.get(name) or name}{rest}"


def mentioning(nodes: Iterable[NodeDef], names: Collection[str]) -> list[tuple[int, NodeDef]]:
    """Those that may hold one of these names, with their places."""
    if len(names) != 1:
        return list(enumerate(nodes)) if names else []
    (sought,) = names
    return [
        (place, node)
        for place, node in enumerate(nodes)
        if sought in "".join(node.input[:]) or "_class" in node.attr or node.name == sought
    ]


def follow_in_nodes(
    editor: Editor,
    nodes_path: Path,
    renames: Renames,
    among: Iterable[tuple[int, NodeDef]] | None = None,
) -> None:
    """Inputs and colocations. The inputs from a removed node are its editor's business."""
    places = {
        COLOCATED + old.encode(): new and COLOCATED + new.encode() for old, new in renames.items()
    }
    for index, node in mentioning(editor.read(nodes_path), renames) if among is None else among:
        path = (*nodes_path, index)
        for slot, text in enumerate(node.input[:]):
            if renames.get(split_input(text)[1]):
                editor.raw_builder(path).put("input", slot, renamed_input(text, renames))
        colocated = node.attr["_class"].list.s[:] if "_class" in node.attr else []
        if any(place in places for place in colocated):
            kept = [new for place in colocated if (new := places.get(place, place))]
            if kept:
                editor.raw_builder((*path, "attr", "_class", "list")).set("s", kept)
            else:
                editor.raw_builder(path).remove_item("attr", "_class")


def follow_in_keys(editor: Editor, path: Path, field: str, renames: Renames) -> None:
    """A map whose keys are names."""
    entries: Any = getattr(editor.read(path), field)
    for old, new in renames.items():
        if old in entries and (new is None or new in entries):
            editor.raw_builder(path).remove_item(field, new or old)
        if old in entries and new is not None:
            editor.raw_builder(path).rename_key(field, old, new)


def follow_in_debug_info(editor: Editor, graph_path: Path, function: str, renames: Renames) -> None:
    """Its keys are `node@function`, and outside a function also a bare name."""
    for suffix in (f"@{function}",) if function else ("@", ""):
        keys = {old + suffix: new and new + suffix for old, new in renames.items()}
        for field in ("traces", "name_to_trace_id"):
            follow_in_keys(editor, (*graph_path, "debug_info"), field, keys)
