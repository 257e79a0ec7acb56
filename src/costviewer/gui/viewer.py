"""What one tab shows of its file. Every widget reads this, and none keeps such state itself."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from costviewer.analysis.comparison import Changes, Comparison
from costviewer.analysis.matching import counterparts
from costviewer.analysis.rollups import ranking
from costviewer.analysis.search import Search
from costviewer.analysis.traffic import device_names
from costviewer.document.inspection.nodes import NodeRows
from costviewer.document.open_file import Editors, OpenFile, Update
from costviewer.document.undo_order import UndoOrder
from costviewer.graph.arrays import Ints, ints
from costviewer.graph.columns import Column
from costviewer.graph.devices import DeviceName, device_name
from costviewer.graph.metrics import METRICS, SLACK, TIME, Metric
from costviewer.graph.model import Graph
from costviewer.gui.canvas.colouring import Colouring, default_colouring
from costviewer.gui.findings import Findings
from costviewer.gui.tasks import Tasks
from costviewer.gui.viewing import Aspect, Baseline, Prepared, Selection, Transition
from costviewer.layout.grouping.tree import Group, Grouping
from costviewer.layout.scene import Scene
from costviewer.layout.views import View, ViewOptions, default_view, scene_of

# Up to here a layout is quicker than a blink, and a thread would only add flicker.
_LAID_OUT_AT_ONCE = 300


class Viewer(QObject):
    changed = Signal(object)
    # The selection should be brought into view, once the scene has it.
    revealed = Signal()

    def __init__(self, file: OpenFile, prepared: Prepared, tasks: Tasks) -> None:
        super().__init__()
        self.file, self.tasks = file, tasks
        self.function: str | None = None
        self.graph = file.graph()
        self.page = "devices" if file.kind.topology else "graph"
        self.colour_by, self.scale = default_colouring(self.graph), "balanced"
        self.grouping, self.options = prepared.grouping, prepared.options
        self.scene = prepared.scene
        self.transition = Transition(refit=True)
        # For each node, its place in the graph that the last scene was of, if that was another.
        self.in_last_scene: Ints | None = None
        self.selection = Selection(ints())
        self.query, self.shows_critical_path = "", False
        # The node at whose step the live tensors are listed. None is the peak.
        self.moment: int | None = None
        self.matches: Ints | None = None
        self.compared: Baseline | None = None
        self.comparison: Comparison | None = None
        self.findings = Findings(self, lambda: self.changed.emit(Aspect.FINDINGS))
        self._search = Search(self.graph.structure)
        self._callers: list[tuple[str | None, Grouping, ViewOptions, Selection]] = []
        self._drawn = self.options
        self._coming = self.transition
        file.listeners.append(self._file_changed)

    def close(self) -> None:
        self.file.listeners.remove(self._file_changed)
        self.tasks.cancel((self, "layout"))
        self.findings.cancel()

    # Values

    @property
    def own_graph(self) -> Graph:
        """Without the removed nodes that a comparison adds after its own."""
        return self.file.graph(self.function)

    @property
    def metric(self) -> Metric | None:
        """That of the heat, or while colours show devices or ops, the graph's first."""
        return METRICS.get(self.colour_by) or METRICS.get(default_colouring(self.graph))

    def column(self, metric: Metric | None) -> Column | None:
        if metric is not SLACK:
            return self.graph.column(metric.key) if metric else None
        analyses = self.findings.analyses
        if not (analyses and analyses.critical_path):
            return None
        places = np.arange(len(self.graph))
        return analyses.critical_path.slack.taken(
            np.where(places < len(analyses.graph), places, -1)
        )

    @property
    def cost_metric(self) -> Metric | None:
        """The metric by which to group and to rank: one that adds up."""
        return TIME if self.metric is SLACK else self.metric

    @property
    def changes(self) -> Changes | None:
        metric, comparison = self.cost_metric, self.comparison
        if not (comparison and metric):
            return None
        return comparison.changes(
            comparison.old.column(metric.key), comparison.new.column(metric.key)
        )

    @property
    def colouring(self) -> Colouring:
        if self.colour_by in METRICS and self.cost_metric and (changes := self.changes):
            metric = replace(
                self.cost_metric, title=f"Change in {self.cost_metric.title.lower()}", signed=True
            )
            return Colouring(self.colour_by, metric, changes.change, self.scale)
        times = self.graph.column(TIME.key)
        return Colouring(self.colour_by, self.metric, self.column(self.metric), self.scale, times)

    def colour(self, key: str | None = None, scale: str | None = None) -> None:
        ranked_by = self.cost_metric
        self.colour_by, self.scale = key or self.colour_by, scale or self.scale
        self.changed.emit(Aspect.LOOK)
        if self.options.view is View.HOT and self.cost_metric is not ranked_by:
            self.show_view(View.HOT)

    def show_critical_path(self, shown: bool) -> None:
        self.shows_critical_path = shown
        self.changed.emit(Aspect.LOOK)

    def show_page(self, page: str) -> None:
        self.page = page
        self.changed.emit(Aspect.PAGE)

    def search(self, query: str) -> None:
        self.query = query
        self._match()
        self.changed.emit(Aspect.LOOK)

    @property
    def searcher(self) -> Search:
        if self._search.structure is not self.graph.structure:
            self._search = Search(self.graph.structure)
        return self._search

    def show_moment(self, node: int) -> None:
        self.moment = node
        self.changed.emit(Aspect.PAGE)

    def _match(self) -> None:
        self.matches = None
        if self.query.strip():
            column, nodes = self.column(self.cost_metric), np.arange(len(self.graph))
            self.matches = self.searcher.ranked(
                self.graph, self.query, ranking(column, nodes) if column else nodes
            )

    def compare_with(self, other: Baseline | None) -> None:
        self.compared, self.comparison = other, None
        self._derive({})

    # Selection

    def select(self, selection: Selection | Ints, reveal: bool = False) -> None:
        self.selection = selection if isinstance(selection, Selection) else Selection(selection)
        if reveal:
            self._uncover()
        self.changed.emit(Aspect.SELECTION)
        if reveal:
            self.revealed.emit()

    def select_hottest(self) -> None:
        if column := self.column(self.cost_metric):
            self.select(ranking(column, np.flatnonzero(column.known))[:1], reveal=True)

    def select_device(self, name: str) -> None:
        self.show_page("devices")
        self.select(Selection(ints(), devices=(device_name(name),)))

    def _devices_after(self, renamed: Mapping[str, str]) -> tuple[DeviceName, ...]:
        """The selected devices under their new names, if they are still there."""
        if not self.selection.devices:
            return ()
        new_names = {device_name(old): device_name(new) for new, old in renamed.items()}
        picked = tuple(new_names.get(name, name) for name in self.selection.devices)
        return picked if device_names(self.own_graph, self.file.topology) >= set(picked) else ()

    def _uncover(self) -> None:
        group, node, options = self.selection.group, self.selection.node, self.options
        if self.is_grouped and (group or node is not None):
            key = (
                group.key if group else [(), *(g.key for g in self.grouping.lineage(node or 0))][-1]
            )
            around = {key[:depth] for depth in range(1, len(key))}
            if not around <= options.opened:
                outermost = min(around - options.opened, key=len)
                self._frame(
                    replace(options, opened=options.opened | around), Transition(anchor=outermost)
                )
        elif node is not None and self.is_current and self._is_left_out(node):
            self._frame(replace(options, centres=(*options.centres, node)), Transition())

    def _is_left_out(self, node: int) -> bool:
        return bool(self.scene.box_of[node] < 0 and self.graph.structure.operations[node])

    @property
    def editable_nodes(self) -> Ints:
        """The selection without what a comparison only shows as removed."""
        return self.selection.nodes[self.selection.nodes < len(self.own_graph)]

    # Views

    @property
    def is_current(self) -> bool:
        """Whether the scene is of the graph as it now is. After an edit it takes a moment."""
        return self.scene.structure is self.graph.structure

    @property
    def is_grouped(self) -> bool:
        return self.options.view is View.GROUPS

    def show_view(self, view: View, share: float | None = None, depth: int | None = None) -> None:
        options = self.options
        centres = tuple(self.selection.nodes.tolist()) if view is View.NEIGHBOURHOOD else ()
        if view is options.view is View.NEIGHBOURHOOD and (depth or not centres):
            centres = options.centres
        self.page = "graph"
        self._frame(
            replace(
                options,
                view=view,
                centres=centres,
                share=share or options.share,
                depth=depth or options.depth,
            ),
            Transition(refit=True),
        )
        self.changed.emit(Aspect.PAGE)

    def toggle(self, group: Group) -> None:
        opened = self.options.opened ^ {group.key}
        self._frame(replace(self.options, opened=opened), Transition(anchor=group.key))

    @property
    def is_laying_out(self) -> bool:
        return self._drawn is not self.options

    def callees(self) -> list[str]:
        """The library functions that the selected node calls."""
        functions, nodes = self.file.functions(), self.editable_nodes
        if len(nodes) != 1 or not functions:
            return []
        names = self.file.adapter(self.function).mentions(
            self.file.message, self.own_graph, int(nodes[0])
        )
        return [name for name in names if name in functions]

    def open_selection(self) -> None:
        """Open or close the selected group, or enter the function that the selected node calls."""
        if self.selection.group and self.is_grouped:
            self.toggle(self.selection.group)
        elif callees := self.callees():
            self.enter(callees[0])

    def close_selection(self) -> None:
        """Close the innermost open group around the selection."""
        nodes, group = self.selection.nodes, self.selection.group
        if self.is_grouped and len(nodes):
            around = [
                g for g in self.grouping.lineage(int(nodes[0])) if g.key in self.options.opened
            ]
            if around := [g for g in around if not group or len(g.key) <= len(group.key)]:
                self.toggle(around[-1])
                self.select(Selection(around[-1].nodes, around[-1]))

    def close_groups(self) -> None:
        self._frame(replace(self.options, opened=frozenset()), Transition(refit=True))

    def regroup(self, by_device: bool) -> None:
        self.grouping = Grouping(self.graph, self.column(self.cost_metric), by_device)
        self.selection, self.page = replace(self.selection, group=None), "graph"
        self._frame(
            replace(self.options, view=View.GROUPS, opened=frozenset()), Transition(refit=True)
        )
        self.changed.emit(Aspect.PAGE)

    def _frame(self, options: ViewOptions, transition: Transition) -> None:
        # A layout that replaces an unfinished one owes the camera what that one did.
        if self.is_laying_out and self._coming.refit:
            transition = self._coming
        self.options, self._coming = options, transition
        grouping, costs = self.grouping, self.column(self.cost_metric)

        def show(scene: Scene) -> None:
            self.scene, self.transition, self._drawn = scene, transition, options
            self.changed.emit(Aspect.SCENE)
            self.in_last_scene = None

        def give_up() -> None:
            if self.is_current:
                self.options = self._drawn
                self.changed.emit(Aspect.PAGE)
            else:
                self._frame(replace(options, view=View.GROUPS), Transition(refit=True))

        is_grouped = options.view is View.GROUPS and grouping.root.known_children is not None
        if is_grouped or len(self.graph) <= _LAID_OUT_AT_ONCE:
            self.tasks.cancel((self, "layout"))
            show(scene_of(grouping, costs, options))
        else:
            work = partial(scene_of, grouping, costs, options)
            self.tasks.start((self, "layout"), work, show, title=self.file.name, on_cancel=give_up)

    # Library functions

    @property
    def trail(self) -> list[str]:
        """The functions that were entered, outermost first."""
        return [name for name in [*(caller[0] for caller in self._callers), self.function] if name]

    def enter(self, function: str | None) -> None:
        if function != self.function:
            self._callers.append((self.function, self.grouping, self.options, self.selection))
            self._callers = self._callers if function else []
            self._start_at(function)

    def leave(self) -> None:
        function, grouping, options, selection = self._callers.pop()
        if function is not None and function not in self.file.functions():
            function, self._callers = None, []
        unchanged = grouping.structure is self.file.graph(function).structure
        self._start_at(function, (grouping, options, selection) if unchanged else None)

    def _start_at(
        self, function: str | None, kept: tuple[Grouping, ViewOptions, Selection] | None = None
    ) -> None:
        self.function, self.compared, self.comparison, self.page = function, None, None, "graph"
        self.graph, self.moment = self.own_graph, None
        self._keep_colouring_possible()
        self.grouping, options, self.selection = kept or (
            Grouping(self.graph, self.column(self.cost_metric)),
            ViewOptions(default_view(self.graph)),
            Selection(ints()),
        )
        self._match()
        self.findings.refresh()
        self._frame(options, Transition(refit=True))
        self.changed.emit(Aspect.ALL & ~Aspect.SCENE)

    def _keep_colouring_possible(self) -> None:
        needed = TIME.key if self.colour_by == SLACK.key else self.colour_by
        if needed in METRICS and not self.graph.column(needed) and needed not in self.graph.costs:
            self.colour_by = default_colouring(self.graph)

    # Edits

    @property
    def undo_order(self) -> UndoOrder:
        return UndoOrder(self.file)

    @property
    def device_file(self) -> OpenFile | None:
        return self.file if self.file.kind.topology else self.file.devices

    @property
    def file_in_hand(self) -> OpenFile:
        """The one that the current page edits."""
        return self.file.devices if self.file.devices and self.page == "devices" else self.file

    @property
    def node_fields(self) -> Collection[str]:
        """Of a new node; none if the graph is not in the file as such."""
        return NodeRows(self.file, self.function).node_fields()

    def edit(
        self, title: str, change: Callable[[Editors], object], file: OpenFile | None = None
    ) -> None:
        """One undo step, in this file or one attached to it. Raises `Error` if it is refused."""
        file = file or self.file
        before = file.history.last_done
        with file.edit(title) as editors:
            change(editors)
        if file.history.last_done is not before:
            self.undo_order.drop_undone()
            self.changed.emit(Aspect.PAGE)

    def replace_file(self, file: OpenFile) -> None:
        """With a newer state of the same file. The view is kept."""
        self.file.listeners.remove(self._file_changed)
        self.file = file
        file.listeners.append(self._file_changed)
        self._file_changed(Update({}))

    def _file_changed(self, update: Update) -> None:
        devices = self._devices_after(update.renamed_devices)
        self.selection = replace(self.selection, devices=devices)
        if self.function is not None and self.function not in self.file.functions():
            self._callers = []
            self._start_at(None)
        else:
            self._derive(update.renamed)

    def _derive(self, renamed: Mapping[str, str]) -> None:
        old, own = self.graph, self.own_graph
        if self.comparison and self.comparison.new.structure is own.structure:
            self.comparison = self.comparison.with_values(own)
        elif self.compared:
            self.comparison = Comparison.of(self.compared[1], own)
        self.graph = self.comparison.union if self.comparison else own
        self._keep_colouring_possible()
        self._match()
        self.findings.refresh()
        if self.graph.structure is not old.structure:
            self._carry_over(
                counterparts([renamed.get(name, name) for name in self.graph.names], old.names), old
            )
        self.changed.emit(Aspect.GRAPH | Aspect.SELECTION)

    def _carry_over(self, in_old: Ints, old: Graph) -> None:
        """Groups, selection and camera stay with their nodes through a change of structure."""
        earlier, self.moment = self.in_last_scene, None
        self.in_last_scene = in_old if earlier is None else np.append(earlier, -1)[in_old]
        in_new = np.full(len(old), -1)
        in_new[in_old[in_old >= 0]] = np.flatnonzero(in_old >= 0)
        nodes, centres = in_new[self.selection.nodes], in_new[ints(self.options.centres)]
        self.selection = Selection(nodes[nodes >= 0], devices=self.selection.devices)
        self.grouping = self.grouping.carried_over(
            self.graph, self.column(self.cost_metric), in_old
        )
        options = replace(self.options, centres=tuple(centres[centres >= 0].tolist()))
        if options.view is View.NEIGHBOURHOOD and not options.centres:
            options = replace(options, view=default_view(self.graph))
        self._frame(options, Transition(refit=options.view is not self.options.view))
