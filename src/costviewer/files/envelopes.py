"""Files that hold a graph among other things: TensorBoard events and SavedModels."""

import struct
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from costviewer.errors import Error
from costviewer.files import wire
from costviewer.kinds import graph_def, run_metadata
from costviewer.kinds.kind import Kind

_HEADER = struct.Struct("<QI")
_TRAILER_BYTES = 4
# Field numbers of Event, TaggedRunMetadata, SavedModel and MetaGraphDef.
_EVENT_GRAPH, _EVENT_RUN, _EVENT_META_GRAPH = 4, 8, 9
_RUN_TAG, _RUN_METADATA = 1, 2
_META_GRAPHS, _GRAPH_DEF = 2, 2


class Part(NamedTuple):
    title: str
    data: wire.Bytes
    kind: Kind | None = None


def _masked_crc(data: bytes) -> int:
    """CRC-32C as TFRecord stores it."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def is_event_file(data: bytes) -> bool:
    return len(data) >= _HEADER.size and _HEADER.unpack_from(data)[1] == _masked_crc(data[:8])


def _graphs_of(meta_graph: wire.Bytes, title: str) -> Iterator[Part]:
    return (Part(title, graph, graph_def.KIND) for graph in wire.fields(meta_graph, _GRAPH_DEF))


def event_parts(data: bytes) -> list[Part]:
    """A last record that is not whole is passed over: training may still be writing it."""
    view, at, parts = memoryview(data), 0, list[Part]()
    while at + _HEADER.size <= len(view):
        start = at + _HEADER.size
        at = start + _HEADER.unpack_from(view, at)[0] + _TRAILER_BYTES
        if at > len(view):
            break
        event = view[start : at - _TRAILER_BYTES]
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
    if not parts:
        cut = "; it is cut off" if at != len(view) else ""
        raise Error(f"it is a TensorBoard event file with no graph and no run metadata{cut}")
    return parts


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
