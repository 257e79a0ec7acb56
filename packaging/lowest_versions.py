"""Print pip constraints that hold each dependency at the floor that pyproject.toml declares."""

import tomllib
from pathlib import Path

text = (Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8")
project = tomllib.loads(text)["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["test"]:
    name, floor = requirement.split(">=")
    print(f"{name}=={floor}")
