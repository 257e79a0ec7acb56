"""Sends and receives only carry a tensor. What counts is where it is made, and where it is read."""

from typing import NamedTuple

import numpy as np

from costviewer.graph.arrays import Ints, Mask
from costviewer.graph.model import EdgeKind, Graph

# Grappler's simulated runs put each send on a device of this name.
_CHANNEL = "Channel_from_"
_MOST_HOPS = 4


class Relays(NamedTuple):
    is_send: Mask
    # For a receive, the edge from its send; else -1.
    join: Ints
    # For either, the edge by which its tensor leaves the node that made it; else -1.
    origin: Ints
    # The operations that are neither.
    is_computing: Mask


def relays(graph: Graph) -> Relays:
    edges, devices = graph.edges, graph.devices
    joins, data = (
        np.flatnonzero(edges.kind == kind) for kind in (EdgeKind.TRANSFER, EdgeKind.DATA)
    )
    is_send = devices.where(lambda name: name.startswith(_CHANNEL))
    is_send[edges.source[joins]] = True
    join, origin = np.full((2, len(graph)), -1)
    join[edges.target[joins]] = joins
    into = data[is_send[edges.target[data]]]
    for _ in range(_MOST_HOPS if len(into) else 0):
        further = origin[edges.source[into]]
        origin[edges.target[into]] = np.where(further < 0, into, further)
        origin[edges.target[joins]] = origin[edges.source[joins]]
    return Relays(is_send, join, origin, graph.structure.operations & (origin < 0))
