"""Array types, and the few array idioms that graph code needs everywhere."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def ints(values: Iterable[int] = ()) -> Ints:
    return np.fromiter(values, np.int64)


def whole_numbers(values: Sequence[int]) -> Ints:
    """Should one not fit 64 bits, as a sum may not, the array holds Python's own integers."""
    try:
        return np.array(values, np.int64)
    except OverflowError:
        return np.array(values, object)


def starts_of(counts: Ints) -> Ints:
    """Where each run begins when runs of these lengths are laid end to end, and the last's end."""
    return np.concatenate(([0], np.cumsum(counts))).astype(np.int64)


def ranges(starts: Ints, counts: Ints) -> Ints:
    """`range(start, start + count)` for each pair, concatenated."""
    offsets = starts_of(counts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)


def first_places(names: Sequence[str], start: int = 0) -> dict[str, int]:
    """Where each name first occurs, counted from `start`."""
    return dict(zip(reversed(names), reversed(range(start, start + len(names))), strict=True))


def laid_out(keys: Ints, values: NDArray[Any], size: int) -> tuple[list[int], list[int]]:
    """The values by key, and where each key's begin. It is cheaper than a list for each."""
    flat = values[np.argsort(keys, kind="stable")].tolist()
    return flat, starts_of(np.bincount(keys, minlength=size)).tolist()


def grouped(keys: Ints, values: NDArray[Any], size: int) -> list[list[int]]:
    """The values under each key from 0 to `size`, as lists for loops that can't be vectorised."""
    flat, bounds = laid_out(keys, values, size)
    return [flat[bounds[key] : bounds[key + 1]] for key in range(size)]


def parted(keys: Ints, values: Ints) -> Iterator[tuple[int, Ints]]:
    """Each key that occurs, from the least, with its values."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    in_order, bounds = values[order], pairwise([*starts.tolist(), len(keys)])
    for key, (first, end) in zip(distinct.tolist(), bounds, strict=True):
        yield key, in_order[first:end]


def largest(values: Floats, most: int) -> Floats:
    """From the largest down."""
    few = np.partition(values, -most)[-most:] if len(values) > most else values
    return np.sort(few)[::-1]


def distinct_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct pairs in sorted order, and which of them each given pair is."""
    span = int(second.max(initial=0)) + 1
    keys, which = np.unique(first * span + second, return_inverse=True)
    return keys // span, keys % span, which


def sums_by(keys: Ints, values: Ints, size: int) -> Ints:
    """They neither overflow nor round, whatever 64-bit values a file holds: see `whole_numbers`."""
    is_large = values.dtype == object or np.abs(values.astype(float)).sum() >= 2**62
    sums = np.zeros(size, object if is_large else np.int64)
    np.add.at(sums, keys, values.astype(sums.dtype, copy=False))
    return whole_numbers(sums.tolist()) if is_large else sums


def exact_sums(keys: Ints, values: Ints, size: int) -> list[int]:
    sums: list[int] = sums_by(keys, values, size).tolist()
    return sums
