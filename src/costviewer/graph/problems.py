"""Something that is wrong with a file."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Problem:
    severity: Literal["error", "warning"]
    message: str
    node: int | None = None
    node_name: str | None = None
    # The library function that the node is in.
    function: str | None = None
    # A warning for which TensorFlow refuses the graph all the same, as it does for any error.
    is_fatal: bool = False
