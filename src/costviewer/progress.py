"""How long work reports how far it is, and learns that it should stop."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Takes the name of a stage and the fraction of it that is done. Raises to cancel the work.
Progress = Callable[[str, float], None]
# Called often by work that others may be waiting for. Raises to end the work.
Pause = Callable[[], None]


class CancelledError(Exception):
    """The user no longer wants the result."""


def quietly(stage: str, done: float) -> None:
    """The progress of work that nobody watches."""


@contextmanager
def uncollected() -> Iterator[None]:
    """For work that makes many objects and no garbage, which the collector would walk in vain."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
