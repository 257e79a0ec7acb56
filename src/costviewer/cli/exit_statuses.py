"""How a command ends."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import click

from costviewer.cli.inputs import note
from costviewer.errors import Error

# What a shell reports for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


@contextmanager
def exit_statuses() -> Iterator[None]:
    """Status 1 means that `check` found errors, so nothing else may end with it."""
    try:
        try:
            if sys.stdout is None:
                sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
            elif isinstance(raw := getattr(sys.stdout, "buffer", None), io.FileIO):
                # Unbuffered, as with `python -u`, a write that is cut short raises nothing.
                sys.stdout = open(raw.fileno(), "w", encoding=sys.stdout.encoding, closefd=False)  # noqa: SIM115
            yield
        except click.ClickException as error:
            error.show()
            raise SystemExit(2) from None
        finally:
            sys.stdout.flush()
    except Error as error:
        _end(2, str(error))
    except BrokenPipeError:
        _end(_PIPE_CLOSED)
    except OSError as error:
        where = error.filename or "standard output"
        _end(2, f"{where}: {(error.strerror or str(error)).lower()}")
    except MemoryError:
        _end(2, "there is not enough memory")
    except KeyboardInterrupt:
        _end(_INTERRUPTED)


def _end(status: int, cause: str = "") -> NoReturn:
    with suppress(OSError):
        if cause:
            note(cause)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Python would try again as it exits, and then change the status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    raise SystemExit(status)
