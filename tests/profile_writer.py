"""Small profiles, written with XLA's own classes. Times are in microseconds."""

from google.protobuf import message_factory
from support import tensorflow_pool

XSpace = message_factory.GetMessageClass(
    tensorflow_pool("xla").FindMessageTypeByName("tensorflow.profiler.XSpace")
)


def _id_of(table, name):
    number = next((key for key in table if table[key].name == name), len(table) + 1)
    table[number].id, table[number].name = number, name
    return number


def profile(planes):
    """`{plane: {line: [(name, start, length, stats), ...]}}`, where stats may be left out."""
    space = XSpace()
    for title, lines in planes.items():
        plane = space.planes.add(name=title)
        for name, events in lines.items():
            line = plane.lines.add(name=name, timestamp_ns=1000)
            for what, start, length, *stats in events:
                event = line.events.add(
                    metadata_id=_id_of(plane.event_metadata, what),
                    offset_ps=round(start * 10**6),
                    duration_ps=round(length * 10**6),
                )
                for key, value in dict(*stats).items():
                    field = "str_value" if isinstance(value, str) else "int64_value"
                    event.stats.add(metadata_id=_id_of(plane.stat_metadata, key), **{field: value})
    return space.SerializeToString()


def on_host(**lines):
    return profile({"/host:CPU": lines})


def step(number, start, length):
    return "train", start, length, {"step_num": number}
