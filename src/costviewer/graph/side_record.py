"""What is known of a run that `RunMetadata` has no field for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class ModelLayer(NamedTuple):
    """A layer of a Keras model's config."""

    # From the model's name down to its own.
    path: tuple[str, ...]
    kind: str
    # Places in the list of layers.
    inputs: tuple[int, ...] = ()
    # Of its output; -1 is any size.
    shape: tuple[int, ...] | None = None
    # What it was made with, such as `kernel_size`, with each value as text.
    settings: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class SideRecord:
    """A run that has one holds every turn of a loop in `compute_cost`."""

    # Where the times come from; or, for a run that has none, why.
    source: str = ""
    # How many steps the times are the mean of. 0 if none were marked.
    steps: int | None = None
    # In microseconds: each step's length, the typical one's, and the mean wait for input.
    step_times: tuple[int, ...] = ()
    step_time: int | None = None
    input_wait: int | None = None
    # Sentences: those that belong above the figures, and the rest.
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # A sentence, if the run can't tell its critical path.
    no_path: str = ""
    # Whether the edges between its operations are known.
    has_edges: bool = True
    # Whether it was saved with edits, which its step times and its trace do not show.
    is_edited: bool = False
    layers: tuple[ModelLayer, ...] = ()
    # Of a capture: each node's time in each step, by name, unless all are 0.
    spread: Mapping[str, tuple[int, ...]] | None = None
