"""Write `costviewer.schema` from the .proto files: `python proto/generate.py OUT`."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorSet

PROTO = Path(__file__).parent
Location = tuple[int, ...]
# Importers read these, and the window never shows their fields.
IMPORTED = ("hlo", "profile")
# Field numbers of descriptor.proto, by which protoc addresses a comment.
MESSAGE, NESTED_MESSAGE, FIELD = 4, 3, 2


def fields(message: DescriptorProto, name: str, at: Location) -> Iterator[tuple[str, Location]]:
    for index, field in enumerate(message.field):
        yield f"{name}.{field.name}", (*at, FIELD, index)
    for index, nested in enumerate(message.nested_type):
        if not nested.options.map_entry:
            yield from fields(nested, f"{name}.{nested.name}", (*at, NESTED_MESSAGE, index))


def meanings(files: FileDescriptorSet) -> dict[str, str]:
    """Each field's comment, which the window shows as its tooltip."""
    found = {}
    for file in (each for each in files.file if Path(each.name).stem not in IMPORTED):
        comments = {tuple(at.path): at.trailing_comments for at in file.source_code_info.location}
        for index, message in enumerate(file.message_type):
            for name, at in fields(message, f"{file.package}.{message.name}", (MESSAGE, index)):
                found[name] = comments[at].strip()
    return found


def main(out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        descriptors = Path(scratch, "descriptors.pb")
        subprocess.run(
            [
                *(sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTO}"),
                f"--plugin=protoc-gen-mypy={Path(sys.executable).with_name('protoc-gen-mypy')}",
                *(f"--python_out={out}", f"--mypy_out=quiet:{out}"),
                *(f"--descriptor_set_out={descriptors}", "--include_source_info"),
                *sorted(map(str, PROTO.rglob("*.proto"))),
            ],
            check=True,
        )
        files = FileDescriptorSet.FromString(descriptors.read_bytes())
    text = json.dumps(meanings(files), indent=0, sort_keys=True)
    (out / "costviewer/schema/meanings.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
