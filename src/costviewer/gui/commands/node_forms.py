"""The edits of nodes that ask something first."""

from PySide6.QtWidgets import QWidget

from costviewer.document.edit import Edit, Nodes
from costviewer.document.open_file import Editors
from costviewer.errors import CycleError, Error
from costviewer.graph.model import EdgeKind
from costviewer.graph.text import quoted
from costviewer.gui.widgets import dialogs
from costviewer.gui.widgets.dialogs import Answer
from costviewer.kinds.editor import Source
from costviewer.present.properties.messages import MessageRows
from costviewer.present.properties.nodes import NodeRows
from costviewer.present.properties.rows import Verb
from costviewer.session import edits
from costviewer.session.tab import Tab


def _perform(parent: QWidget, tab: Tab, verb: Verb) -> None:
    title = f"{edits.naming(tab)}: {verb.title.rstrip('…').lower()}"
    dialogs.perform(
        parent, verb, lambda given: tab.edit(title, lambda editors: verb.run(editors, given))
    )


def add_node(parent: QWidget, tab: Tab) -> None:
    graph, nodes = tab.shown.own, tab.selection.editable
    scope = graph.names[int(nodes[0])].rpartition("/")[0] if len(nodes) else ""
    fields = NodeRows(tab.file, tab.shown.function).node_fields()
    op_field = next((name for name in ("op", "type_name") if name in fields), None)

    def add(editors: Editors) -> None:
        given = {op_field: op.text()} if op_field and op else {}
        node = Edit(editors, tab.shown.function).add_node(name.text().strip(), **given)
        if source.text().strip():
            node.connect(source.text().strip())

    form = dialogs.Form(parent, "Add Node", lambda: tab.edit(f"Add {name.text()}", add))
    name = form.line("Name", f"{scope}/new_node" if scope else "new_node")
    # NoOp is the one op that TensorFlow loads with no attributes, and it takes only control inputs.
    is_node_def = op_field == "op"
    usual = "NoOp" if is_node_def else "Identity"
    op = form.line("Op", usual, sorted(graph.ops.names)) if op_field else None
    selected = "^" * is_node_def + graph.names[int(nodes[0])] if len(nodes) == 1 else ""
    source = form.line("Input, if any", selected, graph.names)
    if form.run():
        tab.selection.select_named([name.text().strip()])


def connect(parent: QWidget, tab: Tab, producer: int, consumer: int, is_control: bool) -> None:
    structure = tab.shown.own.structure
    if (last := max(producer, consumer)) >= len(structure.names):
        name = quoted(tab.graph.names[last])
        raise Error(f"{name} was removed, and is drawn only for the comparison")
    outputs = [f"{i}: {tensor}" for i, tensor in enumerate(tab.graph.outputs.by_node[producer])]
    port, slot = 0, None
    if len(outputs) > 1 and not is_control:
        if (choice := dialogs.choose(parent, "Connect", "Which output?", outputs)) is None:
            return
        port = choice
    if not is_control and (full := edits.full_inputs(tab, consumer)):
        prompt = f"{tab.graph.ops[consumer]} takes no more inputs. Which one is replaced?"
        inputs = [f"{name}: {tab.graph.names[node]}" for name, node in full]
        if (slot := dialogs.choose(parent, "Connect", prompt, inputs)) is None:
            return
    source = Source(producer, port, EdgeKind.CONTROL if is_control else EdgeKind.DATA)

    def change(allow_cycle: bool) -> None:
        if tab.shown.own.structure is not structure:
            raise Error("the graph has changed meanwhile")
        edits.connect(tab, source, consumer, slot, allow_cycle)

    try:
        change(allow_cycle=False)
    except CycleError as error:
        question, answers = f"{dialogs.sentence(error)}.", [Answer.CONNECT_ANYWAY, Answer.CANCEL]
        if dialogs.ask(parent, question, "", answers, is_risky=True) is Answer.CONNECT_ANYWAY:
            change(allow_cycle=True)


def add_input(parent: QWidget, tab: Tab) -> None:
    rows = NodeRows(tab.file, tab.shown.function)
    _perform(parent, tab, rows.connecting(int(tab.selection.editable[0])))


def disconnect(parent: QWidget, tab: Tab) -> None:
    structure = tab.shown.own.structure
    inputs = structure.inputs(int(tab.selection.editable[0]))
    edges = inputs[structure.edges.kind[inputs] != EdgeKind.TRANSFER].tolist()
    if not edges:
        raise Error("it has no inputs")
    labels = [
        "^" * bool(structure.edges.kind[e]) + structure.names[structure.edges.source[e]]
        for e in edges
    ]
    choice = dialogs.choose(parent, "Disconnect", "Which input?", labels)
    if choice is not None:
        edits.remove_edge(tab, edges[choice])


def can_scale(tab: Tab) -> bool:
    nodes, metric = tab.selection.editable, tab.heat.cost_metric
    return bool(
        len(nodes) and metric and NodeRows(tab.file, tab.shown.function).can_scale(nodes, metric)
    )


def scale(parent: QWidget, tab: Tab) -> None:
    assert tab.heat.cost_metric
    rows = NodeRows(tab.file, tab.shown.function)
    _perform(parent, tab, rows.scaling(tab.selection.editable, tab.heat.cost_metric))


def set_device(parent: QWidget, tab: Tab) -> None:
    nodes = tab.selection.editable.tolist()

    def change(editors: Editors) -> None:
        Nodes(editors(tab.shown.function), nodes).set(
            "device", MessageRows(tab.file).spelled(device.currentText())
        )

    form = dialogs.Form(parent, "Set Device", lambda: tab.edit(f"Move {edits.naming(tab)}", change))
    choices = MessageRows(tab.file).device_choices()
    device = form.choice("Device", choices, tab.graph.devices[nodes[0]], editable=True)
    form.run()
