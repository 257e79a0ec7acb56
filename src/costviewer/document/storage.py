"""Where an open file came from, and what saving it somewhere would mean."""

from dataclasses import dataclass, replace
from pathlib import Path

from google.protobuf.message import Message

from costviewer.errors import Error
from costviewer.files import writing
from costviewer.files.form import Form, Syntax, form_for
from costviewer.files.reading import Loaded


@dataclass(frozen=True)
class SavePlan:
    path: Path
    form: Form
    # Whether it replaces the file that is open.
    in_place: bool
    # What the saved file would lack, such as "its comments".
    losses: tuple[str, ...]
    # The opened file's bytes, if they already say all that the message does.
    verbatim: bytes | None


class Storage:
    def __init__(self, loaded: Loaded, path: Path | None, name: str) -> None:
        self.path, self.name = path, name
        self.parts, self.part = self._opened_parts = loaded.parts, loaded.part
        self._kind, self._message = loaded.kind, loaded.message
        self._opened = self._saved = _State(loaded.raw, loaded.form, loaded.dropped, loaded.message)

    @property
    def form(self) -> Form:
        return self._saved.form

    @property
    def raw(self) -> bytes:
        return self._saved.raw

    @property
    def dropped(self) -> tuple[str, ...]:
        return self._saved.dropped

    @property
    def is_writable(self) -> bool:
        return self.path is not None and self.form.syntax.is_writable

    def saved_message(self) -> Message:
        return type(self._message).FromString(self._saved.content)

    def changed_on_disk(self) -> bool:
        """A file that is gone has not changed: saving puts it back."""
        try:
            if self.path is None or not self.path.is_file():
                return False
            return self.path.stat().st_size != len(self.raw) or self.path.read_bytes() != self.raw
        except OSError:
            return False

    def plan(self, path: Path | None = None, form: Form | None = None) -> SavePlan:
        """With no `form`, the file's own is kept unless the new name asks for another."""
        path = path or self.path
        if path is None:
            raise Error(f"{self.name}: it has no file yet; give a path to save it to")
        in_place = bool(
            self.path and path.exists() and self.path.exists() and path.samefile(self.path)
        )
        if in_place and not self.form.syntax.is_writable:
            what = self.form.syntax.value
            raise Error(f"{path}: a {what} is never overwritten; save under another name")
        form = writing.fitted(form or self._form_at(path, in_place), self._kind, self._message)
        content = writing.canonical(self._message)
        for state in (self._saved, self._opened):
            if (state.form, state.content) == (form, content):
                return SavePlan(path, form, in_place, (), state.raw)
        losses = self.dropped
        if not form.syntax.is_binary and writing.has_unknown_fields(self._message):
            losses += ("its unknown fields, which only the binary form can hold",)
        if in_place and len(self.parts) > 1 and form.syntax is not Syntax.STREAM:
            losses += ("its other parts",)
        return SavePlan(path, form, in_place, losses, None)

    def _form_at(self, path: Path, in_place: bool) -> Form:
        asked = form_for(path)
        if not self.form.syntax.is_writable:
            return asked or Form(Syntax.TEXT if self.form.syntax is Syntax.LOG else Syntax.BINARY)
        if in_place or (asked and self.path and asked == form_for(self.path)):
            return self.form
        if asked and asked.syntax is Syntax.BINARY and self.form.syntax is Syntax.STREAM:
            return replace(asked, syntax=Syntax.STREAM) if self._kind.list_field else asked
        return asked or replace(self.form, gzipped=self.form.gzipped or path.suffix == ".gz")

    def write(self, plan: SavePlan) -> None:
        """From now on, this is the file that is open."""
        keeps_parts = plan.form.syntax is self.form.syntax is Syntax.STREAM
        bodies = [part.data for part in self.parts] if keeps_parts else []
        try:
            raw = plan.verbatim or writing.encode(
                self._kind, self._message, plan.form, bodies[: self.part], bodies[self.part + 1 :]
            )
            writing.write_atomically(plan.path, raw)
        except Error as error:
            raise Error(f"{plan.path}: not saved: {error}") from None
        if raw is self._opened.raw:
            self.parts, self.part = self._opened_parts
        elif not keeps_parts:
            self.parts, self.part = (), 0
        dropped = next((s.dropped for s in (self._saved, self._opened) if s.raw is raw), ())
        self._saved = _State(raw, plan.form, dropped, self._message)
        self.path, self.name = plan.path.absolute(), plan.path.name


class _State:
    """A file's bytes, and the message that they stood for."""

    def __init__(self, raw: bytes, form: Form, dropped: tuple[str, ...], message: Message) -> None:
        self.raw, self.form, self.dropped = raw, form, dropped
        content = writing.canonical(message)
        self.content = raw if content == raw else content
