"""Saves and exports, and asks first wherever something could be lost."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QGuiApplication

from costviewer.document import saving
from costviewer.document.open_file import OpenFile
from costviewer.errors import Error
from costviewer.gui import dialogs, opener
from costviewer.gui.viewer import Viewer
from costviewer.reports import exchange
from costviewer.reports.geometry import geometry

if TYPE_CHECKING:
    from costviewer.gui.window import Window

_ENCODINGS = {
    ".pb": "Binary",
    ".pbtxt": "Text",
    ".json": "JSON",
    ".txt": "Text or printed list",
    ".delimited.pb": "Length-prefixed stream",
    ".pb.gz": "Binary, gzipped",
    ".pbtxt.gz": "Text, gzipped",
    ".json.gz": "JSON, gzipped",
}
_DATA = {".dot": "Graphviz DOT", ".graphml": "GraphML", ".json": "Geometry as JSON"}


class Saver:
    def __init__(self, window: "Window") -> None:
        self._window = window

    def save_all(self, viewer: Viewer) -> None:
        """The file and each modified one that is attached to it."""
        if not self._window.docks.properties.finish_typing():
            return
        modified = [file for file in (viewer.file, *viewer.file.attached) if file.modified]
        for file in modified or [viewer.file]:
            if not self.save(file):
                return

    def save(self, file: OpenFile) -> bool:
        return self._write(file, None) if file.storage.is_writable else self.save_as(file)

    def save_as(self, file: OpenFile) -> bool:
        self._window.docks.properties.finish_typing()
        storage = file.storage
        suggested = storage.path or Path(file.name.split(" (")[0])
        if not storage.form.syntax.is_writable or not (storage.path or suggested.suffix):
            suggested = suggested.with_name(
                "devices.txt" if file.kind.topology else f"{file.kind.name}.pb"
            )
        syntax = storage.form.syntax
        why = "" if syntax.is_writable else f" (a {syntax.value} is never overwritten)"
        path = dialogs.file_to_save(
            self._window, f"Save {file.name} As{why}", suggested, _ENCODINGS
        )
        return path is not None and self._write(file, path)

    def _write(self, file: OpenFile, path: Path | None) -> bool:
        window, title = self._window, f"Saving {file.name}"
        try:
            others = [each for each in window.tabs.files if each is not file]
            plan = window.tasks.wait_for(title, lambda: saving.plan(file, path, beside=others))
            refusal = window.tasks.wait_for(title, lambda: saving.refusal(file, plan))
            warnings = [*plan.hazards, *plan.warnings, *refusal]
            if warnings:
                answer = dialogs.ask(
                    window,
                    f"Save {plan.path.name}?",
                    "\n".join(warnings),
                    ["Save As…", "Save Anyway", "Cancel"],
                )
                if answer != "Save Anyway":
                    return answer == "Save As…" and self.save_as(file)
            window.tasks.wait_for(title, lambda: saving.write(file, plan))
        except Error as error:
            dialogs.tell(window, f"{file.name} was not saved. Your edits are still here.", error)
            return False
        file.mark_saved()
        opener.remember(file.storage.path)
        window.say(f"Saved {file.name} ({plan.form}).")
        return True

    def may_close(self, files: Iterable[OpenFile]) -> bool:
        for file in files:
            if file.modified:
                answer = dialogs.ask(
                    self._window,
                    f"Save the changes to {file.name}?",
                    "",
                    ["Save", "Discard", "Cancel"],
                )
                if answer == "Cancel" or (answer == "Save" and not self.save(file)):
                    return False
        return True

    def export(self, viewer: Viewer) -> None:
        from costviewer.gui import pictures

        page, colouring = self._window.tabs.page, viewer.colouring
        endings = pictures.FORMATS | (_DATA if viewer.page == "graph" else {})

        def content(path: Path) -> bytes:
            ending = path.suffix.lower()
            if ending not in endings:
                raise Error(f"end the name in one of {', '.join(endings)}")
            if ending == ".json":
                additive = not colouring.metric or colouring.metric.additive
                return json.dumps(geometry(viewer.scene, colouring.column, additive)).encode()
            if ending in exchange.WRITERS:
                return self._window.tasks.wait_for(
                    "Exporting", lambda: exchange.WRITERS[ending](viewer.own_graph)
                )
            return pictures.encoded(page.sheet(), ending)

        if path := dialogs.export(
            self._window,
            "Export",
            f"{viewer.file.name.split('.')[0]}.png",
            endings,
            content,
            self._window.tabs.paths,
        ):
            self._window.say(f"Exported {path.name}.")

    def copy_image(self, viewer: Viewer) -> None:
        from costviewer.gui import pictures

        QGuiApplication.clipboard().setImage(pictures.image_of(self._window.tabs.page.sheet()))
        self._window.say("Copied the picture.")
