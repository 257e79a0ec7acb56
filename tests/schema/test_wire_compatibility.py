import pytest
from support import tensorflow_pool

from costviewer.kinds.table import KINDS
from costviewer.schema import hlo_pb2, is_repeated, meanings, profile_pb2


def _reachable():
    found, pending = {}, [kind.message_type.DESCRIPTOR for kind in KINDS.values()]
    while pending:
        message = pending.pop()
        if message.full_name not in found:
            found[message.full_name] = message
            pending += [field.message_type for field in message.fields if field.message_type]
    return found


MESSAGES = _reachable()
SHARED = sorted(MESSAGES.keys() - {"costviewer.schema.DeviceList"})


def _local(descriptor):
    return descriptor and descriptor.full_name.removeprefix(descriptor.file.package)


def _facts(field):
    return {
        "number": field.number,
        "json_name": field.json_name,
        "type": field.type,
        "repeated": is_repeated(field),
        "unpacked": field.GetOptions().HasField("packed") and not field.GetOptions().packed,
        "presence": field.has_presence,
        "deprecated": field.GetOptions().deprecated,
        "oneof": field.containing_oneof and field.containing_oneof.name,
        "message": _local(field.message_type),
        "enum": field.enum_type and {value.name: value.number for value in field.enum_type.values},
    }


@pytest.mark.parametrize("name", SHARED)
def test_every_field_and_enum_value_is_tensorflows(name):
    ours = MESSAGES[name]
    theirs = tensorflow_pool().FindMessageTypeByName(f"tensorflow{_local(ours)}")
    assert {f.name: _facts(f) for f in ours.fields} == {f.name: _facts(f) for f in theirs.fields}


def test_every_field_has_a_meaning():
    messages = [message for message in MESSAGES.values() if not message.GetOptions().map_entry]
    fields = {field.full_name for message in messages for field in message.fields}
    assert fields == {name for name, meaning in meanings().items() if meaning}


@pytest.mark.parametrize(
    ("module", "package"), [(profile_pb2, "tensorflow.profiler"), (hlo_pb2, "xla")]
)
def test_the_fields_that_are_read_of_a_profile_are_xlas(module, package):
    for name, ours in module.DESCRIPTOR.message_types_by_name.items():
        theirs = tensorflow_pool("xla").FindMessageTypeByName(f"{package}.{name}")
        for field in ours.fields:
            other = theirs.fields_by_name[field.name]
            kind = other.TYPE_INT32 if other.enum_type else other.type
            assert (field.number, is_repeated(field)) == (other.number, is_repeated(other))
            assert field.type == kind, field.full_name
