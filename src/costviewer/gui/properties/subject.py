"""What the property panel is about, for each kind of selection."""

from collections.abc import Callable
from dataclasses import dataclass, field

from costviewer.document.edit import Edit
from costviewer.document.inspection.messages import MessageRows
from costviewer.document.inspection.nodes import NodeRows
from costviewer.document.inspection.rows import Row, Verb
from costviewer.document.open_file import OpenFile
from costviewer.graph.metrics import SLACK
from costviewer.graph.units import counted, readable
from costviewer.gui.viewer import Viewer
from costviewer.kinds.devices import link_path

_HOW_TO_ADD_LINKS = "File ▸ Attach Devices… adds devices and links that can be edited."


@dataclass(frozen=True)
class Subject:
    title: str
    file: OpenFile
    rows: Callable[[], list[Row]]
    verbs: list[Verb] = field(default_factory=list)
    note: str = ""


def _note(title: str, file: OpenFile, sentence: str) -> Subject:
    return Subject(title, file, list, note=sentence)


def _change_note(viewer: Viewer, node: int) -> str:
    metric, changes = viewer.cost_metric, viewer.changes
    if not (metric and changes and viewer.compared):
        return ""
    old = changes.old[node]
    return f"In {viewer.compared[0]}: {'absent' if old is None else readable(old, metric.unit)}"


def subject_of(viewer: Viewer) -> Subject:
    file, selection, nodes = viewer.file, viewer.selection, viewer.editable_nodes
    if viewer.selection.devices:
        return _devices(viewer)
    if len(selection.nodes) and not len(nodes):
        return _note(
            viewer.graph.names[int(selection.nodes[0])], file, "It is only in the older file."
        )
    if len(nodes):
        rows, first = NodeRows(file, viewer.function, viewer.column(SLACK)), int(nodes[0])
        if len(nodes) == 1:
            shown = [viewer.metric.key] if viewer.metric else []
            return Subject(
                viewer.graph.names[first],
                file,
                lambda: rows.one(first, shown),
                rows.verbs(first),
                _change_note(viewer, first),
            )
        title = f"{selection.group.label}: " if selection.group else ""
        return Subject(title + counted(len(nodes), "node"), file, lambda: rows.several(nodes))
    file = viewer.file_in_hand
    messages, path = (
        MessageRows(file),
        getattr(file.adapter(viewer.function), "path", ()) if file is viewer.file else (),
    )
    title = viewer.function if path and viewer.function else f"{file.name}: the file's own fields"
    return Subject(title, file, lambda: messages.fields(path), messages.message_verbs(path))


def _devices(viewer: Viewer) -> Subject:
    picked, file = viewer.selection.devices, viewer.device_file
    title, topology = " and ".join(map(str, picked)), viewer.file.topology
    if file is None or topology is None:
        return _note(title, viewer.file, _HOW_TO_ADD_LINKS)
    if len(picked) == 1:
        position = next((d.position for d in topology.devices if d.name == picked[0]), None)
        if position is None:
            return _note(title, file, f"{file.name} does not list it. Edit ▸ Add Device… would.")
        rows = NodeRows(file, None)
        return Subject(title, file, lambda: rows.one(position), rows.verbs(position))

    def direction(source: str, target: str) -> Row:
        row = Row(f"{source} → {target}", "no link", heading=True, expanded=True)
        links = [
            link
            for link in topology.links
            if (str(link.source), str(link.target)) == (source, target)
        ]
        if links:
            row.text, row.children = "", lambda: MessageRows(file).fields(link_path(links[0]))
            row.verbs = [
                Verb("Remove Link", lambda editors, _: Edit(editors).unlink(source, target))
            ]
        else:
            row.verbs = [
                Verb(
                    "Add Link",
                    lambda e, _: Edit(e).link(source, target, type="StreamExecutor", strength=1),
                )
            ]
        return row

    one, other = map(str, picked)
    verbs = [
        Verb(
            "Set Strength Both Ways…",
            lambda e, text: Edit(e).link(one, other, both=True, strength=text),
            "line",
            "Strength",
        ),
        Verb(
            "Set Type Both Ways…",
            lambda e, text: Edit(e).link(one, other, both=True, type=text),
            "line",
            "Type",
        ),
        Verb("Remove Both Links", lambda e, _: Edit(e).unlink(one, other, both=True)),
    ]
    return Subject(title, file, lambda: [direction(one, other), direction(other, one)], verbs)
