"""Opens, attaches, compares and reloads files, off the interface thread."""

import io
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QSettings
from PySide6.QtGui import QGuiApplication

from costviewer.document.open_file import OpenFile
from costviewer.document.opening import open_path, open_stream
from costviewer.errors import AmbiguousKindError, Error
from costviewer.graph.metrics import TIME
from costviewer.gui import dialogs
from costviewer.gui.examples import Example
from costviewer.gui.viewer import Viewer
from costviewer.gui.viewing import Baseline, Prepared
from costviewer.kinds.table import KINDS
from costviewer.progress import Progress

if TYPE_CHECKING:
    from costviewer.gui.window import Window

Result = TypeVar("Result")
_RECENT, _MOST_RECENT = "files/recent", 10


@dataclass(frozen=True)
class Request:
    source: Path | io.BytesIO
    # For a source that is not a file.
    name: str = ""
    kind: str | None = None
    part: int | None = None
    costs: Path | None = None
    devices: Path | None = None

    @property
    def title(self) -> str:
        return self.source.name if isinstance(self.source, Path) else self.name

    def read(self, progress: Progress) -> OpenFile:
        if isinstance(self.source, Path):
            return open_path(self.source, self.kind, self.part, progress)
        self.source.seek(0)
        return open_stream(self.source, self.name, self.kind, self.part, progress)


def recent_files() -> list[Path]:
    return [Path(name) for name in str(QSettings().value(_RECENT, "")).split("\n") if name]


def remember(path: Path | None) -> None:
    """None forgets them all."""
    paths = [path, *(other for other in recent_files() if other != path)] if path else []
    QSettings().setValue(_RECENT, "\n".join(map(str, paths[:_MOST_RECENT])))


def _bundled(name: str, label: str = "") -> OpenFile:
    """With no path, so that Save never writes into the installation."""
    with files("costviewer.resources").joinpath("examples", name).open("rb") as stream:
        return open_stream(stream, name + label)


class Opener:
    def __init__(self, window: "Window") -> None:
        self._window = window

    def _load(
        self,
        request: Request,
        then: Callable[[OpenFile, Progress], Result],
        done: Callable[[Result], object],
    ) -> None:
        """`then` still runs on the worker."""

        def failed(error: Exception) -> None:
            if not isinstance(error, Error):
                raise error
            if not isinstance(error, AmbiguousKindError) or request.kind:
                dialogs.tell(self._window, "The file can't be opened.", error)
                return
            titles = [KINDS[kind].title for kind in error.kinds]
            choice = dialogs.choose(
                self._window,
                "Choose a Kind",
                f"{request.title} fits several kinds. Which is it?",
                titles,
            )
            if choice is not None:
                self._load(replace(request, kind=error.kinds[choice]), then, done)

        self._window.tasks.start(
            object(),
            lambda progress: then(request.read(progress), progress),
            done,
            failed,
            request.title,
        )

    def open(self, request: Request) -> None:
        window, turn = self._window, time.monotonic_ns()
        for viewer in window.tabs.viewers:
            path = viewer.file.storage.path
            if (
                isinstance(request.source, Path)
                and request == Request(request.source)
                and path == request.source.absolute()
            ):
                window.tabs.raise_viewer(viewer)
                return

        def prepare(file: OpenFile, progress: Progress) -> tuple[OpenFile, Prepared]:
            if request.costs:
                file.attach_costs(open_path(request.costs, progress=progress))
            if request.devices:
                file.attach_devices(open_path(request.devices, progress=progress))
            progress("Laying out", 0)
            return file, Prepared.of(file.graph())

        def show(result: tuple[OpenFile, Prepared]) -> None:
            storage = window.tabs.add(*result, turn).file.storage
            if storage.path:
                remember(storage.path)
            if len(storage.parts) > 1:
                which = f"part {storage.part + 1} of {len(storage.parts)}"
                window.say(f"Showing {which}. File ▸ Choose Part… has the others.")
            if storage.damage:
                window.say(storage.damage)

        self._load(request, prepare, show)

    def open_dialog(self) -> None:
        for path in dialogs.files_to_open(self._window, "Open"):
            self.open(Request(path))

    def open_example(self, example: Example) -> None:
        def prepare(progress: Progress) -> tuple[OpenFile, Prepared, OpenFile | None]:
            label = " (constructed)" * ("constructed" in example.title)
            file = _bundled(example.file, label)
            if example.costs:
                file.attach_costs(_bundled(example.costs))
            if example.devices:
                file.attach_devices(_bundled(example.devices, label))
            return (
                file,
                Prepared.of(file.graph()),
                _bundled(example.compared_with) if example.compared_with else None,
            )

        def show(result: tuple[OpenFile, Prepared, OpenFile | None]) -> None:
            viewer = self._window.tabs.add(*result[:2])
            if result[2]:
                self._compare(viewer, result[2])
            if example.devices:
                viewer.show_page("devices")

        self._window.tasks.start(object(), prepare, show, title=example.file)

    def paste(self) -> None:
        """Pasted devices join the open graph. Anything else opens in a tab of its own."""
        viewer, text = self._window.viewer, QGuiApplication.clipboard().text()

        def place(result: tuple[OpenFile, Prepared]) -> None:
            if (
                viewer in self._window.tabs.viewers
                and viewer
                and result[0].kind.topology
                and not viewer.file.kind.topology
            ):
                self._attach_devices(viewer, result[0])
            else:
                self._window.tabs.add(*result)

        request = Request(io.BytesIO(text.encode(errors="replace")), "pasted text")
        self._load(request, lambda file, _: (file, Prepared.of(file.graph())), place)

    def _with_chosen(
        self, title: str, viewer: Viewer, use: Callable[[Viewer, OpenFile], None]
    ) -> None:
        def done(file: OpenFile) -> None:
            try:
                if viewer in self._window.tabs.viewers:
                    use(viewer, file)
            except Error as error:
                dialogs.tell(self._window, f"{file.name} can't be used here.", error)

        for path in dialogs.files_to_open(self._window, title)[:1]:
            self._load(Request(path), lambda file, _: file, done)

    def attach_costs(self, viewer: Viewer) -> None:
        self._with_chosen("Attach Costs", viewer, self._attach_costs)

    def _attach_costs(self, viewer: Viewer, costs: OpenFile) -> None:
        viewer.file.attach_costs(costs)
        viewer.colour(TIME.key)
        if viewer.is_grouped:
            viewer.regroup(viewer.grouping.by_device)
        if match := viewer.file.match(viewer.function):
            self._window.say(f"{costs.name}: {match.describe(costs.own_graph())}.")

    def attach_devices(self, viewer: Viewer) -> None:
        self._with_chosen("Attach Devices", viewer, self._attach_devices)

    def _attach_devices(self, viewer: Viewer, devices: OpenFile) -> None:
        if not viewer.file.devices or self._window.saver.may_close([viewer.file.devices]):
            viewer.select(viewer.selection.nodes)
            viewer.file.attach_devices(devices)
            viewer.show_page("devices")

    def compare(self, viewer: Viewer) -> None:
        self._with_chosen("Compare with an Older File", viewer, self._compare)

    def _compare(self, viewer: Viewer, old: OpenFile) -> None:
        viewer.compare_with(Baseline(old.name, old.graph(), old.storage.path))
        self._window.docks.bring_up(self._window.docks.comparison)

    def compare_with_saved(self, viewer: Viewer) -> None:
        viewer.compare_with(Baseline("the saved file", viewer.file.saved_graph()))
        self._window.docks.bring_up(self._window.docks.comparison)

    def choose_part(self, viewer: Viewer) -> None:
        storage = viewer.file.storage
        titles = [f"{number}: {part.title}" for number, part in enumerate(storage.parts, 1)]
        choice = dialogs.choose(
            self._window,
            "Choose Part",
            f"{storage.name} holds several messages.",
            titles,
            storage.part,
        )
        if choice is not None and choice != storage.part:
            self.open(
                Request(storage.path or io.BytesIO(storage.raw), storage.name, part=choice + 1)
            )

    def reload(self, viewer: Viewer, changed_on_disk: bool = False) -> None:
        old, storage = viewer.file, viewer.file.storage
        if changed_on_disk or old.modified:
            question = (
                f"{old.name} has changed on disk. Reload it?"
                if changed_on_disk
                else f"Reload {old.name}?"
            )
            detail = (
                "Your unsaved edits would be lost." if old.modified else "The view stays as it is."
            )
            answers = ["Reload", "Keep My Edits" if old.modified else "Not Now"]
            if (
                dialogs.ask(self._window, question, detail, answers, is_risky=old.modified)
                != "Reload"
            ):
                return
        position = old.history.last_done

        def swap(file: OpenFile) -> None:
            if viewer not in self._window.tabs.viewers or old.history.last_done is not position:
                return
            if old.costs and not file.own_graph().column(TIME.key):
                file.attach_costs(old.costs)
            if old.devices:
                file.attach_devices(old.devices)
            viewer.replace_file(file)
            old.detach_all()
            self._window.let_go(viewer)
            if file.storage.damage:
                self._window.say(file.storage.damage)

        assert storage.path
        request = Request(storage.path, kind=old.kind.name, part=storage.part_number)
        self._load(request, lambda file, _: file, swap)
