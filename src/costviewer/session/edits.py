"""Edits of what is selected, each as one undo step with a title."""

from costviewer.document.edit import Edit, Nodes
from costviewer.document.open_file import Editors, OpenFile
from costviewer.errors import Error
from costviewer.graph.arrays import ints
from costviewer.graph.devices import short_device
from costviewer.graph.model import EdgeKind
from costviewer.graph.problems import Problem
from costviewer.graph.units import counted
from costviewer.kinds.builders import builder_at
from costviewer.kinds.editor import Source
from costviewer.kinds.excerpt import Excerpt
from costviewer.session.tab import Tab

_MOST_DUPLICATED = 200


def _leaf(tab: Tab, node: int) -> str:
    return tab.graph.names[node].rpartition("/")[2]


def naming(tab: Tab) -> str:
    nodes = tab.selection.editable
    return _leaf(tab, int(nodes[0])) if len(nodes) == 1 else counted(len(nodes), "node")


def duplicate(tab: Tab) -> None:
    names, copies = [tab.graph.names[node] for node in tab.selection.editable.tolist()], list[str]()
    if len(names) > _MOST_DUPLICATED:
        raise Error(f"at most {_MOST_DUPLICATED} nodes can be duplicated at once")

    def change(editors: Editors) -> None:
        edit = Edit(editors, tab.shown.function)
        copies.extend(edit.node(name).duplicate().get("name") for name in names)

    tab.edit(f"Duplicate {naming(tab)}", change)
    tab.selection.select_named(copies)


def remove_nodes(tab: Tab, join: bool = False) -> None:
    nodes, title = tab.selection.editable.tolist(), f"Remove{' and join' * join} {naming(tab)}"
    tab.edit(title, lambda editors: Nodes(editors(tab.shown.function), nodes).remove(join=join))


def remove_edge(tab: Tab, edge: int) -> None:
    structure, edges = tab.shown.recorded.structure, tab.shown.recorded.edges
    if edge >= len(edges) or edges.kind[edge] == EdgeKind.TRANSFER:
        raise Error("this edge is inferred and not in the file; remove one of its ends instead")
    title = f"Disconnect {_leaf(tab, edges.source[edge])} → {_leaf(tab, edges.target[edge])}"
    tab.edit(title, lambda editors: editors(tab.shown.function).drop_edges(structure, [edge]))


def remove_devices(tab: Tab) -> bool:
    """A device, or the links between two. Returns whether nodes still run on it."""
    names = list(map(str, tab.selection.devices))

    def change(editors: Editors) -> None:
        edit = Edit(editors)
        edit.node(names[0]).remove() if len(names) == 1 else edit.unlink(*names, both=True)

    tab.edit(f"Remove {' – '.join(names)}", change, tab.shown.device_file)
    tab.selection.select(ints())
    return len(names) == 1 and names[0] in map(short_device, tab.graph.devices.names)


def connect(tab: Tab, source: Source, consumer: int, slot: int | None, allow_cycle: bool) -> None:
    """In `slot` it replaces an input or, while the op lacks some, goes before that one."""
    names, producers = named_inputs(tab, consumer)
    inserts = len(producers) < len(names)
    tab.edit(
        f"Connect {_leaf(tab, source.node)} → {_leaf(tab, consumer)}",
        lambda e: e(tab.shown.function).connect(consumer, source, slot, allow_cycle, inserts),
    )


def named_inputs(tab: Tab, node: int) -> tuple[list[str], list[str]]:
    """The names of its op's inputs, if their number is fixed; and of what it reads."""
    graph = tab.shown.recorded
    inputs = graph.structure.inputs(node)
    sources = graph.edges.source[inputs[graph.edges.kind[inputs] == EdgeKind.DATA]].tolist()
    producers = [graph.names[source] for source in sources]
    for each in graph.structure.dangling:
        if (each.node, each.kind) == (node, EdgeKind.DATA):
            producers.insert(each.slot, f"{each.reference}, which is missing")
    signature = tab.file.adapter(tab.shown.function).signature(tab.file.message, graph, node)
    is_fixed = signature and not signature.lengths
    return [each.name for each in signature.inputs] if signature and is_fixed else [], producers


def mend(tab: Tab, file: OpenFile, problem: Problem) -> None:
    if not tab.results.problems_are_current:
        raise Error("the file is still being checked; try again in a moment")
    fix, node = problem.fix, problem.node
    assert fix

    def change(editors: Editors) -> None:
        editor = editors(problem.function)
        fix.apply(
            builder_at(editor, () if node is None else editor.path_of(editor.structure, node))
        )

    name = (problem.node_name or file.name).rpartition("/")[2]
    tab.edit(f"{name}: {fix.title[0].lower()}{fix.title[1:]}", change, file)


def paste(tab: Tab, excerpt: Excerpt) -> list[str]:
    function, names = tab.shown.function, list[str]()
    adapter = tab.file.adapter(function)
    tab.edit("Paste", lambda editors: names.extend(adapter.paste(editors(function), excerpt)))
    tab.selection.select_named(names)
    return names
