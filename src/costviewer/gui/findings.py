"""The analyses and problems of a viewer's graph, worked out off the interface thread."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from costviewer.analysis.analyses import Analyses
from costviewer.document.live_message import InterruptedReadError
from costviewer.document.open_file import OpenFile
from costviewer.document.summary import Figures
from costviewer.graph.model import Graph
from costviewer.graph.problems import Problem
from costviewer.layout.device_scene import DeviceScene, device_scene
from costviewer.progress import Progress

if TYPE_CHECKING:
    from costviewer.gui.viewer import Viewer


class Findings:
    # There is one whenever there are analyses.
    device_scene: DeviceScene

    def __init__(self, viewer: "Viewer", announce: Callable[[], None]) -> None:
        self._viewer, self._announce = viewer, announce
        self._analyses: Analyses | None = None
        self._saved: tuple[Graph, Figures] | None = None
        self._compares_with_saved = False
        self.problems: list[tuple[OpenFile, Problem]] | None = None

    @property
    def analyses(self) -> Analyses | None:
        """After a value's edit the old ones serve until new ones come: the nodes are the same."""
        known = self._analyses
        return (
            known if known and known.graph.structure is self._viewer.own_graph.structure else None
        )

    @property
    def saved_figures(self) -> Figures | None:
        """Of the file that is compared with, or else of the saved one if it differs."""
        return self._saved[1] if self._saved and self._compares_with_saved else None

    def cancel(self) -> None:
        for job in ("analyses", "problems"):
            self._viewer.tasks.cancel((self, job))

    def refresh(self) -> None:
        """Once the window has been painted: a worker would compete with that for the GIL."""
        self.cancel()
        self._viewer.tasks.start((self, "analyses"), lambda _: time.sleep(0.02), self._start)

    def _start(self, _: None) -> None:
        viewer, known = self._viewer, self._saved
        file, graph, topology = viewer.file, viewer.own_graph, viewer.file.topology
        saved = file.saved_graph() if viewer.function is None else graph
        differs = viewer.compared is not None or (file.modified and saved is not graph)
        saved = viewer.compared[1] if viewer.compared else saved

        def analyse(progress: Progress) -> tuple[Analyses, Figures, DeviceScene]:
            analyses = Analyses.of(graph, topology, progress)
            if known and known[0] is saved:
                figures = known[1]
            else:
                figures = (
                    analyses if saved is graph else Analyses.of(saved, None, progress)
                ).figures
            return analyses, figures, device_scene(analyses.traffic)

        def show(result: tuple[Analyses, Figures, DeviceScene]) -> None:
            self._analyses, self._saved, self.device_scene = (
                result[0],
                (saved, result[1]),
                result[2],
            )
            self._compares_with_saved = differs
            self._check()
            self._announce()

        viewer.tasks.start((self, "analyses"), analyse, show)

    def _check(self) -> None:
        file = self._viewer.file
        checks = [(each, each.problem_check()) for each in (file, file.devices) if each]

        def show(problems: list[tuple[OpenFile, Problem]]) -> None:
            self.problems = problems
            self._announce()

        def failed(error: Exception) -> None:
            # An edit that was refused interrupts the check too, and starts no new one.
            if not isinstance(error, InterruptedReadError):
                raise error
            self._check()

        self._viewer.tasks.start(
            (self, "problems"),
            lambda _: [(each, problem) for each, check in checks for problem in check.run()],
            show,
            failed,
        )
