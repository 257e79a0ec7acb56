"""Every figure of every device and link, each from the first that tells it."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from costviewer.analysis.simulation.fitting import fitted
from costviewer.analysis.simulation.work import Work
from costviewer.errors import Error
from costviewer.graph.devices import DeviceName, Topology
from costviewer.graph.machine import OF_DEVICES, OF_LINKS, Figures, MachineFigures

MOST_DEVICES = 1024
DEFAULT = "the defaults"
_GB = 10**9
_LINK_DEFAULTS = {"bandwidth": 12 * _GB, "latency": 200_000, "queue": None}
# By the link types of `nvidia-smi`.
_NOMINAL_GB = {"PIX": 12, "PXB": 12, "PHB": 10, "NODE": 10, "SYS": 8, "SOC": 8}
_NVLINK, _NVLINK_GB = re.compile(r"NV([1-9]\d?)"), 25


class Told(NamedTuple):
    value: Any
    source: str


def _first(keys: Iterable[str], said: Sequence[tuple[str, Figures]]) -> dict[str, Told]:
    return {key: next(Told(f[key], source) for source, f in said if key in f) for key in keys}


class Machine:
    def __init__(
        self,
        work: Work,
        devices: Iterable[DeviceName],
        given: Sequence[MachineFigures],
        topology: Topology,
    ) -> None:
        """`given` come before the trace, the device file and the defaults."""
        self.devices = sorted(set(devices), key=lambda name: name.order)
        if len(self.devices) > MOST_DEVICES:
            raise Error(f"a step is predicted on at most {MOST_DEVICES:,} devices")
        self.place = {name: place for place, name in enumerate(self.devices)}
        self.given, self._fitted = given, fitted(work, self.devices)
        self._links = {(link.source, link.target): link for link in topology.links}
        self._in_gbps = any(each.strength_in_gbps for each in given) and not topology.derived
        # TensorFlow lists a limit for a CPU too, and does not keep to it.
        limits = {d.name: d.memory_limit for d in topology.devices if d.name.type != "CPU"}
        self.of_device = [self._device(name, limits.get(name, 0)) for name in self.devices]

    def _device(self, name: DeviceName, limit: int) -> dict[str, Told]:
        said = [(each.source, each.of(name)) for each in (*self.given, self._fitted)]
        # Who gives a device lanes, and does not say that they are shared, gives it its own.
        said = [(by, {"shared_lanes": None, **f} if "lanes" in f else f) for by, f in said]
        said += [("the device list", {"memory": limit})] * (limit > 0)
        usual = {"lanes": 1, "speed": 1.0, "overhead": 5_000 if name.type == "CPU" else 10_000}
        return _first(OF_DEVICES, [*said, (DEFAULT, dict.fromkeys(OF_DEVICES) | usual)])

    def link(self, source: int, target: int) -> dict[str, Told]:
        ends = self.devices[source], self.devices[target]
        said, link = [(each.source, each.of(ends)) for each in self.given], self._links.get(ends)
        if link and self._in_gbps and link.strength > 0:
            said.append(("its strength", {"bandwidth": link.strength * _GB // 8}))
        said.append((self._fitted.source, self._fitted.of(ends)))
        if link and ((bundle := _NVLINK.fullmatch(link.type)) or link.type in _NOMINAL_GB):
            rate = int(bundle[1]) * _NVLINK_GB if bundle else _NOMINAL_GB[link.type]
            said.append((f"the nominal speed of {link.type}", {"bandwidth": rate * _GB}))
        return _first(OF_LINKS, [*said, (DEFAULT, _LINK_DEFAULTS)])

    def each(self, key: str) -> list[Any]:
        return [figures[key].value for figures in self.of_device]

    @property
    def has_speeds(self) -> bool:
        return set(self.each("speed")) != {1}
