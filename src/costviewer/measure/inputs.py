"""The shapes of a model's inputs, and values to feed them with."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from costviewer.errors import Error
from costviewer.graph.text import quoted

# None stands for an unknown size, or for an unknown number of dimensions.
Declared = Sequence[int | None] | None
Shape = tuple[int, ...]
_SHAPE = re.compile(r"(?:(.+)=)?([1-9]\d{0,9}(?:[,x][1-9]\d{0,9})*|(?<==))")


@dataclass(frozen=True)
class Sizes:
    """What the user said of the dimensions that the model leaves open."""

    batch: int | None = None
    # By input name. The name may be empty if there is only one input.
    shapes: Mapping[str, Shape] = field(default_factory=dict)
    # What to do about an open dimension. It is given the input's `name` and a `pattern`.
    advice: str = "give it with --shape {name}={pattern}"

    def complete(self, inputs: Mapping[str, Declared]) -> dict[str, Shape]:
        given = dict(self.shapes)
        if "" in given and len(inputs) == 1:
            given[next(iter(inputs))] = given.pop("")
        for name in given.keys() - inputs.keys():
            fault = f"it has no input {quoted(name)}" if name else "the shape needs an input's name"
            raise Error(f"{fault}; its inputs are: {', '.join(inputs) or 'none'}")
        shapes = {name: self._shape(name, inputs[name], given.get(name)) for name in inputs}
        if self.batch and not any(shape[:1] == (self.batch,) for shape in shapes.values()):
            fixed = ", ".join(f"{name} {_spelled(shape)}" for name, shape in shapes.items())
            raise Error(
                f"a batch of {self.batch} fits none of its inputs: {fixed or 'it has none'}"
            )
        return shapes

    def _shape(self, name: str, declared: Declared, given: Shape | None) -> Shape:
        if declared is None:
            if given is None:
                advice = self.advice.format(name=name, pattern="N,N,...")
                raise Error(f"input {quoted(name)} has no known shape; {advice}")
            return given
        batched = [declared[0] or self.batch or 1, *declared[1:]] if declared else []
        if given is None:
            if None in batched:
                pattern = ",".join("N" if size is None else str(size) for size in declared[1:])
                advice = self.advice.format(name=name, pattern=pattern)
                raise Error(
                    f"input {quoted(name)} has the open shape {_spelled(declared)}; {advice}"
                )
            return tuple(size for size in batched if size is not None)
        shape = given
        if len(given) == len(declared) - 1:
            shape = (batched[0] or 1, *given)
        if len(shape) != len(declared) or any(
            fixed not in (None, size) for fixed, size in zip(declared, shape, strict=True)
        ):
            raise Error(
                f"input {quoted(name)} has the shape {_spelled(declared)}, "
                f"which {_spelled(given)} does not fit"
            )
        return shape


def shapes_from(texts: Iterable[str]) -> dict[str, Shape]:
    shapes = {}
    for text in texts:
        if not (match := _SHAPE.fullmatch(text.replace(" ", ""))):
            raise Error(f"{quoted(text)} is not like image=224,224,3")
        shapes[match[1] or ""] = tuple(map(int, re.findall(r"\d+", match[2])))
    return shapes


def _spelled(shape: Sequence[int | None]) -> str:
    return f"[{', '.join('?' if size is None else str(size) for size in shape)}]"


def made_up(shape: Shape, dtype: Any) -> NDArray[Any]:
    """Values that most models take: 1 is a valid index, and unlike 0 it is not padding."""
    kind = np.dtype(dtype).kind
    if kind == "O":
        return np.full(shape, b"text", object)
    if kind == "b":
        # A scalar is a switch such as `is_training`; anything larger is a mask.
        return np.full(shape, bool(shape))
    if kind in "iu":
        return np.ones(shape, dtype)
    return np.random.default_rng(0).random(shape, np.float32).astype(dtype)
