"""Has TensorFlow's work done in a fresh process, whose log stays out of sight."""

import json
import os
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from costviewer.errors import Error
from costviewer.graph.text import shortened
from costviewer.measure import worker
from costviewer.measure.job import Format, Job
from costviewer.progress import Progress


def require_tensorflow() -> None:
    if getattr(sys, "frozen", False):
        raise Error(
            "capture needs TensorFlow, which this bundle does not hold. "
            'In a clone of costviewer, run: pip install ".[tensorflow]"'
        )
    spec = find_spec("tensorflow")
    # A mere folder of that name has no origin.
    if spec is None or spec.origin is None:
        raise Error(
            "capture needs TensorFlow. Install it with `pip install tensorflow`, "
            'or with `pip install ".[tensorflow]"` in the clone of costviewer'
        )


def measure(job: Job, steps: int, scratch: Path, progress: Progress) -> tuple[bytes, str]:
    """A `RunMetadata`, and the machine's devices as a printed list."""
    if job.format is Format.KERAS:
        # Loading runs eager operations, so it can't share a process with the measurement.
        job = _call("exporting", "export_keras_file", (job, scratch), scratch, progress)
    measured: tuple[bytes, str] = _call("session", "measure", (job, steps), scratch, progress)
    return measured


def _call(
    module: str, function: str, arguments: tuple[Any, ...], scratch: Path, progress: Progress
) -> Any:
    """Not with `multiprocessing`, which would run the user's main script again."""
    progress("Starting TensorFlow", 0)
    call = (f"{__package__}.{module}", function, arguments)
    (scratch / worker.CALL).write_bytes(pickle.dumps(call))
    result, log = scratch / worker.RESULT, scratch / "log.txt"
    result.unlink(missing_ok=True)
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            [sys.executable, "-P", "-m", worker.__name__, scratch],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={**os.environ, **_settings()},
        ) as child,
    ):
        assert child.stdout is not None
        try:
            for line in child.stdout:
                if line.startswith(b'["'):
                    progress(*json.loads(line))
        except BaseException:
            child.kill()
            raise
    if not result.exists():
        last = log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
        raise Error(
            f"TensorFlow crashed or ran out of memory (exit status {child.returncode})"
            + (f": {shortened(last, 200)}" if last else "")
        )
    value = pickle.loads(result.read_bytes())
    if isinstance(value, Error):
        raise value
    return value


def _settings() -> dict[str, str]:
    return {
        # The same packages as here, even if the path was changed after the start.
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "KERAS_BACKEND": "tensorflow",
        "TF_CPP_MIN_LOG_LEVEL": "2",
    }
