"""Saves, and asks first wherever something could be lost."""

from collections.abc import Callable, Iterable
from pathlib import Path

from costviewer.document import saving
from costviewer.document.open_file import OpenFile
from costviewer.errors import Error
from costviewer.files import machine_files
from costviewer.graph.machine import MachineFigures
from costviewer.gui.fileio.exporter import Exporter
from costviewer.gui.fileio.recent import remember
from costviewer.gui.fileio.services import Services
from costviewer.gui.widgets import dialogs, file_dialogs
from costviewer.gui.widgets.dialogs import Answer
from costviewer.session.tab import Tab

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


def _has_unsaved_machine(file: OpenFile) -> bool:
    return file.machine not in (file.saved_machine, MachineFigures())


class Saver:
    def __init__(
        self,
        services: Services,
        exporter: Exporter,
        finish_typing: Callable[[], bool],
        lent: OpenFile | None,
    ) -> None:
        """A `lent` file outlives the window, so closing loses none of its edits."""
        self._parent, self._workspace, self._tasks, self._say = services
        self._exporter, self._finish_typing, self._lent = exporter, finish_typing, lent

    def save_all(self, tab: Tab) -> None:
        """The file and each modified one that is attached to it."""
        if self._finish_typing():
            modified = [file for file in tab.files if file.modified] or [tab.file]
            if all(map(self.save, modified)) and len(modified) > 1:
                self._say(f"Saved {' and '.join(file.name for file in modified)}.")

    def save(self, file: OpenFile) -> bool:
        return self._write(file, None) if file.storage.is_writable else self.save_as(file)

    def save_as(self, file: OpenFile) -> bool:
        self._finish_typing()
        storage = file.storage
        suggested = storage.path or Path(storage.name)
        if not storage.form.syntax.is_writable or not (storage.path or suggested.suffix):
            suggested = suggested.with_name(
                "devices.txt" if file.kind.topology else f"{file.kind.name}.pb"
            )
        syntax = storage.form.syntax
        why = f"Save a Copy: a {syntax.value} is never overwritten"
        title = f"Save {file.name} As" if syntax.is_writable else why
        path = file_dialogs.file_to_save(self._parent, title, suggested, _ENCODINGS)
        return path is not None and self._write(file, path)

    def _write(self, file: OpenFile, path: Path | None) -> bool:
        title = f"Saving {file.name}"
        try:
            others = [each for each in self._workspace.files if each is not file]
            plan = self._tasks.wait_for(title, lambda: saving.plan(file, path, beside=others))
            refusal = self._tasks.wait_for(title, lambda: saving.refusal(file, plan))
            warnings = [*plan.hazards, *plan.warnings, *refusal]
            if warnings:
                answers = [Answer.SAVE_AS, Answer.SAVE_ANYWAY, Answer.CANCEL]
                question = f"Save {plan.path.name}?"
                answer = dialogs.ask(self._parent, question, "\n".join(warnings), answers)
                if answer is not Answer.SAVE_ANYWAY:
                    return answer is Answer.SAVE_AS and self.save_as(file)
            self._tasks.wait_for(title, lambda: saving.write(file, plan))
        except Error as error:
            dialogs.tell(
                self._parent, f"{file.name} was not saved. Your edits are still here.", error
            )
            return False
        file.mark_saved()
        remember(file.storage.path)
        more = " The machine is not in it: see Analyze ▸ Machine."
        self._say(f"Saved {file.name} ({plan.form}).{more * _has_unsaved_machine(file)}")
        return True

    def save_machine(self, file: OpenFile) -> bool:
        content, endings = machine_files.encoded(file.machine), {".json": "JSON"}
        if not self._exporter.write("Save the Machine", "machine.json", endings, lambda _: content):
            return False
        file.saved_machine = file.machine
        return True

    def may_close(self, files: Iterable[OpenFile]) -> bool:
        self._finish_typing()
        answers = [Answer.SAVE, Answer.DISCARD, Answer.CANCEL]
        why = "It is no part of the file, and the prediction depends on it."
        for file in (each for each in files if each is not self._lent):
            for is_unsaved, question, detail, save in (
                (file.modified, "Save the changes to", "", self.save),
                (_has_unsaved_machine(file), "Save the machine of", why, self.save_machine),
            ):
                if not is_unsaved:
                    continue
                answer = dialogs.ask(self._parent, f"{question} {file.name}?", detail, answers)
                if answer is Answer.CANCEL or (answer is Answer.SAVE and not save(file)):
                    return False
        return True

    def close_tab(self, tab: Tab) -> None:
        if self.may_close(tab.files):
            self._workspace.discard(tab)
