"""What a file that is about to be replaced holds beside one message."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from costviewer.errors import AmbiguousKindError, Error
from costviewer.files import envelopes, event_records, foreign, reading, unpacking, writing
from costviewer.files.disk import side_effects, write_atomically
from costviewer.files.envelopes import Part
from costviewer.files.form import Syntax


@dataclass(frozen=True)
class ExistingFile:
    syntax: Syntax = Syntax.BINARY
    # Such as "its comments".
    dropped: tuple[str, ...] = ()
    parts: Sequence[Part] = ()
    has_unknown_fields: bool = False
    is_graph: bool = True

    @property
    def extras(self) -> list[str]:
        """What a file of one plain message would not have."""
        more = {
            "its unknown fields": self.has_unknown_fields,
            "its other parts": len(self.parts) > 1,
        }
        return [*self.dropped, *(what for what, is_there in more.items() if is_there)]

    def check_replaceable(self, path: Path) -> None:
        if not self.syntax.is_writable:
            what = self.syntax.value
            raise Error(f"{path}: a {what} is never overwritten; save under another name")


def existing_file_at(path: Path) -> ExistingFile:
    """A file that is missing, or that is no graph, has nothing that a save could have kept."""
    try:
        if not path.is_file():
            return ExistingFile(is_graph=False)
        # An event file is one whether or not it has a graph, and it may be very large.
        with path.open("rb") as stream:
            if event_records.is_event_file(stream.read(unpacking.HEAD_BYTES)):
                return ExistingFile(Syntax.EVENTS)
        raw = reading.read_file(path)
        if envelopes.is_saved_model(raw):
            return ExistingFile(Syntax.SAVED_MODEL)
        if syntax := foreign.syntax_of(reading.unpacked(raw)):
            return ExistingFile(syntax)
        try:
            loaded = reading.load(raw, part=1)
        except AmbiguousKindError as error:
            loaded = reading.load(raw, error.kinds[0], part=1)
    except (Error, OSError):
        return ExistingFile(is_graph=False)
    unknown = loaded.form.syntax.is_binary and writing.has_unknown_fields(loaded.message)
    return ExistingFile(loaded.form.syntax, loaded.dropped, loaded.parts, unknown)


def keep_graph_at(path: Path) -> None:
    """An export could not be opened again, so it never takes the place of a file that can."""
    if existing_file_at(path).is_graph:
        raise Error("a graph, a run or a list of devices is there; choose another name")


def write_export(path: Path, content: bytes) -> list[str]:
    """Never over a graph. Returns what else it has changed, in sentences."""
    keep_graph_at(path)
    effects = side_effects(path)
    write_atomically(path, [content])
    return effects
