"""What is to be measured. Only plain values, as the Python that reads it may be another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

from costviewer.measure.inputs import Sizes


class Format(Enum):
    KERAS = "Keras model"
    SAVED_MODEL = "SavedModel"
    # These two are a binary GraphDef.
    GRAPH = "GraphDef"
    FUNCTION = "optimized function"


@dataclass(frozen=True)
class Job:
    path: str
    format: Format
    sizes: Sizes = field(default_factory=Sizes)
    is_training: bool = False
    # Modules that define custom layers and ops.
    imports: Sequence[str] = ()
    # A file with the inputs' values by name. The other inputs get made-up ones.
    examples: str = ""
    # For a function, what must run beside its results.
    targets: Sequence[str] = ()
    # The `ConfigProto` that `tf.config` makes, and the Keras model's JSON.
    config: bytes = b""
    layers: str = ""
    # Sentences: on what differs from the real thing, and on what was chosen.
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
