"""Orthogonal routes around rectangles: shortest paths on a Hanan grid, with a cost for bends."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from costviewer.graph.arrays import Floats, Ints, Mask
from costviewer.layout.obstacles import grown
from costviewer.layout.scene import touching

_BEND = 40.0
_BESIDE_A_LINE = 3.0
# A step through a costly rectangle counts as so many times its length.
_SURCHARGE = 4.0
# Dearer than any route, and small enough that sums of it keep fractions of a unit.
_BLOCKED = 1e9
_MOST_SWEEPS = 24
# How far the search looks beyond the ends, and how many grid lines it takes each way.
_ATTEMPTS = ((320.0, 120), (np.inf, 480))


class Terrain(NamedTuple):
    """Rectangles as left, top, right and bottom, one row each."""

    obstacles: Floats
    # Costly for horizontal steps, and for vertical ones.
    costly: tuple[Floats, Floats]

    @classmethod
    def of(cls, obstacles: Floats, lines: Floats, *zones: Floats) -> "Terrain":
        """It is costly to run along one of the lines, or through a zone."""
        across, down = (
            np.hstack(
                [*zones, grown(lines[:, lines[axis + 2] - lines[axis] < 0.5], _BESIDE_A_LINE)]
            )
            for axis in (1, 0)
        )
        return cls(obstacles, (across, down))


def simplified(line: Floats) -> Floats:
    """Without the points at which it does not turn."""
    is_vertical = line[1:, 0] == line[:-1, 0]
    turns: Floats = line[np.concatenate([[True], is_vertical[1:] != is_vertical[:-1], [True]])]
    return turns


def route_tree(
    terrain: Terrain, root: Floats, leaves: Floats, margin: float
) -> list[Floats | None]:
    """The corners of a route from `root` to each leaf, or None where there is none.

    Routes pass obstacles at a distance of `margin` where they can, and share their stems.
    """
    routes: list[Floats | None] = [None] * len(leaves)
    lows = terrain.obstacles[:2].min(axis=1, initial=0) - 4 * margin
    highs = terrain.obstacles[2:].max(axis=1, initial=0) + 4 * margin
    for reach, most_lines in _ATTEMPTS:
        if not (open_ := [leaf for leaf, route in enumerate(routes) if route is None]):
            break
        ends = np.vstack([root, leaves[open_]])
        low = np.minimum(np.maximum(ends.min(axis=0) - reach, lows), ends.min(axis=0))
        high = np.maximum(np.minimum(ends.max(axis=0) + reach, highs), ends.max(axis=0))
        obstacles, across, down = (
            each[:, touching(each, *low, *high)] for each in (terrain.obstacles, *terrain.costly)
        )
        xs, ys = (
            _grid_lines(obstacles, ends, axis, margin, (low[axis], high[axis]), most_lines)
            for axis in (0, 1)
        )
        turned = [1, 0, 3, 2]
        costs = (
            _running_costs(xs, ys, obstacles, across),
            _running_costs(ys, xs, obstacles[turned], down[turned]),
        )
        cells = np.stack([np.searchsorted(xs, ends[:, 0]), np.searchsorted(ys, ends[:, 1])], axis=1)
        for leaf, path in zip(open_, _shortest_paths(costs, cells), strict=True):
            if path:
                routes[leaf] = np.array([(xs[column], ys[row]) for column, row in path])
    return routes


def _grid_lines(
    obstacles: Floats, ends: Floats, axis: int, margin: float, span: tuple[float, float], most: int
) -> Floats:
    """Through the ends, and along the obstacles. Of too many, those that are likely to serve."""
    before, after = obstacles[axis] - margin, obstacles[axis + 2] + margin
    lines = np.unique(np.concatenate([before, after]))
    if len(lines) > most:
        samples = ends[:: len(ends) // 8 + 1]
        distances = np.full(len(before), np.inf)
        for x, y in samples.tolist():
            across = np.maximum(obstacles[0] - x, x - obstacles[2]).clip(0)
            down = np.maximum(obstacles[1] - y, y - obstacles[3]).clip(0)
            distances = np.minimum(distances, across + down)
        nearest = np.argpartition(distances, most // 4)[: most // 4]
        # The fewer obstacles a line meets, the farther it leads. The best of each stretch is kept.
        met = np.searchsorted(np.sort(obstacles[axis]), lines)
        met -= np.searchsorted(np.sort(obstacles[axis + 2]), lines)
        stretch = np.arange(len(lines)) * (most // 2) // len(lines)
        order = np.lexsort((met, stretch))
        clearest = order[np.searchsorted(stretch, np.arange(most // 2))]
        lines = np.concatenate([before[nearest], after[nearest], lines[clearest]])
    lines = lines[(lines >= span[0]) & (lines <= span[1])]
    return np.unique(np.concatenate([lines, ends[:, axis], span]))


def _covered(along: Floats, lines: Floats, rectangles: Floats) -> Mask:
    """For each line, which of its steps from one of `along` to the next enter a rectangle."""
    width = len(along)
    first = (np.searchsorted(along, rectangles[0], "right") - 1).clip(0)
    last = np.searchsorted(along, rectangles[2]).clip(max=width - 1)
    top, bottom = (
        np.searchsorted(lines, rectangles[1], "right"),
        np.searchsorted(lines, rectangles[3]),
    )
    size = (len(lines) + 1) * width
    changes = np.bincount(np.append(top * width + first, bottom * width + last), minlength=size)
    changes -= np.bincount(np.append(top * width + last, bottom * width + first), minlength=size)
    covered: Mask = changes.reshape(-1, width).cumsum(axis=0).cumsum(axis=1)[:-1, :-1] > 0
    return covered


def _running_costs(along: Floats, lines: Floats, obstacles: Floats, costly: Floats) -> Floats:
    """For each line, the cost from its beginning to each of `along`."""
    steps = np.diff(along) * np.where(_covered(along, lines, costly), _SURCHARGE, 1)
    steps[_covered(along, lines, obstacles)] = _BLOCKED
    return np.hstack([np.zeros((len(lines), 1)), steps.cumsum(axis=1)])


def _swept(reached: Floats, running: Floats) -> Floats:
    """The least cost of each cell after one more straight run along its row."""
    forward = np.minimum.accumulate(reached - running, axis=1) + running
    backward = np.minimum.accumulate((reached + running)[:, ::-1], axis=1)[:, ::-1] - running
    swept: Floats = np.minimum(np.minimum(forward, backward) + _BEND, reached)
    return swept


def _shortest_paths(costs: tuple[Floats, Floats], cells: Ints) -> Iterator[list[list[int]]]:
    """From the first cell to each other one, as columns and rows. Empty where there is no path."""
    # Each sweep turns the grid, so that horizontal and vertical runs take turns.
    reached = np.full(costs[0].shape, _BLOCKED)
    reached[cells[0, 1], cells[0, 0]] = 0
    history, at_leaves = [reached], []
    for sweep in range(_MOST_SWEEPS):
        history.append(np.ascontiguousarray(_swept(history[-1], costs[sweep % 2]).T))
        at_leaves.append(history[-1][cells[1:, sweep % 2], cells[1:, 1 - sweep % 2]])
        is_settled = sweep >= 4 and np.allclose(at_leaves[-1], at_leaves[-3])
        if is_settled and (at_leaves[-1] < _BLOCKED / 2).all():
            break
    for cell, cost in zip(cells[1:].tolist(), at_leaves[-1].tolist(), strict=True):
        yield _traced(history, costs, cell) if cost < _BLOCKED / 2 else []


def _traced(
    history: list[Floats], costs: tuple[Floats, Floats], cell: list[int]
) -> list[list[int]]:
    path = [cell]
    for sweep in reversed(range(len(history) - 1)):
        axis, cell = sweep % 2, list(path[-1])
        running, reached = costs[axis][cell[1 - axis]], history[sweep][cell[1 - axis]]
        totals = reached + np.abs(running - running[cell[axis]]) + _BEND
        if totals.min() < reached[cell[axis]] - 0.01:
            cell[axis] = int(totals.argmin())
            path.append(cell)
    return path[::-1]
