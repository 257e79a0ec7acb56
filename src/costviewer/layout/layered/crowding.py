"""Keeps layers from growing into endless rows."""

from collections import Counter
from math import isqrt

import numpy as np

from costviewer.graph.arrays import Ints, Mask, grouped, ints
from costviewer.layout.layered.links import Links, Pulse, batches

_NARROWEST_ROW = 12
_FAR = 1 << 40


def without_gaps(layer: Ints) -> Ints:
    """Numbers the layers that hold a box from 0."""
    numbers: Ints = np.unique(layer, return_inverse=True)[1]
    return numbers


def narrowed(layer: Ints, links: Links, widest: int, pulse: Pulse) -> Ints:
    """Moves the boxes beyond `widest` in a layer down, and their consumers with them."""
    if np.bincount(layer).max() <= widest:
        return layer
    producers = grouped(links.lower, links.upper, links.size)
    consumers = grouped(links.upper, links.lower, links.size)
    depth = layer.tolist()
    filled: Counter[int] = Counter()
    next_to_try: dict[int, int] = {}
    # Boxes that nothing waits for are the ones to give way.
    order = np.lexsort((links.fan_out() == 0, layer))
    for batch in batches(links.size, pulse):
        for node in order[batch].tolist():
            row = max([depth[node], *(depth[producer] + 1 for producer in producers[node])])
            passed = []
            while filled[row] >= widest:
                passed.append(row)
                row = next_to_try.get(row, row + 1)
            next_to_try.update(dict.fromkeys(passed, row))
            depth[node] = row
            filled[row] += 1
    for node in order[::-1].tolist():
        if len(consumers[node]) > len(producers[node]):
            row = min(depth[consumer] for consumer in consumers[node]) - 1
            if filled[row] < widest:
                filled[depth[node]] -= 1
                filled[row] += 1
                depth[node] = row
    return without_gaps(ints(depth))


def spread(layer: Ints, links: Links, drawn: Mask, long: Mask, longest: int, pulse: Pulse) -> Ints:
    """Slides whole small components out of full layers. A `long` link stays over `longest`."""
    if np.bincount(layer).max() <= _NARROWEST_ROW:
        return layer
    component = links.only(drawn).components()
    sizes = np.bincount(component, minlength=links.size)
    small = sizes[component] <= max(_NARROWEST_ROW, links.size // 8)
    busiest = int(np.bincount(layer[small]).max(initial=0))
    capacity = max(_NARROWEST_ROW, isqrt(busiest))
    if busiest <= capacity:
        return layer

    between = component[links.upper] != component[links.lower]
    fed = np.bincount(component[links.lower[between]], minlength=links.size) > 0
    feeds = np.bincount(component[links.upper[between]], minlength=links.size) > 0
    rises = feeds & ~fed
    room = np.full(links.size, _FAR)
    bound = long & between & ~rises[component[links.upper]]
    np.minimum.at(room, component[links.upper[bound]], links.spans(layer)[bound] - longest - 1)

    members = np.flatnonzero(small)
    leaders, which = np.unique(component[members], return_inverse=True)
    rows_of = grouped(which, layer[members], len(leaders))
    tops = ints(map(min, rows_of))
    shift = np.zeros(links.size, np.int64)
    filled: Counter[int] = Counter()
    # The search goes on from where the last component from the same layer came to rest.
    reached: dict[tuple[int, int], int] = {}
    for count, index in enumerate(np.lexsort((-sizes[leaders], tops)).tolist()):
        if count % 2048 == 0:
            pulse()
        leader, needs = leaders[index], Counter(rows_of[index])
        way = -1 if rises[leader] else 1
        start = (min(needs), way)
        distance = reached.get(start, 0)
        while any(
            filled[row + way * distance] > max(capacity - need, 0) for row, need in needs.items()
        ):
            distance += 1
        reached[start] = distance
        shift[leader] = moved = way * min(distance, int(room[leader]))
        for row, need in needs.items():
            filled[row + moved] += need
    layer = layer + shift[component]
    layer -= layer.min()
    return layer
