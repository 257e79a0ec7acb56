"""Edits, refusals and frames, beside the first release: `git worktree add ../first fa3d087`."""

import gzip
import json
import statistics
import sys
from functools import partial
from pathlib import Path

from measuring import in_fresh_process, print_table, seconds

RUNS = 3
HERE = Path(__file__).resolve()


def _edits(path: str) -> dict[str, float]:
    """Through the public interface, which both have."""
    import costviewer

    doc = costviewer.open(path)
    nodes = getattr(doc.message, "cost_graph", doc.message).node
    names = [node.name for node in nodes if not node.name.startswith("_")]
    middle = names[len(names) // 2 :]

    def timed(change) -> float:
        def edit(run: int) -> None:
            with doc.edit() as builder:
                change(builder, run)

        return statistics.median(seconds(lambda run=run: edit(run)) for run in range(RUNS))

    found = {}
    if hasattr(nodes[0], "compute_cost"):
        found["Scale every cost"] = timed(lambda b, run: b.nodes(names).scale("compute_cost", 2))
    return found | {
        "Rename a node": timed(lambda b, run: b.node(middle[run]).rename(f"new_{run}")),
        "Connect two nodes": timed(lambda b, run: b.node(middle[9 + run]).connect(f"^{names[0]}")),
        "Remove a node": timed(lambda b, run: b.node(middle[20 + run]).remove()),
    }


def _refusal(path: str) -> float:
    import costviewer

    def attempt() -> None:
        try:
            opener(path)
        except costviewer.Error:
            return
        raise AssertionError(f"{path} opened")

    opener = costviewer.open
    return seconds(attempt)


def _hostile(scratch: Path) -> dict[str, Path]:
    files = {}
    for what, unit in (("zeros", b"\0"), ("empty nodes", b"\n\0"), ("spaces", b" ")):
        files[f"Refuse 1 GB of {what} in gzip"] = path = scratch / f"{what}.gz"
        with gzip.open(path, "wb", 1) as stream:
            for _ in range(1000):
                stream.write(unit * (10**6 // len(unit)))
    for what, unit in (("nodes", b"\n\0"), ("other entries", b"\x12\0")):
        files[f"Refuse 50 million {what}"] = path = scratch / f"{what}.pb"
        path.write_bytes(b"\n\x05\n\x01a\x18\x01" + unit * 50_000_000)
    return files


def _all(checkout: Path, large: dict[str, Path], sized: dict[int, Path], hostile: dict[str, Path]):
    run = partial(in_fresh_process, PYTHONPATH=str(checkout / "src"))
    found = {
        f"{what}, in {kind}": took
        for kind, path in large.items()
        for what, took in run(HERE, "edits", path).items()
    }
    found |= {what: run(HERE, "refusal", path) for what, path in hostile.items()}
    for size, file in sized.items():
        # Each has its own script, as the canvas is not public.
        frames = run(checkout / "benchmarks/frames.py", file, 0)["close by, with labels"]
        found[f"A frame close by, {size:,} nodes"] = statistics.mean(frames) / 1000
        found[f"The slowest of them, {size:,} nodes"] = max(frames) / 1000
    return found


def main(first: Path | None, large: Path, sized: dict[int, Path], scratch: Path) -> None:
    from graphs import in_other_kinds

    hostile, kinds = _hostile(scratch), {"a cost graph": large, **in_other_kinds(large, scratch)}
    now, *olds = (_all(c, kinds, sized, hostile) for c in filter(None, (HERE.parent.parent, first)))
    rows = [[what, f"{1000 * took:,.0f}"] for what, took in now.items()]
    for old in olds:
        for row in rows:
            row += f"{1000 * old[row[0]]:,.0f}", f"{old[row[0]] / now[row[0]]:.1f}×"
    print_table(["ms", "Now", *["First release", "Faster by"] * len(olds)], rows)


if __name__ == "__main__":
    print(json.dumps((_edits if sys.argv[1] == "edits" else _refusal)(sys.argv[2])))
