"""Has TensorFlow's work done in a fresh process, whose log stays out of sight."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from costviewer.errors import Error
from costviewer.graph.text import shortened
from costviewer.measure import worker
from costviewer.measure.job import Format, Job
from costviewer.progress import Progress

# All that the fresh process imports of costviewer. It needs only NumPy and TensorFlow.
PORTABLE = (
    *("errors", "progress", "graph/text", "ops/roles"),
    *(f"measure/{name}" for name in ("worker", "job", "failures", "inputs", "user_code")),
    *(f"measure/{name}" for name in ("exporting", "training", "session", "functions")),
)
_START = """\
import sys
if sys.version_info < (3, 10):
    sys.exit("this is Python %d.%d, and capture needs 3.10 or newer" % sys.version_info[:2])
from costviewer.measure.worker import main
main(sys.argv[1])
"""
_POLL_SECONDS = 0.1


def has_tensorflow() -> bool:
    spec = None if getattr(sys, "frozen", False) else find_spec("tensorflow")
    # A mere folder of that name has no origin.
    return bool(spec and spec.origin)


def require_tensorflow() -> None:
    if not has_tensorflow():
        raise Error(
            "capture needs TensorFlow. Give an environment that has it with --python, or run "
            '`pip install tensorflow`, or `pip install ".[tensorflow]"` in the clone of costviewer'
        )


def interpreter(given: str) -> str:
    """From a program's path or name, or an environment's folder."""
    # Text, as `shutil.which` takes no Path on Windows before Python 3.12, and a Path drops `./`.
    path = os.path.expanduser(given)  # noqa: PTH111
    names = ("bin/python", "Scripts/python.exe", "python.exe")
    inside = (str(Path(path, name).absolute()) for name in names)
    if not (found := next(filter(None, map(shutil.which, (path, *inside))), None)):
        raise Error(f"{given}: it is neither a Python nor the folder of an environment")
    return found


def measure(
    job: Job, steps: int, scratch: Path, python: str | None, progress: Progress
) -> tuple[Job, list[Path], str, str]:
    """The job as it ran, and what `session.measure` returns."""
    (code := scratch / "code").mkdir()
    (code / "start.py").write_text(_START)
    for name in PORTABLE if python else ():
        (copy := code / f"costviewer/{name}.py").parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(files("costviewer").joinpath(f"{name}.py").read_bytes())
        copy.with_name("__init__.py").touch()
    if job.format is Format.KERAS:
        # Loading runs eager operations, so it can't share a process with the measurement.
        job = _call(("exporting", "export_keras_file", (job,)), scratch, python, progress)
    names, devices, setting = _call(("session", "measure", (job, steps)), scratch, python, progress)
    return job, [scratch / name for name in names], devices, setting


def _call(
    call: tuple[str, str, tuple[Any, ...]], scratch: Path, python: str | None, progress: Progress
) -> Any:
    """Not with `multiprocessing`, which would run the user's main script again."""
    (scratch / worker.CALL).write_bytes(pickle.dumps(call, protocol=5))
    result, reports, log = scratch / worker.RESULT, scratch / worker.REPORTS, scratch / "log.txt"
    result.unlink(missing_ok=True)
    reports.write_text('["Starting TensorFlow", 0]\n')
    command = [python or sys.executable, str(scratch / "code/start.py"), str(scratch)]
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=_environment(python),
        ) as child,
    ):
        try:
            while child.poll() is None:
                progress(*json.loads(reports.read_text().split("\n")[-2]))
                time.sleep(_POLL_SECONDS)
        except BaseException:
            child.kill()
            raise
    if not result.exists():
        last = shortened(log.read_text("utf-8", "replace").strip().rpartition("\n")[2], 200)
        what = (
            f"{python} can't measure"
            if python and child.returncode > 0
            else "TensorFlow crashed or ran out of memory"
        )
        raise Error(f"{what} (exit status {child.returncode})" + f": {last}" * bool(last))
    value = pickle.loads(result.read_bytes())
    if isinstance(value, Error):
        raise value
    return value


def _environment(python: str | None) -> dict[str, str]:
    found = os.environ | {"KERAS_BACKEND": "tensorflow", "TF_CPP_MIN_LOG_LEVEL": "2"}
    if not python:
        # The same packages as here, even if the path was changed after the start.
        found["PYTHONPATH"] = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    elif getattr(sys, "frozen", False):
        # The bundle has put its own libraries first.
        found["LD_LIBRARY_PATH"] = found.get("LD_LIBRARY_PATH_ORIG", "")
    return found
