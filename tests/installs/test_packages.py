"""What is committed, installed in a new environment in each way that a user might."""

import json
import sys
from pathlib import Path

import pytest
from support import ROOT, sample

pytestmark = pytest.mark.install

EDIT = """
import sys, costviewer
document = costviewer.open(sys.argv[1])
with document.edit() as builder:
    builder.node(document.report()["rows"][0]["name"]).set("compute_cost", 123456789)
document.save("edited.pb")
print(costviewer.__path__[0])
"""


def wheel_from_sdist(user, python):
    user.run("git", "clone", "--quiet", ROOT, "clone")
    user.run(python, "-m", "pip", "install", "build")
    # With neither --sdist nor --wheel, it builds the wheel from the sdist.
    user.run(python, "-m", "build", "--outdir", "dist", "clone")
    [wheel] = (user.folder / "dist").glob("*.whl")
    return wheel


def git_address(user, python):
    return f"git+{ROOT.resolve().as_uri()}"


@pytest.mark.parametrize("source", [wheel_from_sdist, git_address])
def test_the_installed_package_does_the_main_job(user, source):
    user.run(sys.executable, "-m", "venv", "env")
    python, program = user.folder / "env/bin/python", user.folder / "env/bin/costviewer"
    user.run(python, "-m", "pip", "install", "--no-compile", source(user, python))
    package = Path(user.run(python, "-c", EDIT, sample("mlp_train.cost.pb")).strip())
    report = json.loads(user.run(program, "report", "edited.pb", "--format=json"))
    assert report["rows"][0]["value"] == 123456789
    assert (package / "py.typed").is_file()
    user.does_the_main_job(program, package)
