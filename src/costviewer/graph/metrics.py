"""What a file records of a node. `analysis.metrics` adds what is derived from that."""

from dataclasses import dataclass
from enum import StrEnum

from costviewer.graph.units import Unit


class OverGroup(StrEnum):
    """What a group's value is of its nodes'. The value is the word in the legend."""

    SUM = "sum"
    # Small is then hot, and there is no total and no share.
    SMALLEST = "smallest"


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    unit: Unit
    meaning: str
    over_group: OverGroup = OverGroup.SUM
    # Whether it is the field of this name in a cost graph's node.
    is_field: bool = True
    signed: bool = False

    @property
    def additive(self) -> bool:
        return self.over_group is OverGroup.SUM


_TIME, _BYTES = Unit.MICROSECONDS, Unit.BYTES
TIME = Metric("compute_cost", "Compute cost", _TIME, "How long the operation runs.")
OUTPUT = Metric("output_size", "Output size", _BYTES, "The bytes of its outputs.", is_field=False)
TEMPORARY = Metric("temporary_memory_size", "Temporary memory", _BYTES, "Scratch memory.")
PERSISTENT = Metric(
    "persistent_memory_size", "Retained memory", _BYTES, "What it keeps itself, as a constant does."
)
TRACED = Metric(
    "traced_time", "Traced time", _TIME, "From the trace: all turns of a loop.", is_field=False
)

# Of the `AggregatedCost` entries that Recompute Totals fills, by dimension.
TOTAL_UNITS = {"compute": Unit.MICROSECONDS, "memory": Unit.BYTES, "network": Unit.BYTES}
RECORDED = {
    metric.key: metric
    for metric in (
        TIME,
        OUTPUT,
        TEMPORARY,
        PERSISTENT,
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
