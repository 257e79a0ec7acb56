"""Opens a path, a pipe or pasted text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from costviewer.document.open_file import OpenFile
from costviewer.errors import Error
from costviewer.files import reading, unpacking
from costviewer.files.disk import os_cause
from costviewer.graph.text import printable
from costviewer.progress import Progress, quietly


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Puts a file's name before any error."""
    try:
        yield
    except Error as error:
        error.args = (f"{printable(name)}: {error}",)
        raise
    except OSError as error:
        raise Error(f"{printable(name)}: {os_cause(error)}") from None
    except MemoryError:
        raise Error(f"{printable(name)}: there is not enough memory for it") from None


def open_path(
    path: Path, kind: str | None = None, part: int | None = None, progress: Progress = quietly
) -> OpenFile:
    with naming(str(path)):
        path = reading.resolved(path)
        loaded = reading.load(reading.read_file(path, progress), kind, part, progress)
        progress("Reading the graph", 0)
        return OpenFile(loaded, path.absolute(), path.name)


def open_stream(
    stream: IO[bytes],
    name: str,
    kind: str | None = None,
    part: int | None = None,
    progress: Progress = quietly,
) -> OpenFile:
    """Content that has no file to be saved back to."""
    with naming(name):
        loaded = reading.load(unpacking.read_all(stream, None, progress), kind, part, progress)
        return OpenFile(loaded, None, name)
