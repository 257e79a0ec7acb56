"""From a message to a file that is whole, or else untouched."""

import gzip
import json
import os
import secrets
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from google.protobuf import json_format, text_format
from google.protobuf.message import DecodeError, Message

from costviewer.errors import Error
from costviewer.files import limits, wire
from costviewer.files.form import Form, Syntax
from costviewer.files.reading import os_cause
from costviewer.kinds.kind import Kind


def canonical(message: Message) -> bytes:
    """Maps are otherwise written in an order that changes from run to run."""
    return message.SerializeToString(deterministic=True)


def has_unknown_fields(message: Message) -> bool:
    known = type(message).FromString(message.SerializeToString())
    known.DiscardUnknownFields()
    return known.ByteSize() != message.ByteSize()


def _bare(kind: Kind, message: Message) -> Sequence[Message]:
    return list(getattr(message, kind.list_field)) if kind.list_field else [message]


def fitted(form: Form, kind: Kind, message: Message) -> Form:
    """The nearest form that can hold all of a list's messages."""
    for_many = {Syntax.BINARY: Syntax.STREAM, Syntax.TEXT: Syntax.PRINTED_LIST}
    if len(_bare(kind, message)) == 1:
        return form
    return replace(form, syntax=for_many.get(form.syntax, form.syntax))


def encode(
    kind: Kind,
    message: Message,
    form: Form,
    before: Sequence[wire.Bytes] = (),
    after: Sequence[wire.Bytes] = (),
) -> bytes:
    """In a stream, the messages `before` and `after` this one are written as they came."""
    messages = _bare(kind, message)
    try:
        is_empty = not type(message).FromString(message.SerializeToString()).ByteSize()
    except DecodeError:
        raise limits.too_deep() from None
    if is_empty:
        raise Error("nothing is left in it, and an empty file could not be opened again")
    if form.syntax is Syntax.BINARY:
        data = canonical(messages[0])
    elif form.syntax is Syntax.STREAM:
        data = b"".join(map(wire.framed, [*before, *map(canonical, messages), *after]))
    else:
        data = _text(messages, form.syntax).replace("\n", form.newline).encode(form.codec)
    return gzip.compress(data, 6, mtime=0) if form.gzipped else data


def _text(messages: Sequence[Message], syntax: Syntax) -> str:
    if syntax is Syntax.TEXT:
        return text_format.MessageToString(messages[0])
    if syntax is Syntax.PRINTED_LIST:
        return f"[{', '.join(map(text_format.MessageToString, messages))}]\n"
    values: list[Any] = [json_format.MessageToDict(message) for message in messages]
    text = json.dumps(values[0] if len(values) == 1 else values, indent=2)
    return (json.dumps(text) if syntax is Syntax.JSON_STRING else text) + "\n"


def write_atomically(path: Path, data: bytes) -> None:
    """Writes beside the file that a link leads to and then replaces it, keeping mode and owner."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    try:
        old = target.stat() if target.exists() else None
        if old and not stat.S_ISREG(old.st_mode):
            raise Error("it is a folder or a device, not a file")
        if old and not os.access(target, os.W_OK):
            raise Error("the file is read-only")
        with draft.open("xb") as stream:
            if old:
                with suppress(PermissionError, AttributeError):
                    os.chown(draft, old.st_uid, old.st_gid)
                draft.chmod(stat.S_IMODE(old.st_mode))
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise Error(os_cause(error)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
