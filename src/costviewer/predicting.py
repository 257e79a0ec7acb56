"""`simulate` and `place`, as the commands and Python both do them."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from costviewer.analysis.placement.search import Search
from costviewer.analysis.simulation.prediction import Prediction, predict
from costviewer.document import placing
from costviewer.document.open_file import OpenFile
from costviewer.document.opening import naming
from costviewer.errors import Error
from costviewer.present import predictions
from costviewer.progress import CancelledError, Progress


def simulated(
    file: OpenFile, machine: Path | None, flags: Mapping[str, Any], placement: Path | None
) -> tuple[Prediction, predictions.Data]:
    given, graph = (
        placing.given_machine(file, machine, flags),
        placing.timed_graph(file, file.model),
    )
    if placement:
        graph = placing.as_placed(graph, placing.placement_from(placement, graph))
    with naming(file.name):
        prediction = predict(graph, file.topology, given)
    data = predictions.data(prediction)
    if placement:
        data["notes"][:0] = predictions.split_groups_note(
            prediction, placing.together_in(file, file.model)
        )
    return prediction, data


def placed(
    file: OpenFile,
    to: Sequence[str],
    machine: Path | None,
    flags: Mapping[str, Any],
    pins: Sequence[str],
    seconds: float | None,
    progress: Progress,
) -> tuple[Search, Prediction]:
    """The file is edited, in one step. Ctrl+C ends only the search."""
    if seconds is not None and not seconds >= 0:
        raise Error("seconds must not be negative")
    function, start = file.model, time.monotonic()
    given, pinned = (
        placing.given_machine(file, machine, flags),
        placing.pinned_nodes(file.costed_graph(function), pins),
    )
    job = placing.SearchJob.of(file, function, given, placing.targets_from(to), pinned)

    def in_time(stage: str, done: float) -> None:
        if seconds is not None and time.monotonic() - start >= seconds:
            raise CancelledError
        progress(stage, done)

    with naming(file.name):
        search = job.search()
        with suppress(CancelledError, KeyboardInterrupt):
            search.run(in_time)
        after = search.result()
    with file.edit("Place") as editors:
        placing.write_placement(file, editors, function, job.devices_in(after))
    return search, after
