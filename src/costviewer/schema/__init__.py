"""Wire-compatible copies of TensorFlow's messages, generated from `proto/` by `make proto`.

They have their own package and file names, so that TensorFlow can be imported beside them.
"""

import json
from functools import cache
from importlib.resources import files


@cache
def meanings() -> dict[str, str]:
    """What each field means, by its full name."""
    found: dict[str, str] = json.loads(files(__name__).joinpath("meanings.json").read_bytes())
    return found
