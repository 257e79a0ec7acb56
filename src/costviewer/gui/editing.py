"""The edits that menus and the canvas start."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from costviewer.document.edit import Edit, Nodes
from costviewer.document.inspection.messages import MessageRows
from costviewer.document.inspection.nodes import NodeRows
from costviewer.document.inspection.rows import Verb
from costviewer.document.open_file import Editors
from costviewer.errors import CycleError, Error
from costviewer.graph.arrays import ints
from costviewer.graph.metrics import OUTPUT
from costviewer.graph.model import EdgeKind
from costviewer.graph.text import quoted
from costviewer.graph.units import counted
from costviewer.gui import dialogs
from costviewer.gui.devices.editing import remove_device
from costviewer.gui.viewer import Viewer
from costviewer.kinds.editor import Source
from costviewer.ops.signatures import INPUT_COUNTS

if TYPE_CHECKING:
    from costviewer.gui.window import Window

_MOST_DUPLICATED = 200


def _naming(viewer: Viewer) -> str:
    nodes = viewer.editable_nodes
    return (
        viewer.graph.names[int(nodes[0])].rpartition("/")[2]
        if len(nodes) == 1
        else counted(len(nodes), "node")
    )


def _select_named(viewer: Viewer, names: list[str]) -> None:
    viewer.select(ints(viewer.graph.structure.index[name] for name in names), reveal=True)


def _perform(window: "Window", viewer: Viewer, verb: Verb) -> None:
    title = f"{_naming(viewer)}: {verb.title.rstrip('…').lower()}"
    dialogs.perform(
        window, verb, lambda given: viewer.edit(title, lambda editors: verb.run(editors, given))
    )


def edit_value(window: "Window", viewer: Viewer) -> None:
    """That of the heat metric, or in a graph with no costs, a constant's."""
    metric, panel = viewer.cost_metric, window.docks.properties
    window.docks.bring_up(panel)
    trails: list[tuple[str, ...]] = [("attr", "value")]
    if metric and len(viewer.editable_nodes) > 1:
        trails = [(metric.title,)]
    elif metric is OUTPUT:
        trails = [("output_info", "0", "size"), ("outputs", "max_byte_size")]
    elif metric:
        trails.insert(0, (metric.key,))
    if any(panel.start_editing(*trail) for trail in trails):
        return
    if not metric:
        raise Error("it has no cost and no small constant; its other fields are in Properties")
    origin = viewer.own_graph.time_source or "the rest of the file"
    raise Error(f"{metric.title.lower()} is read-only here. It comes from {origin}")


def rename(window: "Window", viewer: Viewer) -> None:
    window.docks.bring_up(window.docks.properties)
    if not window.docks.properties.start_editing("name"):
        raise Error("this name comes from a trace or another file, so it can't be edited")


def add_node(window: "Window", viewer: Viewer) -> None:
    graph, nodes = viewer.own_graph, viewer.editable_nodes
    scope = graph.names[int(nodes[0])].rpartition("/")[0] if len(nodes) else ""
    fields = viewer.node_fields
    op_field = next((name for name in ("op", "type_name") if name in fields), None)

    def add(editors: Editors) -> None:
        given = {op_field: op.text()} if op_field and op else {}
        node = Edit(editors, viewer.function).add_node(name.text().strip(), **given)
        if source.text().strip():
            node.connect(source.text().strip())

    form = dialogs.Form(window, "Add Node", lambda: viewer.edit(f"Add {name.text()}", add))
    name = form.line("Name", f"{scope}/new_node" if scope else "new_node")
    # NoOp is the one op that TensorFlow loads with no attributes, and it takes only control inputs.
    is_node_def = op_field == "op"
    op = (
        form.line("Op", "NoOp" if is_node_def else "Identity", sorted(graph.ops.names))
        if op_field
        else None
    )
    source = form.line(
        "Input, if any",
        "^" * is_node_def + graph.names[int(nodes[0])] if len(nodes) == 1 else "",
        graph.names,
    )
    if form.run():
        _select_named(viewer, [name.text().strip()])


def duplicate(window: "Window", viewer: Viewer) -> None:
    names, copies = (
        [viewer.graph.names[node] for node in viewer.editable_nodes.tolist()],
        list[str](),
    )
    if len(names) > _MOST_DUPLICATED:
        raise Error(f"at most {_MOST_DUPLICATED} nodes can be duplicated at once")

    def change(editors: Editors) -> None:
        copies.extend(
            Edit(editors, viewer.function).node(name).duplicate().get("name") for name in names
        )

    viewer.edit(f"Duplicate {_naming(viewer)}", change)
    _select_named(viewer, copies)


def remove(window: "Window", viewer: Viewer, join: bool = False) -> None:
    edge, structure, function = viewer.selection.edge, viewer.own_graph.structure, viewer.function
    if viewer.selection.devices:
        remove_device(window, viewer)
    elif edge is None:
        nodes = viewer.editable_nodes.tolist()
        viewer.edit(
            f"Remove{' and join' * join} {_naming(viewer)}",
            lambda editors: Nodes(editors(function), nodes).remove(join=join),
        )
    elif edge >= len(structure.edges) or structure.edges.kind[edge] == EdgeKind.TRANSFER:
        raise Error("this edge is inferred and not in the file; remove one of its ends instead")
    else:
        _drop_edge(viewer, edge)


def _edge_title(viewer: Viewer, verb: str, producer: int, consumer: int) -> str:
    ends = (viewer.graph.names[node].rpartition("/")[2] for node in (producer, consumer))
    return f"{verb} {' → '.join(ends)}"


def _drop_edge(viewer: Viewer, edge: int) -> None:
    structure = viewer.own_graph.structure
    ends = int(structure.edges.source[edge]), int(structure.edges.target[edge])
    viewer.edit(
        _edge_title(viewer, "Disconnect", *ends),
        lambda editors: editors(viewer.function).drop_edges(structure, [edge]),
    )


def _full_inputs(viewer: Viewer, node: int) -> list[str]:
    """The producers of a node whose op has no room for another."""
    graph, inputs = viewer.own_graph, viewer.own_graph.structure.inputs(node)
    producers = graph.edges.source[inputs[graph.edges.kind[inputs] == EdgeKind.DATA]]
    is_full = INPUT_COUNTS.get(graph.ops[node]) == len(producers)
    return [f"{slot}: {graph.names[each]}" for slot, each in enumerate(producers)] * is_full


def connect(
    window: "Window", viewer: Viewer, producer: int, consumer: int, is_control: bool
) -> None:
    structure = viewer.own_graph.structure
    if (last := max(producer, consumer)) >= len(structure.names):
        name = quoted(viewer.graph.names[last])
        raise Error(f"{name} was removed, and is drawn only for the comparison")
    outputs = [f"{i}: {tensor}" for i, tensor in enumerate(viewer.graph.outputs.by_node[producer])]
    port, slot = 0, None
    if len(outputs) > 1 and not is_control:
        if (choice := dialogs.choose(window, "Connect", "Which output?", outputs)) is None:
            return
        port = choice
    if not is_control and (inputs := _full_inputs(viewer, consumer)):
        prompt = f"{viewer.graph.ops[consumer]} takes no more inputs. Which one is replaced?"
        if (slot := dialogs.choose(window, "Connect", prompt, inputs)) is None:
            return
    source = Source(producer, port, EdgeKind.CONTROL if is_control else EdgeKind.DATA)
    title = _edge_title(viewer, "Connect", producer, consumer)

    def change(allow_cycle: bool, editors: Editors) -> None:
        if viewer.own_graph.structure is not structure:
            raise Error("the graph has changed meanwhile")
        editors(viewer.function).connect(consumer, source, slot, allow_cycle)

    try:
        viewer.edit(title, partial(change, False))
    except CycleError as error:
        question, answers = f"{dialogs.sentence(error)}.", ["Connect Anyway", "Cancel"]
        if dialogs.ask(window, question, "", answers, is_risky=True) == answers[0]:
            viewer.edit(title, partial(change, True))


def add_input(window: "Window", viewer: Viewer) -> None:
    _perform(
        window,
        viewer,
        NodeRows(viewer.file, viewer.function).connecting(int(viewer.editable_nodes[0])),
    )


def disconnect(window: "Window", viewer: Viewer) -> None:
    structure = viewer.own_graph.structure
    edges = [
        e
        for e in structure.inputs(int(viewer.editable_nodes[0])).tolist()
        if structure.edges.kind[e] != EdgeKind.TRANSFER
    ]
    if not edges:
        raise Error("it has no inputs")
    labels = [
        "^" * bool(structure.edges.kind[e]) + structure.names[structure.edges.source[e]]
        for e in edges
    ]
    choice = dialogs.choose(window, "Disconnect", "Which input?", labels)
    if choice is not None:
        _drop_edge(viewer, edges[choice])


def can_scale(viewer: Viewer) -> bool:
    nodes, metric = viewer.editable_nodes, viewer.cost_metric
    return bool(
        len(nodes) and metric and NodeRows(viewer.file, viewer.function).can_scale(nodes, metric)
    )


def scale(window: "Window", viewer: Viewer) -> None:
    assert viewer.cost_metric
    _perform(
        window,
        viewer,
        NodeRows(viewer.file, viewer.function).scaling(viewer.editable_nodes, viewer.cost_metric),
    )


def set_device(window: "Window", viewer: Viewer) -> None:
    nodes = viewer.editable_nodes.tolist()

    def change(editors: Editors) -> None:
        Nodes(editors(viewer.function), nodes).set(
            "device", MessageRows(viewer.file).spelled(device.currentText())
        )

    form = dialogs.Form(
        window, "Set Device", lambda: viewer.edit(f"Move {_naming(viewer)}", change)
    )
    device = form.choice(
        "Device",
        MessageRows(viewer.file).device_choices(),
        viewer.graph.devices[nodes[0]],
        editable=True,
    )
    form.run()


def edit_as_text(window: "Window", viewer: Viewer) -> None:
    window.docks.bring_up(window.docks.properties)
    window.docks.properties.run_first_verb()


def recompute_totals(window: "Window", viewer: Viewer) -> None:
    viewer.edit("Recompute totals", lambda editors: Edit(editors).recompute_totals())
    window.docks.bring_up(window.docks.summary)


def select_all(window: "Window", viewer: Viewer) -> None:
    """All matches, while there is a search."""
    viewer.select(
        np.flatnonzero(viewer.graph.structure.operations)
        if viewer.matches is None
        else np.sort(viewer.matches)
    )
