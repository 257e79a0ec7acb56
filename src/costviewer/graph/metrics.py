"""What can be measured of a node. A new metric is one row here."""

from dataclasses import dataclass

from costviewer.errors import Error
from costviewer.graph.units import Unit


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    unit: Unit
    meaning: str
    # Whether it is the field of this name in a cost graph's node, and not derived.
    is_field: bool = True
    # Whether values add up. Otherwise a group has its smallest value, and small is hot.
    additive: bool = True
    signed: bool = False


_TIME, _BYTES = Unit.MICROSECONDS, Unit.BYTES
TIME = Metric("compute_cost", "Compute cost", _TIME, "How long the operation runs.")
OUTPUT = Metric("output_size", "Output size", _BYTES, "The bytes of its outputs.", is_field=False)
TEMPORARY = Metric("temporary_memory_size", "Temporary memory", _BYTES, "Scratch memory.")
PERSISTENT = Metric("persistent_memory_size", "Persistent memory", _BYTES, "Kept between steps.")
TRACED = Metric(
    "traced_time", "Traced time", _TIME, "From the trace: all turns of a loop.", is_field=False
)
SLACK = Metric(
    "slack",
    "Slack",
    _TIME,
    "How much slower it could run before the critical path grows. Hot is no slack.",
    is_field=False,
    additive=False,
)

METRICS = {
    metric.key: metric
    for metric in (
        TIME,
        OUTPUT,
        TEMPORARY,
        PERSISTENT,
        SLACK,
        TRACED,
        Metric("compute_time", "Compute time", _TIME, "Arithmetic, by an analytical model."),
        Metric("memory_time", "Memory time", _TIME, "Memory access, by an analytical model."),
        Metric("host_temp_memory_size", "Host temporary memory", _BYTES, "In old files only."),
        Metric("device_temp_memory_size", "Device temporary memory", _BYTES, "In old files only."),
        Metric(
            "device_persistent_memory_size",
            "Device persistent memory",
            _BYTES,
            "In old files only.",
        ),
    )
}


def metric_named(key: str) -> Metric:
    if key not in METRICS:
        raise Error(f"there is no metric “{key}”; choose from {', '.join(METRICS)}")
    return METRICS[key]
