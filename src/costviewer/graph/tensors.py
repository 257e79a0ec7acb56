"""The tensors that nodes make."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from costviewer.graph.arrays import Ints, Mask, ints, ranges, starts_of, sums_by
from costviewer.graph.columns import INT64_MAX, Column
from costviewer.graph.units import Unit, readable
from costviewer.schema.tensor_pb2 import DT_RESOURCE, DataType, TensorShapeProto

UNKNOWN = -1
OWN_BUFFER = -1
_REFERENCE_OFFSET = 100
_ELEMENT_BYTES: dict[int, int] = {
    DataType.Value(f"DT_{name}"): size
    for size, names in {
        1: "BOOL INT8 UINT8 QINT8 QUINT8 FLOAT8_E5M2 FLOAT8_E4M3FN FLOAT8_E4M3FNUZ "
        "FLOAT8_E4M3B11FNUZ FLOAT8_E5M2FNUZ INT4 UINT4 INT2 UINT2 FLOAT4_E2M1FN",
        2: "HALF BFLOAT16 INT16 UINT16 QINT16 QUINT16",
        4: "FLOAT INT32 UINT32 QINT32",
        8: "DOUBLE INT64 UINT64 COMPLEX64",
        16: "COMPLEX128",
    }.items()
    for name in names.split()
}
_TYPE_NAMES: dict[int, str] = {
    **{number: name.removeprefix("DT_").lower() for name, number in DataType.items()},
    DataType.Value("DT_HALF"): "float16",
    DataType.Value("DT_FLOAT"): "float32",
    DataType.Value("DT_DOUBLE"): "float64",
}

Shape = tuple[int, ...] | None


def shape_of(shape: TensorShapeProto) -> Shape:
    return None if shape.unknown_rank else tuple(dim.size for dim in shape.dim)


def shape_text(shape: Shape) -> str:
    if shape is None:
        return "unknown"
    return f"[{', '.join('?' if size < 0 else str(size) for size in shape)}]"


def type_text(dtype: int) -> str:
    return _TYPE_NAMES.get(dtype, f"type {dtype}")


def is_reference(dtype: int) -> bool:
    """The type of a TensorFlow 1.x variable."""
    return dtype > _REFERENCE_OFFSET


def dense_bytes(dtype: int, shape: Shape) -> int:
    """Shape × element size, or UNKNOWN."""
    element = _ELEMENT_BYTES.get(dtype % _REFERENCE_OFFSET)
    if element is None or shape is None or any(size < 0 for size in shape):
        return UNKNOWN
    return min(element * math.prod(shape), INT64_MAX)


class Tensor(NamedTuple):
    size: int = UNKNOWN
    alias: int = OWN_BUFFER
    dtype: int = 0
    shape: Shape = None

    @property
    def layout(self) -> str:
        """As in "float32 [32, 10]"."""
        dtype = type_text(self.dtype) if self.dtype else ""
        return f"{dtype} {'' if self.shape is None else shape_text(self.shape)}".strip()

    def __str__(self) -> str:
        size = readable(self.size, Unit.BYTES) if self.size >= 0 else "size unknown"
        return f"{self.layout} · {size}" if self.layout else size


def completed(measured: tuple[Tensor, ...], declared: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """A node's outputs as they were measured, and as declared wherever that does not tell."""
    if not (measured and declared):
        return measured or declared
    return tuple(
        Tensor(
            own.size if seen.size == UNKNOWN else seen.size,
            seen.alias,
            seen.dtype or own.dtype,
            own.shape if seen.shape is None else seen.shape,
        )
        for seen, own in zip_longest(measured, declared, fillvalue=Tensor())
    )


@dataclass(frozen=True, eq=False)
class Outputs:
    """Each node's tensors by port. The flat arrays number all tensors in node order."""

    by_node: Sequence[tuple[Tensor, ...]]

    def at(self, node: int, port: int) -> Tensor:
        tensors = self.by_node[node]
        return tensors[port] if 0 <= port < len(tensors) else Tensor()

    def joined(self, more: "Outputs", nodes: Ints) -> "Outputs":
        """Of these nodes, where those of `more` are numbered after its own."""
        found = Outputs(list(map([*self.by_node, *more.by_node].__getitem__, nodes.tolist())))
        (tensors, which), (others, further) = self.distinct, more.distinct
        known = {tensor: place for place, tensor in enumerate(tensors)}
        which = np.append(which, ints(known.setdefault(t, len(known)) for t in others)[further])
        counts = np.append(self.counts, more.counts)
        which = which[ranges(starts_of(counts)[nodes], counts[nodes])]
        vars(found).update(counts=counts[nodes], distinct=(list(known), which))
        return found

    @cached_property
    def counts(self) -> Ints:
        return ints(map(len, self.by_node))

    @cached_property
    def flat(self) -> list[Tensor]:
        return list(chain.from_iterable(self.by_node))

    @cached_property
    def sizes(self) -> Ints:
        return self.mapped(attrgetter("size"))

    @cached_property
    def dense_sizes(self) -> Ints:
        return self.mapped(lambda tensor: dense_bytes(tensor.dtype, tensor.shape))

    @cached_property
    def filled_sizes(self) -> Ints:
        """Shape × type where no size was recorded, as none is for a fed tensor."""
        return np.where((self.sizes <= 0) & (self.dense_sizes > 0), self.dense_sizes, self.sizes)

    @cached_property
    def distinct(self) -> tuple[list[Tensor], Ints]:
        """The few different tensors, and which of them each is."""
        # Readers give equal tensors one object, and addresses are quicker to compare.
        addresses, seen = ints(map(id, self.flat)), dict[Tensor, int]()
        known = np.unique(addresses)
        places, samples = np.searchsorted(known, addresses), np.zeros_like(known)
        samples[places] = np.arange(len(places))
        which = ints(seen.setdefault(self.flat[sample], len(seen)) for sample in samples.tolist())
        return list(seen), which[places]

    def mapped(self, fact: Callable[[Tensor], int]) -> Ints:
        """A fact of each tensor, worked out once for all that are alike."""
        tensors, which = self.distinct
        return ints(map(fact, tensors))[which]

    @cached_property
    def is_handle(self) -> Mask:
        return self.mapped(lambda tensor: tensor.dtype == DT_RESOURCE).astype(bool)

    def cannot_share(self, aliased: Ints) -> Mask:
        """The tensors whose shape does not fit the buffer of the one that they claim, if any."""
        dense = self.dense_sizes
        is_smaller = (dense[aliased] >= 0) & (dense[aliased] < dense)
        return np.asarray((aliased >= 0) & (dense > 0) & (self.is_handle[aliased] | is_smaller))

    @cached_property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.by_node)), self.counts)

    @cached_property
    def ports(self) -> Ints:
        return np.arange(len(self.owners)) - np.searchsorted(self.owners, self.owners)

    def index(self, nodes: Ints, ports: Ints) -> Ints:
        """Each tensor's place in the flat arrays, or -1 where there is no such port."""
        exists = (ports >= 0) & (ports < self.counts[nodes])
        return np.where(exists, starts_of(self.counts)[nodes] + ports, -1)

    @cached_property
    def column(self) -> Column:
        """The bytes of each node's outputs, of those whose size is known."""
        sized = self.sizes >= 0
        owners, sizes = self.owners[sized], self.sizes[sized]
        totals = sums_by(owners, sizes, len(self.by_node))
        return Column(totals, np.bincount(owners, minlength=len(totals)) > 0)
