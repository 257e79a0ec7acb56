"""Edits and refusals, beside the first release: `git worktree add ../first fa3d087`."""

import gzip
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from measuring import print_table, seconds

RUNS = 3


def _edits(path: str) -> dict[str, float]:
    """Through the public interface, which both have."""
    import costviewer

    doc = costviewer.open(path)
    names = [node.name for node in doc.message.node if not node.name.startswith("_")]
    middle = names[len(names) // 2 :]

    def timed(change) -> float:
        def edit(run: int) -> None:
            with doc.edit() as builder:
                change(builder, run)

        return statistics.median(seconds(lambda run=run: edit(run)) for run in range(RUNS))

    return {
        "Scale every cost": timed(lambda b, run: b.nodes(names).scale("compute_cost", 2)),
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


def _in(source: Path | None, job: str, path: Path):
    environment = os.environ | ({"PYTHONPATH": str(source / "src")} if source else {})
    output = subprocess.check_output([sys.executable, __file__, job, path], env=environment)
    return json.loads(output)


def main(first: Path | None, large: Path, scratch: Path) -> None:
    found = [
        _in(source, "edits", large) | {what: _in(source, "refusal", path) for what, path in files}
        for files in [_hostile(scratch).items()]
        for source in (None, *filter(None, [first]))
    ]
    print_table(
        ["Seconds", "Now", *["First release", "Faster by"] * bool(first)],
        (
            (
                what,
                f"{now:.3f}",
                *(t for old in found[1:] for t in (f"{old[what]:.3f}", f"{old[what] / now:.1f}×")),
            )
            for what, now in found[0].items()
        ),
    )


if __name__ == "__main__":
    print(json.dumps((_edits if sys.argv[1] == "edits" else _refusal)(sys.argv[2])))
