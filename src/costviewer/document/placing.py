"""Predicting and placing an open file, and writing a placement into it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from costviewer.analysis.placement.freedom import Freedom
from costviewer.analysis.placement.search import Search
from costviewer.analysis.simulation.prediction import Prediction, predict, why_not
from costviewer.document.open_file import Editors, OpenFile
from costviewer.document.opening import naming
from costviewer.errors import Error
from costviewer.files import machine_files, placement_files
from costviewer.graph.arrays import Ints, ints
from costviewer.graph.devices import DeviceName, Topology, device_name, sole_task, spelled_like
from costviewer.graph.machine import MachineFigures, one_device, parsed
from costviewer.graph.metrics import TIME
from costviewer.graph.model import EdgeKind, Graph
from costviewer.graph.text import as_cell, quoted
from costviewer.kinds.together import Bond, Together, bonds_by_type
from costviewer.ops.roles import VARIABLES

Devices = Mapping[int, DeviceName]
MOST_TARGETS = 64


def machine_from(path: Path) -> MachineFigures:
    with naming(str(path)):
        return machine_files.read(path)


def given_machine(
    file: OpenFile, path: Path | None, flags: Mapping[str, Any]
) -> list[MachineFigures]:
    """Flags come before the machine's file, and that before what was set in the window."""
    return [
        MachineFigures("the options", parsed(flags), spares_cpus=True),
        machine_from(path) if path else file.machine,
    ]


def targets_from(typed: Sequence[str]) -> list[DeviceName]:
    names = [one_device(each) for text in typed for each in text.replace(",", " ").split()]
    if not 0 < len(set(names)) <= MOST_TARGETS:
        raise Error(f"name from 1 to {MOST_TARGETS} devices to place on, such as GPU:0,GPU:1")
    return list(dict.fromkeys(names))


def timed_graph(file: OpenFile, function: str | None) -> Graph:
    graph = file.costed_graph(function)
    if reason := why_not(graph):
        raise Error(f"{file.name}: {reason if graph.column(TIME.key) else file.kind.no_costs}")
    return graph


def placement_from(path: Path, graph: Graph) -> Devices:
    with naming(str(path)):
        listed, cells = placement_files.read(path), [as_cell(name).strip() for name in graph.names]
        if unknown := sorted(listed.keys() - {*cells, *graph.names}):
            more = f", nor {len(unknown) - 1:,} more of its names" * (len(unknown) > 1)
            raise Error(f"the graph has no node named {quoted(unknown[0])}{more}")
        if not listed:
            raise Error("it gives no node a device")
    found = (
        listed.get(cell) or listed.get(name) for cell, name in zip(cells, graph.names, strict=True)
    )
    return {node: device for node, device in enumerate(found) if device}


def as_placed(graph: Graph, devices: Devices) -> Graph:
    task = sole_task(graph.devices.names)
    spelled = {node: str(device.in_task(task)) for node, device in devices.items()}
    return replace(graph, devices=graph.devices.replaced(spelled))


def pinned_nodes(graph: Graph, patterns: Sequence[str]) -> Ints:
    """Each is a node's name, a scope, or a pattern with `*`."""
    found = list[int]()
    for pattern in patterns:
        scope, is_exact = f"{pattern.rstrip('/')}/", pattern in graph.structure.index
        own = [
            node
            for node, name in enumerate(graph.names)
            if (
                name == pattern
                if is_exact
                else name.startswith(scope) or fnmatchcase(name, pattern)
            )
        ]
        if not own:
            raise Error(f"there is no node or scope named {quoted(pattern)} to pin")
        found += own
    return ints(found)


def _bonds(file: OpenFile, function: str | None, graph: Graph) -> Iterator[Bond]:
    yield from file.adapter(function).bonds(file.message, file.own_graph(function), lambda: None)
    yield from bonds_by_type(graph)
    edges, firsts = graph.edges, dict[object, int]()
    is_variable = graph.ops.among(VARIABLES)
    for edge in np.flatnonzero(is_variable[edges.source] & (edges.kind == EdgeKind.DATA)).tolist():
        yield Bond(int(edges.source[edge]), int(edges.target[edge]), is_variable=True)
    # A function that is called twice has its nodes only once in the file.
    for node in range(len(graph)) if graph.structure.is_expanded else ():
        yield Bond(firsts.setdefault(graph.structure.path_of(node) or node, node), node, False)


def together_in(file: OpenFile, function: str | None) -> Together:
    graph = file.costed_graph(function)
    held = file.adapter(function).callers_variables(file.message)
    return Together.of(len(graph), _bonds(file, function, graph), held)


class SearchJob(NamedTuple):
    """All that a search needs, so that it can run on any thread."""

    graph: Graph
    topology: Topology | None
    given: Sequence[MachineFigures]
    targets: Sequence[DeviceName]
    together: Together
    pinned: Ints

    @classmethod
    def of(
        cls,
        file: OpenFile,
        function: str | None,
        given: Sequence[MachineFigures],
        targets: Sequence[DeviceName],
        pinned: Ints,
    ) -> "SearchJob":
        graph = timed_graph(file, function)
        if len(graph) and not graph.structure.node_lists:
            raise Error(f"{file.name}: this graph is rebuilt from a trace, so it can't be edited")
        if not file.topology:
            task = sole_task(graph.devices.names)
            targets = list(dict.fromkeys(name.in_task(task) for name in targets))
        return cls(graph, file.topology, given, targets, together_in(file, function), pinned)

    def search(self) -> Search:
        present = predict(self.graph, self.topology, self.given, self.targets)
        places = [present.machine.place[name] for name in self.targets]
        return Search(present, Freedom.of(present, places, self.together, self.pinned))

    def devices_in(self, found: Prediction) -> Devices:
        """What is pinned or held, and has no single device, gets none.

        `_SOURCE` and `_SINK` leave a device that nothing runs on.
        """
        names, at, graph = found.machine.devices, found.schedule.placement, self.graph
        places = enumerate(found.work.of_nodes(at).tolist())
        devices = {node: names[place] for node, place in places if place >= 0}
        used = set(devices.values())
        for node in np.flatnonzero(~graph.structure.operations).tolist():
            if device_name(graph.devices[node]) not in used:
                devices[node] = names[at[0]]
        for node in np.union1d(self.pinned, np.flatnonzero(self.together.is_held)).tolist():
            if device_name(graph.devices[node]).number < 0:
                devices.pop(node, None)
        return {node: device for node, device in devices.items() if device.number >= 0}


def write_placement(
    file: OpenFile, editors: Editors, function: str | None, devices: Devices
) -> None:
    """With attached costs, devices are named in full, or else the measured ones would win."""
    own, editor = file.own_graph(function), editors(function)
    task = sole_task(file.costed_graph(function).devices.names)
    spelled = {
        name: meant.in_full if file.costs else spelled_like(str(meant), own.devices.names)
        for name in set(devices.values())
        for meant in [name.in_task(task)]
    }
    before = own.devices.tolist()
    for node, device in devices.items():
        is_there = not file.costs and device_name(before[node]) == device_name(spelled[device])
        if not is_there and before[node] != spelled[device]:
            path = editor.path_of(own.structure, node)
            # A function's argument has no device of its own.
            if hasattr(editor.read(path), "device"):
                editor.raw_builder(path).set("device", spelled[device])
