"""The small records by which a viewer and its widgets speak to each other."""

from dataclasses import dataclass
from enum import Flag, auto
from pathlib import Path
from typing import NamedTuple

from costviewer.graph.arrays import Ints
from costviewer.graph.devices import DeviceName
from costviewer.graph.model import Graph
from costviewer.gui.canvas.colouring import default_colouring
from costviewer.layout.grouping.tree import Group, Grouping, Key
from costviewer.layout.scene import Scene
from costviewer.layout.views import ViewOptions, default_view, scene_of


class Aspect(Flag):
    GRAPH = auto()
    SCENE = auto()
    LOOK = auto()
    SELECTION = auto()
    FINDINGS = auto()
    PAGE = auto()
    ALL = GRAPH | SCENE | LOOK | SELECTION | FINDINGS | PAGE


@dataclass(frozen=True, eq=False)
class Selection:
    nodes: Ints
    group: Group | None = None
    # Of the graph, where an edge was clicked.
    edge: int | None = None
    # One for a device, two for a link or a cell of the matrix.
    devices: tuple[DeviceName, ...] = ()

    @property
    def node(self) -> int | None:
        return int(self.nodes[0]) if len(self.nodes) == 1 else None


class Baseline(NamedTuple):
    """What a graph is compared with."""

    name: str
    graph: Graph
    path: Path | None = None


class Transition(NamedTuple):
    """How the camera gets from the last scene to the new one."""

    refit: bool = False
    # A group that was opened or closed, and stays where it is on screen.
    anchor: Key | None = None


@dataclass(frozen=True)
class Prepared:
    """A graph's first picture, which can be made on any thread."""

    grouping: Grouping
    options: ViewOptions
    scene: Scene

    @classmethod
    def of(cls, graph: Graph) -> "Prepared":
        costs, options = graph.column(default_colouring(graph)), ViewOptions(default_view(graph))
        grouping = Grouping(graph, costs)
        return cls(grouping, options, scene_of(grouping, costs, options))
