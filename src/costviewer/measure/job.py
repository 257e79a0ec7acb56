"""What is to be measured, and how a model's file is recognised."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from costviewer.errors import AmbiguousKindError, Error
from costviewer.files import reading
from costviewer.measure.inputs import Sizes
from costviewer.progress import Progress

_MODELS = "give a .keras file, a SavedModel's folder or a frozen GraphDef"


class Format(Enum):
    KERAS = "Keras model"
    SAVED_MODEL = "SavedModel"
    GRAPH = "GraphDef"


@dataclass(frozen=True)
class Job:
    # A GraphDef here is binary.
    path: Path
    format: Format
    sizes: Sizes = field(default_factory=Sizes)
    # Values by input name. The other inputs get made-up ones.
    examples: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    # For a GraphDef, the tensors to compute. By default, all that nothing else reads.
    outputs: Sequence[str] = ()


def job_for(path: Path, sizes: Sizes, scratch: Path, progress: Progress) -> Job:
    if path.is_file() and path.suffix.lower() in (".keras", ".h5", ".hdf5"):
        return Job(path, Format.KERAS, sizes)
    for marker in ("saved_model.pb", "saved_model.pbtxt"):
        folder = path.parent if path.name == marker else path
        if (folder / marker).is_file():
            return Job(folder, Format.SAVED_MODEL, sizes)
    if path.is_dir():
        raise Error(f"this folder has no saved_model.pb; {_MODELS}")
    raw = reading.read_file(path, progress)
    try:
        loaded = reading.load(raw, progress=progress)
    except AmbiguousKindError:
        loaded = reading.load(raw, "graph")
    if loaded.kind.name != "graph":
        raise Error(f"it is not a model ({loaded.kind.title.lower()}); {_MODELS}")
    binary = scratch / "graph.pb"
    binary.write_bytes(loaded.message.SerializeToString())
    return Job(binary, Format.GRAPH, sizes)
