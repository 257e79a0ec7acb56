"""Runs an installed program as a user would: outside the checkout, with no help from our path."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

import pytest
from support import ROOT

_DROPPED = ("PYTHONPATH", "QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY")


@contextmanager
def _running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


class User:
    def __init__(self, folder):
        self.folder = folder
        self.env = {key: value for key, value in os.environ.items() if key not in _DROPPED}
        self.env |= {f"XDG_{part}_HOME": str(folder / part) for part in ("CONFIG", "DATA", "STATE")}

    def run(self, *command):
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=900
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
        return done.stdout

    def window_title(self, *command):
        """The title of the program's window under Xvfb, once it names a file."""
        with _running(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as server:
            env = self.env | {"DISPLAY": f":{server.stdout.readline().strip()}"}
            search = ["xdotool", "search", "--onlyvisible", "--name", r"\.pb", "getwindowname"]
            with _running(command, cwd=self.folder, env=env) as program:
                deadline = time.monotonic() + 60
                while program.poll() is None and time.monotonic() < deadline:
                    if title := subprocess.run(search, env=env, capture_output=True).stdout:
                        return title.decode().strip()
                    time.sleep(0.2)
                pytest.fail(f"no window named a file; exit status: {program.poll()}")

    def does_the_main_job(self, program, package):
        """`package` is the folder that holds the installed `costviewer` package's data."""
        assert not package.is_relative_to(ROOT / "src")
        for folder in ("examples", "icons"):
            installed = {path.name for path in (package / "resources" / folder).iterdir()}
            assert installed == {path.name for path in (ROOT / "resources" / folder).iterdir()}
        example = package / "resources/examples/resnet50_train.cost.pb"
        assert json.loads(self.run(program, "report", example, "--format=json"))["nodes"] == 1657
        self.run(program, "export", example, "-o", "graph.png")
        assert (self.folder / "graph.png").read_bytes().startswith(b"\x89PNG")
        assert self.window_title(program, "--example").endswith(".pb — costviewer")


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)
