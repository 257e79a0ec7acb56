"""Clocks, memory and tables."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def megabytes(key: str = "VmHWM") -> float:
    """This process's peak resident memory, or with "VmRSS" its present. Linux only."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) * 1024 / 1e6


def in_fresh_process(script: str | Path, *arguments: object, **environment: str) -> Any:
    """Runs a benchmark's file, and returns the JSON on its last line."""
    command = [sys.executable, script, *map(str, arguments)]
    done = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        timeout=900,
        env=os.environ | environment,
    )
    return json.loads(done.stdout.splitlines()[-1])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for cells in (header, ["---", *["--:"] * (len(header) - 1)], *rows):
        print(f"| {' | '.join(map(str, cells))} |")
    print(flush=True)
