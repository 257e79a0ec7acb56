"""Files that hold a graph among other things: TensorBoard events and SavedModels."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from costviewer.errors import Error
from costviewer.files import event_records, wire
from costviewer.kinds import graph_def, run_metadata
from costviewer.kinds.kind import Kind

# Field numbers of Event, TaggedRunMetadata, SavedModel and MetaGraphDef.
_EVENT_GRAPH, _EVENT_RUN, _EVENT_META_GRAPH = 4, 8, 9
_RUN_TAG, _RUN_METADATA = 1, 2
_META_GRAPHS, _GRAPH_DEF = 2, 2


class Part(NamedTuple):
    title: str
    data: wire.Bytes
    kind: Kind | None = None


def _graphs_of(meta_graph: wire.Bytes, title: str) -> Iterator[Part]:
    return (Part(title, graph, graph_def.KIND) for graph in wire.fields(meta_graph, _GRAPH_DEF))


def event_parts(data: bytes) -> tuple[list[Part], str | None]:
    """The parts that are whole, and a sentence on the records that are not."""
    parts, damaged = list[Part](), list[int]()
    for event in event_records.events(data):
        if isinstance(event, int):
            damaged.append(event)
            continue
        for record in wire.records(event):
            body = event[record.body : record.end]
            if record.number == _EVENT_GRAPH:
                parts.append(Part("graph", body, graph_def.KIND))
            elif record.number == _EVENT_META_GRAPH:
                parts += _graphs_of(body, "meta graph")
            elif record.number == _EVENT_RUN:
                tag = bytes(next(wire.fields(body, _RUN_TAG), b"")).decode(errors="replace")
                runs = wire.fields(body, _RUN_METADATA)
                parts += [Part(f"run {tag}", run, run_metadata.KIND) for run in runs]
    damage = None
    if damaged:
        places = f"in {len(damaged):,} places, the first" if len(damaged) > 1 else "in a record"
        damage = f"damaged: checksums fail {places} at byte {damaged[0]:,}"
    if parts:
        rest = "What is whole was opened, and only that is numbered."
        return parts, damage and f"The event file is {damage}. {rest}"
    if damage:
        raise Error(f"the event file is {damage}, and no graph or run in it is whole")
    raise Error(
        "it is a TensorBoard event file with no graph and no run metadata; "
        "if it is cut off or still being written, they may be yet to come"
    )


def is_saved_model(data: bytes) -> bool:
    """Schema version 1, then nothing but meta graphs."""
    return data.startswith(b"\x08\x01\x12") and all(
        record.number <= _META_GRAPHS for record in islice(wire.records(data), 100)
    )


def saved_model_parts(data: bytes) -> list[Part]:
    metas = enumerate(wire.fields(data, _META_GRAPHS), 1)
    parts = [part for number, meta in metas for part in _graphs_of(meta, f"meta graph {number}")]
    if not parts:
        raise Error("it is a SavedModel with no graph")
    return parts
