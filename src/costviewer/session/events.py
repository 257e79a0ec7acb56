"""How a tab's parts tell of a change, and how they have work done in the background."""

from collections.abc import Callable, Hashable
from enum import Flag, auto
from typing import Generic, ParamSpec, Protocol, TypeVar

from costviewer.progress import Progress

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Aspect(Flag):
    """What about a tab has changed."""

    GRAPH = auto()
    SCENE = auto()
    LOOK = auto()
    SELECTION = auto()
    RESULTS = auto()
    PAGE = auto()
    ALL = GRAPH | SCENE | LOOK | SELECTION | RESULTS | PAGE


class Event(Generic[Arguments]):
    """Listeners are called at once, in the order in which they were connected."""

    def __init__(self) -> None:
        self.listeners: list[Callable[Arguments, object]] = []

    def connect(self, listener: Callable[Arguments, object]) -> None:
        self.listeners.append(listener)

    def disconnect(self, listener: Callable[Arguments, object]) -> None:
        self.listeners.remove(listener)

    def emit(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> None:
        for listener in list(self.listeners):
            listener(*arguments, **named)


class Background(Protocol):
    """Work replaces that in the same slot. Callbacks run on the thread that started it."""

    def start(
        self,
        slot: Hashable,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object],
        failed: Callable[[Exception], object] = ...,
        title: str = ...,
        on_cancel: Callable[[], object] | None = ...,
    ) -> None: ...

    def cancel(self, slot: Hashable) -> None: ...
