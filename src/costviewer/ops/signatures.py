"""The inputs and outputs that an op has, given a node's attributes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from costviewer.schema.graph_pb2 import AttrValue, OpDef

Attributes = Mapping[str, AttrValue]
# A type that is not known, and what a reference adds to a type's number.
ANY_TYPE, REFERENCE = 0, 100
LONGEST_LIST = 2**20


class Argument(NamedTuple):
    """As `OpDef.ArgDef`, which is slow to read."""

    name: str
    type: int
    type_attr: str
    number_attr: str
    type_list_attr: str
    is_ref: bool

    @property
    def length_attr(self) -> str:
        """Empty unless it is a list."""
        return self.number_attr or self.type_list_attr


class Port(NamedTuple):
    """One tensor of an input or an output."""

    argument: Argument
    place: int
    dtype: int

    def __str__(self) -> str:
        return self.argument.name + f"[{self.place}]" * bool(self.argument.length_attr)


def plain(dtype: int) -> int:
    return dtype - REFERENCE if dtype > REFERENCE else dtype


def fits(given: int, wanted: int) -> bool:
    """A reference can be read as its value, but not the other way round."""
    return ANY_TYPE in (given, wanted) or wanted in (given, plain(given))


def gaps(given: Sequence[int], ports: Sequence[Port], dtype: int = ANY_TYPE) -> list[int]:
    """Where one input is lacking: the slots in which one of this type would make all fit."""
    wanted = [port.dtype for port in ports]
    slots = range(len(ports)) if len(given) + 1 == len(ports) else ()
    return [at for at in slots if all(map(fits, [*given[:at], dtype, *given[at:]], wanted))]


def _arguments(definitions: Sequence[OpDef.ArgDef]) -> list[Argument]:
    return [Argument(*(getattr(each, field) for field in Argument._fields)) for each in definitions]


class Signature:
    def __init__(self, definition: OpDef) -> None:
        self.name = definition.name
        self.inputs, self.outputs = map(_arguments, (definition.input_arg, definition.output_arg))
        self.attributes = {each.name: each for each in definition.attr}
        self.defaults = {
            each.name: each.default_value
            for each in definition.attr
            if each.HasField("default_value")
        }
        self.function_attributes = [each.name for each in definition.attr if "func" in each.type]
        # The graph version from which TensorFlow no longer has it.
        self.removed_in = definition.deprecation.version or None
        # Each attribute that gives the length of input lists, with how many lists that is.
        self.lengths = Counter(each.length_attr for each in self.inputs if each.length_attr)
        # The attributes that follow from the inputs.
        self.implied = {*self.lengths, *(each.type_attr for each in self.inputs if each.type_attr)}

    def value(self, attributes: Attributes, name: str) -> AttrValue | None:
        """A SavedModel leaves out what has its default."""
        return attributes[name] if name in attributes else self.defaults.get(name)

    def takes(self, attributes: Attributes) -> list[Port] | None:
        """None if the attributes do not tell how many."""
        return self._ports(self.inputs, attributes)

    def gives(self, attributes: Attributes) -> list[Port] | None:
        return self._ports(self.outputs, attributes)

    def _ports(self, arguments: list[Argument], attributes: Attributes) -> list[Port] | None:
        ports = list[Port]()
        for argument in arguments:
            if (types := self.types(argument, attributes)) is None:
                return None
            ports += (Port(argument, place, dtype) for place, dtype in enumerate(types))
        return ports

    def types(self, argument: Argument, attributes: Attributes) -> list[int] | None:
        types = [argument.type]
        if argument.type_attr:
            held = self.value(attributes, argument.type_attr)
            types = [ANY_TYPE if held is None else held.type]
        if name := argument.length_attr:
            held = self.value(attributes, name)
            expected = ("i",) if argument.number_attr else ("list", None)
            if held is None or held.WhichOneof("value") not in expected:
                return None
            if not 0 <= held.i <= LONGEST_LIST:
                return None
            types = types * held.i if argument.number_attr else list(held.list.type)
        return [each and plain(each) + REFERENCE for each in types] if argument.is_ref else types
