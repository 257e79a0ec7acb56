"""The views of a graph, and what each says about what it hides."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from costviewer.graph.arrays import ints
from costviewer.graph.columns import Column
from costviewer.graph.metrics import Metric
from costviewer.graph.model import Graph
from costviewer.graph.units import counted, percent, readable
from costviewer.layout import excerpts
from costviewer.layout.flat_view import flat_scene
from costviewer.layout.grouping.tree import Grouping, Key
from costviewer.layout.groups_view import groups_scene
from costviewer.layout.scene import Scene
from costviewer.progress import Progress, quietly

_MOST_FLAT_BY_DEFAULT = 60


class View(StrEnum):
    GROUPS = "groups"
    FLAT = "flat"
    HOT = "hot"
    NEIGHBOURHOOD = "neighbourhood"


@dataclass(frozen=True)
class ViewOptions:
    """What to draw."""

    view: View
    opened: frozenset[Key] = frozenset()
    share: float = 0.8
    centres: tuple[int, ...] = ()
    depth: int = 2
    wrap: bool = True


def default_view(graph: Graph) -> View:
    few = graph.structure.operations.sum() <= _MOST_FLAT_BY_DEFAULT
    return View.FLAT if few else View.GROUPS


def scene_of(
    grouping: Grouping, costs: Column | None, options: ViewOptions, progress: Progress = quietly
) -> Scene:
    structure = grouping.structure
    progress("Laying out", 0)
    if options.view is View.GROUPS:
        return groups_scene(grouping, options.opened)
    nodes = bridges = None
    if options.view is View.NEIGHBOURHOOD:
        nodes = excerpts.neighbourhood(structure, ints(options.centres), options.depth)
    elif options.view is View.HOT and costs:
        # A centre is a node that was asked for, however cold.
        nodes = np.union1d(excerpts.hottest(costs, options.share), ints(options.centres))
        bridges = excerpts.bridges(structure, nodes)
    return flat_scene(structure, nodes, bridges, options.wrap, progress).prepared()


def caption(scene: Scene, metric: Metric | None, column: Column | None) -> str:
    operations, shown = scene.structure.operations, scene.box_of >= 0
    hidden = int((operations & ~shown).sum())
    if not hidden:
        left_out = int(scene.routes.incomplete.sum())
        why = "implied or inner" if scene.groups else "long or hub"
        return f"{counted(left_out, f'{why} edge')} left out, and marked at both ends" * bool(
            left_out
        )
    text = f"{shown.sum():,} of {counted(int(operations.sum()), 'operation')}"
    if not (metric and column and metric.additive and column.total):
        return f"{text}; {hidden:,} hidden"
    rest = column.only(~shown).total
    share = f"{percent(1 - rest / column.total)} of {metric.title.lower()}"
    return f"{text}, {share}; {hidden:,} hidden, {readable(rest, metric.unit)}"
