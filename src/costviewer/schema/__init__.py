"""Wire-compatible copies of TensorFlow's messages, generated from `proto/` by `make proto`.

They have their own package and file names, so that TensorFlow can be imported beside them.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def meanings() -> dict[str, str]:
    """What each field means, by its full name."""
    found: dict[str, str] = json.loads(files(__name__).joinpath("meanings.json").read_bytes())
    return found


def is_repeated(field: Any) -> bool:
    """protobuf 7 has no `label`, and those before 6.31 have nothing else."""
    return bool(
        field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED
    )
