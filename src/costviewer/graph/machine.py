"""What someone has said of a machine: its devices' and links' figures, each of them optional."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, NamedTuple

from costviewer.errors import Error
from costviewer.graph import units
from costviewer.graph.devices import DeviceName, device_name
from costviewer.graph.text import quoted
from costviewer.graph.units import Unit

Figures = Mapping[str, Any]
Ends = tuple[DeviceName, DeviceName]
_RATE = re.compile(r"(.*?\d\.?\s*)([kmgt]i?)?(b|bit)(?:/s|ps|/sec)", re.IGNORECASE)
_MOST = 2**62
TYPED = "your settings"


def _within(value: Any, least: float, most: float, wanted: str) -> Any:
    if value is None or not least <= value <= most:
        raise Error(f"it must be {wanted}")
    return value


def _lanes(text: str) -> int:
    return int(_within(units.parse(text, Unit.COUNT), 1, 4096, "from 1 to 4,096"))


def _nanos(text: str) -> int:
    return int(_within(units.parse(text, Unit.MICROSECONDS, 1000), 0, 10**13, "from 0 to 10,000 s"))


def _bytes(text: str) -> int:
    return int(_within(units.parse(text, Unit.BYTES), 1, _MOST, "a size above 0"))


def _factor(text: str) -> float:
    try:
        number = float(text.rstrip("x×"))
    except ValueError:
        number = None
    return float(_within(number, 1e-6, 1e9, "a number above 0, such as 2.5"))


def _bytes_a_second(text: str) -> int:
    if not (rate := _RATE.fullmatch(text)):
        raise Error(f"{quoted(text)} is not a bandwidth, such as 12GB/s or 100Gb/s")
    if rate[3] == "b" and (rate[2] or "k").islower():
        raise Error(f"{quoted(text)} could be bits or bytes: write Gb/s or GB/s")
    size = units.parse(f"{rate[1]}{rate[2] or ''}B", Unit.BYTES)
    return int(_within(size if rate[3] == "B" else size // 8, 1, _MOST, "above 0"))


def _decimal(value: int, per: int) -> str:
    return f"{(Decimal(value) / per).normalize():f}"


def _size_text(size: int) -> str:
    """In the unit that it was most likely typed in."""
    decimal = (
        f"{_decimal(size, 10**power)} {unit}"
        for unit, power in (("GB", 9), ("MB", 6))
        if size >= 10**power
    )
    return min((units.exact(size, Unit.BYTES), *decimal), key=len)


class Setting(NamedTuple):
    title: str
    tip: str
    # From what is typed, and back.
    parse: Callable[[str], Any]
    write: Callable[[Any], str]


def _time(title: str, tip: str) -> Setting:
    return Setting(title, tip, _nanos, lambda nanos: f"{_decimal(nanos, 1000)} µs")


OF_DEVICES = {
    "lanes": Setting("Lanes", "How many operations it runs at once.", _lanes, str),
    "shared_lanes": Setting("Shared as", "Devices with one name here share lanes.", str, str),
    "speed": Setting("Speed", "Costs are divided by it.", _factor, lambda speed: f"{speed:.12g}"),
    "overhead": _time("Overhead", "It is added to each operation."),
    "memory": Setting("Memory", "A placement stays within it.", _bytes, _size_text),
}
OF_LINKS = {
    "bandwidth": Setting(
        "Bandwidth",
        "GB/s is 10⁹ bytes a second, and Gb/s an eighth of that.",
        _bytes_a_second,
        lambda rate: f"{_decimal(rate, 10**9)} GB/s",
    ),
    "latency": _time("Latency", "From a copy's end to its arrival."),
    "queue": Setting("Queue", "Links with one name here copy one tensor at a time.", str, str),
}
SETTINGS = OF_DEVICES | OF_LINKS


def parsed(given: Mapping[str, Any], among: Mapping[str, Setting] = SETTINGS) -> dict[str, Any]:
    """From text or numbers. What is None or blank is left out."""
    found = {}
    for key, value in given.items():
        if key not in among:
            raise Error(f"{quoted(key)} is none of {', '.join(among)}")
        if isinstance(value, bool) or not isinstance(value, str | int | float | None):
            raise Error(f"{key} must be text or a number")
        if value is not None and (text := str(value).strip()):
            try:
                found[key] = among[key].parse(text)
            except Error as error:
                raise Error(f"{key}: {error}") from None
    return found


def one_device(spelling: Any) -> DeviceName:
    if not isinstance(spelling, str) or (name := device_name(spelling)).number < 0:
        raise Error(f"{quoted(str(spelling))} is not a device, such as GPU:0")
    return name


@dataclass(frozen=True)
class MachineFigures:
    """Times are in nanoseconds, and bandwidths in bytes a second."""

    # Who says so.
    source: str = TYPED
    everywhere: Figures = field(default_factory=dict)
    devices: Mapping[DeviceName, Figures] = field(default_factory=dict)
    links: Mapping[Ends, Figures] = field(default_factory=dict)
    # Whether a device file's link strengths are gigabits a second, and no mere ranks.
    strength_in_gbps: bool = False
    # Whether the speed for all leaves the CPUs as they were measured.
    spares_cpus: bool = False

    def of(self, subject: DeviceName | Ends) -> Figures:
        own = (
            self.devices.get(subject)
            if isinstance(subject, DeviceName)
            else self.links.get(subject)
        )
        is_spared = self.spares_cpus and isinstance(subject, DeviceName) and subject.type == "CPU"
        usual = {key: v for key, v in self.everywhere.items() if not (is_spared and key == "speed")}
        return {**usual, **(own or {})}

    def in_task(self, task: str) -> "MachineFigures":
        """With the devices that name no task as this one's."""
        devices, links = dict[DeviceName, Figures](), dict[Ends, Figures]()
        for name, figures in self.devices.items():
            devices[name.in_task(task)] = {**devices.get(name.in_task(task), {}), **figures}
        for (source, target), figures in self.links.items():
            ends = source.in_task(task), target.in_task(task)
            links[ends] = {**links.get(ends, {}), **figures}
        return replace(self, devices=devices, links=links)

    def with_figure(
        self, subject: DeviceName | Ends | None, key: str, text: str
    ) -> "MachineFigures":
        """Blank text takes it back. With no subject, it holds for all that lack their own."""

        def changed(figures: Figures) -> Figures:
            return {k: v for k, v in figures.items() if k != key} | parsed({key: text})

        if subject is None:
            return replace(self, everywhere=changed(self.everywhere))
        if not isinstance(subject, DeviceName):
            links = {**self.links, subject: changed(self.links.get(subject, {}))}
            return replace(self, links={ends: each for ends, each in links.items() if each})
        if (own := changed(self.devices.get(subject, {}))) or subject in self.devices:
            return replace(self, devices={**self.devices, subject: own})
        return self
