"""Measures a model and opens the result, for Python and for the command line."""

import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from costviewer.api import Document
from costviewer.document.open_file import OpenFile
from costviewer.document.opening import open_stream
from costviewer.errors import Error
from costviewer.files.disk import os_cause
from costviewer.graph.text import printable
from costviewer.measure import process
from costviewer.measure.inputs import Sizes
from costviewer.measure.job import job_for
from costviewer.progress import Progress, quietly


def capture(model: Callable[..., Any], /, *example_inputs: Any, steps: int = 10) -> Document:
    """Measure `model(*example_inputs)`: a Keras model, a `tf.function` or a plain function.

    An input is an array, a tensor, a `tf.TensorSpec` or a nest of them. A model that declares its
    inputs needs none. Each operation's time is its median over `steps`. The model runs in another
    process, so its variables stay as they are. Raises `Error`, with the cause, if that fails.
    """
    if not callable(model):
        raise Error("capture takes a model or a function; for a file, run `costviewer capture`")
    if not isinstance(steps, int) or steps < 1:
        raise Error("steps must be a whole number, 1 or more")
    process.require_tensorflow()
    from costviewer.measure.exporting import export

    names = getattr(model, "name", None), getattr(model, "__name__", None), "model"
    name = next(name for name in names if isinstance(name, str) and name.isidentifier())
    with _scratch(name) as scratch:
        job = export(model, example_inputs, Sizes(advice="pass an example input"), scratch)
        run, _ = process.measure(job, steps, scratch, quietly)
    return Document(open_stream(io.BytesIO(run), name, "run_metadata"))


def capture_file(
    path: Path, sizes: Sizes, steps: int, progress: Progress
) -> tuple[OpenFile, OpenFile]:
    """The run, and the devices of this machine."""
    process.require_tensorflow()
    with _scratch(str(path)) as scratch:
        job = job_for(path, sizes, scratch, progress)
        run, devices = process.measure(job, steps, scratch, progress)
    return (
        open_stream(io.BytesIO(run), path.name, "run_metadata"),
        open_stream(io.BytesIO(devices.encode()), "devices", "devices"),
    )


@contextmanager
def _scratch(name: str) -> Iterator[Path]:
    """A folder for the work on a model, whose name goes before any error."""
    try:
        with tempfile.TemporaryDirectory(prefix="costviewer-") as folder:
            yield Path(folder)
    except Error as error:
        raise Error(f"{printable(name)}: {error}") from error.__cause__
    except OSError as error:
        raise Error(f"{printable(name)}: {os_cause(error)}") from None
