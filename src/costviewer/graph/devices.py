"""Devices, their names and their links."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

_DEVICE = re.compile(
    r"(?:/?job:(?P<job>[^/]+))?(?:/replica:(?P<replica>\d{1,9}))?(?:/task:(?P<task>\d{1,9}))?"
    r"/?(?:device:)?(?P<type>[A-Za-z_]+):(?P<number>\d{1,9})"
)


class DeviceName(NamedTuple):
    """Equal for all spellings of one device. The local task is the empty one."""

    task: str
    type: str
    number: int

    @property
    def order(self) -> tuple[str, str, int]:
        """Sorts task 2 before task 10."""
        return re.sub(r"\d+", lambda digits: digits[0].zfill(9), self.task), self.type, self.number

    @property
    def in_full(self) -> str:
        task = self.task or "/job:localhost/task:0"
        task = task if "/replica:" in task else task.replace("/task:", "/replica:0/task:")
        return f"{task}/device:{self.type}:{self.number}"

    def in_task(self, task: str) -> "DeviceName":
        """Unless it names its own task, or no single device."""
        return self if self.task or self.number < 0 else self._replace(task=task)

    def __str__(self) -> str:
        local = f"{self.type}:{self.number}" if self.number >= 0 else self.type
        return f"{self.task}/{local}" if self.task else local


@lru_cache(maxsize=2**14)
def device_name(spelling: str) -> DeviceName:
    """A spelling that names no single device, such as "/job:ps", stands for itself."""
    parts = _DEVICE.fullmatch(spelling.strip())
    if not parts or parts["type"] in ("job", "replica", "task"):
        return DeviceName("", spelling, -1)
    job = parts["job"] or "localhost"
    replica, task = int(parts["replica"] or 0), int(parts["task"] or 0)
    where = f"/job:{job}{f'/replica:{replica}' if replica else ''}/task:{task}"
    where = "" if where == "/job:localhost/task:0" else where
    return DeviceName(where, parts["type"].upper(), int(parts["number"]))


@lru_cache(maxsize=2**14)
def constraints(spelling: str) -> frozenset[tuple[str, str]]:
    """What a spelling asks for, be it one device or any of several, as `/job:ps` does."""
    found = set[tuple[str, str]]()
    for part in filter(None, spelling.strip().split("/")):
        key, _, value = part.removeprefix("device:").partition(":")
        if key in ("job", "replica", "task"):
            found.add((key, value))
        else:
            found |= {("type", key.upper()), ("number", value)}
    return frozenset(pair for pair in found if pair[1] not in ("", "*"))


def sole_task(spellings: Iterable[str]) -> str:
    """Where a whole graph runs in one remote task, `GPU:1` means that task's."""
    tasks = {name.task for name in map(device_name, spellings) if name.number >= 0}
    return tasks.pop() if len(tasks) == 1 else ""


def short_device(spelling: str) -> str:
    return str(device_name(spelling))


def spelled_like(typed: str, spellings: Iterable[str]) -> str:
    """One device, such as `GPU:1`, in full and as these spell theirs. Anything else stays."""
    name, typed = device_name(typed), typed.strip()
    models = [each for each in spellings if each.startswith("/") and device_name(each).number >= 0]
    if name.number < 0 or (typed.startswith("/job:") and "/replica:" in typed):
        return typed
    models = [each for each in models if not name.task or device_name(each).task == name.task]
    if not models:
        return f"{name.task}/device:{name.type}:{name.number}"

    def likeness(spelling: str) -> tuple[bool, ...]:
        other = device_name(spelling)
        return "/job:" in spelling, other == name, other[1:] == name[1:], other.type == name.type

    task, _, last = max(models, key=likeness).rpartition("/")
    if "device:" in last or name.type not in ("CPU", "GPU"):
        return f"{task}/device:{name.type}:{name.number}"
    return f"{task}/{name.type.lower() if last.islower() else name.type}:{name.number}"


@dataclass(frozen=True)
class Device:
    name: DeviceName
    memory_limit: int = 0
    numa_node: int | None = None
    description: str = ""
    # Its place in the device file, or None if only the graph names it.
    position: int | None = None


@dataclass(frozen=True)
class Link:
    source: DeviceName
    target: DeviceName
    type: str
    strength: int
    # The place of its device in the file, and its own among that device's links.
    position: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class Topology:
    devices: tuple[Device, ...] = ()
    links: tuple[Link, ...] = ()
    # What the strengths are our ranking of, such as "nvidia-smi's link types". Empty if they
    # are TensorFlow's own figures.
    derived: str = ""

    @property
    def names(self) -> set[DeviceName]:
        """The devices that are listed, or linked to."""
        return {each.name for each in self.devices} | {link.target for link in self.links}

    @property
    def strongest_links(self) -> dict[tuple[DeviceName, DeviceName], Link]:
        """By source and target."""
        by_strength = sorted(self.links, key=lambda link: link.strength)
        return {(link.source, link.target): link for link in by_strength}
