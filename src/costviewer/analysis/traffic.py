"""What runs on each device, and what crosses between them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from costviewer.analysis.rollups import combined
from costviewer.graph.arrays import Ints, Mask, ints
from costviewer.graph.devices import Device, DeviceName, Link, Topology, device_name
from costviewer.graph.metrics import TIME
from costviewer.graph.model import EdgeKind, Graph

Pair = tuple[int, int]


class Transfer(NamedTuple):
    tensor: str
    # None if unknown.
    size: int | None
    # Places in `Traffic.devices`.
    source: int
    target: int
    link: Link | None
    # Between two GPUs that the device file gives no link.
    unlinked: bool
    producer: int
    edge: int


@dataclass(frozen=True, eq=False)
class Traffic:
    """The devices of the graph and of the device file as one list."""

    devices: list[Device]
    topology: Topology
    # Each node's place in `devices`, or -1.
    placement: Ints
    loads: list[int | None]
    # The strongest link from one device to another.
    links: dict[Pair, Link]
    # The heaviest over the weakest link first.
    transfers: list[Transfer]
    crossing: Mask

    @cached_property
    def bytes_between(self) -> Counter[Pair]:
        between: Counter[Pair] = Counter()
        for transfer in self.transfers:
            between[transfer.source, transfer.target] += transfer.size or 0
        return between

    def places_of(self, names: Sequence[DeviceName]) -> tuple[int, ...]:
        """In `devices`. None of them, unless all are there."""
        places = {device.name: place for place, device in enumerate(self.devices)}
        return tuple(places[name] for name in names) if places.keys() >= set(names) else ()

    @property
    def total_bytes(self) -> int:
        return self.bytes_between.total()


def _matched(name: DeviceName, listed: set[DeviceName], tasks: set[str]) -> DeviceName:
    """A device list names no task. It describes the graph's only one, if there is only one."""
    local = name._replace(task="")
    return local if name not in listed and local in listed and len(tasks) == 1 else name


def _meant(graph: Graph, topology: Topology) -> list[DeviceName | None]:
    """The device that each of the graph's spellings stands for."""
    listed = {device.name for device in topology.devices}
    tasks = {device_name(spelling).task for spelling in graph.devices.names if spelling}
    return [_matched(device_name(s), listed, tasks) if s else None for s in graph.devices.names]


def device_names(graph: Graph, topology: Topology | None) -> set[DeviceName]:
    """Those that are listed, linked to, or run a node."""
    topology = topology or Topology()
    listed = (*(each.name for each in topology.devices), *(link.target for link in topology.links))
    return {*listed, *filter(None, _meant(graph, topology))}


def traffic(graph: Graph, topology: Topology | None = None) -> Traffic:
    topology = topology or Topology()
    known, names = {each.name: each for each in reversed(topology.devices)}, _meant(graph, topology)
    devices = [
        known.get(name) or Device(name)
        for name in sorted(device_names(graph, topology), key=lambda name: name.order)
    ]
    place = {device.name: index for index, device in enumerate(devices)}
    placement = ints(place[name] if name else -1 for name in names)[graph.devices.codes]
    placement[~graph.structure.operations] = -1
    by_strength = sorted(topology.links, key=lambda link: link.strength)
    links = {(place[link.source], place[link.target]): link for link in by_strength}
    times = graph.column(TIME.key)
    unknown: list[int | None] = [None] * len(devices)
    loads = combined(times, placement, len(devices)) if times else unknown
    edges = graph.edges
    source, target = placement[edges.source], placement[edges.target]
    crossing = (source != target) & (source >= 0) & (target >= 0)
    transfers = _transfers(graph, crossing, placement, devices, links)
    return Traffic(devices, topology, placement, loads, links, transfers, crossing)


def _transfers(
    graph: Graph, crossing: Mask, placement: Ints, devices: list[Device], links: dict[Pair, Link]
) -> list[Transfer]:
    edges = graph.edges
    carrying = np.flatnonzero(crossing & (edges.kind != EdgeKind.CONTROL))
    sent = np.full(len(graph), -1)
    sent[edges.target[edges.kind == EdgeKind.DATA]] = np.flatnonzero(edges.kind == EdgeKind.DATA)
    # A send's tensor is named after the edge that feeds it.
    is_join = (edges.kind[carrying] == EdgeKind.TRANSFER) & (sent[edges.source[carrying]] >= 0)
    naming = np.where(is_join, sent[edges.source[carrying]], carrying)
    listed_gpus = [d.name.type == "GPU" and d.position is not None for d in devices]
    found: dict[tuple[int, int, int], Transfer] = {}
    columns = (
        *(carrying, edges.source[carrying], edges.source[naming], edges.port[naming]),
        *(placement[edges.source[carrying]], placement[edges.target[carrying]]),
        graph.edge_bytes[carrying],
    )
    for edge, sender, producer, port, source, target, size in np.stack(columns, 1).tolist():
        if (sender, port, target) not in found:
            link = links.get((source, target))
            same_task = devices[source].name.task == devices[target].name.task
            unlinked = link is None and listed_gpus[source] and listed_gpus[target] and same_task
            tensor, known_size = f"{graph.names[producer]}:{port}", size if size >= 0 else None
            found[sender, port, target] = Transfer(
                tensor, known_size, source, target, link, unlinked, producer, edge
            )
    weakest = max(min((link.strength for link in links.values()), default=1), 1)
    return sorted(found.values(), key=lambda transfer: -_strain(transfer, weakest))


def _strain(transfer: Transfer, weakest: int) -> float:
    """Only for ordering: bytes per strength. No link ranks below the weakest one."""
    if transfer.link:
        return (transfer.size or 0) / max(transfer.link.strength, 0.5)
    return (transfer.size or 0) / (weakest / 2 if transfer.unlinked else weakest)
