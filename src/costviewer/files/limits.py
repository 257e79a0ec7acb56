"""How much a file may hold. Each limit is checked before the work that it bounds."""

from costviewer.errors import Error

BINARY_BYTES = 2**31
TEXT_BYTES = 2**29
NODES = 2_000_000
PARTS = 100_000
NODE_LISTS = frozenset({"node", "node_def", "node_info", "const_node_info"})


def check_size(size: int, is_text: bool) -> None:
    if size > (TEXT_BYTES if is_text else BINARY_BYTES):
        raise Error(f"it is over the limit of {'512 MiB of text' if is_text else '2 GiB'}")


def check_nodes(count: int) -> None:
    if count > NODES:
        raise Error(f"it is over the limit of {NODES:,} nodes")


def too_deep() -> Error:
    return Error("it is nested deeper than the limit of 100 levels")
