"""TensorFlow's ops by name, and beside them the functions of one file's library."""

import difflib
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from importlib.resources import files

from costviewer.ops.signatures import Signature
from costviewer.schema.graph_pb2 import FunctionDef, GraphDef, OpDef

_NEAR, _SURE = 0.75, 0.05


@cache
def _recorded() -> GraphDef:
    resource = files("costviewer.resources").joinpath("ops", "signatures.pb")
    return GraphDef.FromString(resource.read_bytes())


def graph_version() -> int:
    """That of the TensorFlow whose ops these are."""
    return _recorded().versions.producer


@cache
def _definitions() -> dict[str, OpDef]:
    return {each.signature.name: each.signature for each in _recorded().library.function}


@cache
def _registered(name: str) -> Signature:
    return Signature(_definitions()[name])


def places_in(library: Sequence[FunctionDef]) -> dict[str, int]:
    return {function.signature.name: place for place, function in enumerate(library)}


class Ops:
    """`places` spares a walk through the library, which may have thousands of functions."""

    def __init__(
        self, library: Sequence[FunctionDef] = (), places: Mapping[str, int] | None = None
    ) -> None:
        self._library, self._places = library, places
        self._signatures: dict[str, Signature | None] = {}

    @cached_property
    def functions(self) -> Mapping[str, int]:
        return places_in(self._library) if self._places is None else self._places

    def get(self, name: str) -> Signature | None:
        if name in _definitions():
            return _registered(name)
        if name not in self._signatures:
            place = self.functions.get(name)
            own = None if place is None else Signature(self._library[place].signature)
            self._signatures[name] = own
        return self._signatures[name]

    def names(self) -> list[str]:
        """Those that TensorFlow keeps to itself come last."""
        return sorted({*self.functions, *_definitions()}, key=lambda n: (n.startswith("_"), n))

    def nearest(self, name: str) -> list[str]:
        """More than one only where they are about as near."""
        known, typed = {each.lower(): each for each in self.names()}, name.lower()[:100]
        if typed in known:
            return [known[typed]]
        close = difflib.get_close_matches(typed, known, 3, _NEAR)
        ratios = {each: difflib.SequenceMatcher(None, each, typed).ratio() for each in close}
        return [known[each] for each in close if ratios[each] > ratios[close[0]] - _SURE]
