"""The modules that define a model's custom layers and ops."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from costviewer.errors import Error
from costviewer.graph.text import quoted
from costviewer.measure.failures import cause


def located(given: str) -> str:
    """The name to import it by. It is a module's name, also in the working folder, or a file."""
    path = Path(given)
    folder, name = (path.parent, path.stem) if path.suffix == ".py" else (Path(), given)
    sys.path.insert(0, str(folder.absolute()))
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        spec = None
    if not spec or (path.suffix == ".py" and not path.is_file()):
        raise Error(f"there is no module {quoted(given)} to import")
    if path.suffix == ".py" and Path(spec.origin or "").resolve() != path.resolve():
        raise Error(f"another module is named {quoted(name)} too; rename {quoted(given)}")
    return name


def imported(names: Sequence[str]) -> dict[str, Any]:
    """The classes and functions that these define."""
    found = {}
    for name in map(located, names):
        try:
            module = import_module(name)
        except Exception as error:
            raise Error(f"importing {quoted(name)} fails: {cause(error)}") from error
        for key, value in vars(module).items():
            home = str(getattr(value, "__module__", "")).partition(".")[0]
            if callable(value) and home not in ("keras", "tensorflow"):
                found[key] = value
    return found
