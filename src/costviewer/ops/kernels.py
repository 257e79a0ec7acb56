"""The ops that TensorFlow runs only on a CPU, as `make ops` recorded them."""

import json
import re
from functools import cache
from importlib.resources import files

from costviewer.ops.signatures import plain

# oneDNN and Grappler put these in only on a CPU. On a GPU the graph has the ops that they replaced.
_ONEDNN_PREFIX = re.compile(r"\A_Mkl(?:Native)?")
_CPU_FUSIONS = frozenset({"_FusedConv3D", "_FusedDepthwiseConv2dNative", "_UnaryOpsComposition"})


@cache
def _recorded() -> dict[str, list[int] | None]:
    """For each op, the types of its first output that have no GPU kernel. None is all of them."""
    resource = files("costviewer.resources").joinpath("ops", "cpu_only.json")
    found: dict[str, list[int] | None] = json.loads(resource.read_bytes())
    return found


def is_cpu_only(op: str, dtype: int = 0) -> bool:
    """Whether an op has a kernel for a CPU and none for a GPU.

    `dtype` is that of its first output, if known. An op with no kernel at all, such as a function
    or a custom op, may run anywhere.
    """
    if op in _CPU_FUSIONS:
        return False
    types = _recorded().get(_ONEDNN_PREFIX.sub("", op), [])
    return types is None or plain(dtype) in types
