"""Devices as people copy them from a terminal."""

import re
from typing import Any

from google.protobuf.message import Message

from costviewer.errors import Error
from costviewer.files import text as text_format
from costviewer.files.form import Parsed, Syntax
from costviewer.files.text_pieces import STRING
from costviewer.graph.text import quoted
from costviewer.kinds.devices import DERIVED, KIND
from costviewer.schema.devices_pb2 import DeviceAttributes, DeviceList

_LIST_START = re.compile(
    r"""\[\s*+(?=name:\s*["'][^"'\n]*["']\s+device_type)|\A\s*\[\s*+(?=name:)"""
)
_LIST_TOKEN = re.compile(rf"{STRING}|([,\]])")
_MATRIX = re.compile(r"Device interconnect (\S+) with strength (\d{1,9}) edge matrix")
_MATRIX_ROW = re.compile(r"(?:^|[\s\]])(\d{1,4}):((?:[ \t]+[YN])+)\s*$")
_MATRIX_COLUMNS = re.compile(r"(?:^|\])((?:\s*+\d{1,4}\b)++)\s*$")
_CREATED = re.compile(
    r"device:GPU:(\d{1,4}) with (\d{1,9}) MB memory\W*-> +(?:physical GPU \()?(.*)"
)
_ESCAPE = re.compile(r"\x1b?\[\d{1,3}(?:;\d{1,3})*m")
_TOPOLOGY = re.compile(r"^\W*?GPU0[ \t]+X\b", re.MULTILINE)
_GPU = re.compile(r"GPU(\d{1,4})")
_NVLINK = re.compile(r"NV(\d{1,3})")
# Only the order is nvidia-smi's. SOC is what old drivers call SYS.
_STRENGTHS = {"SYS": 1, "SOC": 1, "NODE": 2, "PHB": 3, "PXB": 4, "PIX": 5}
_STRENGTH_PER_NVLINK = 10


def printed_list(text: str) -> Parsed | None:
    """`print(device_lib.list_local_devices())`, alone or among other output."""
    opening = _LIST_START.search(text) if "device_type" in text or "[" in text[:100] else None
    if not opening:
        return None
    devices, dropped, start = DeviceList(), set[str](), opening.end()
    for token in _LIST_TOKEN.finditer(text, start):
        if token[1]:
            device, lost = _entry(text, start, token.start())
            if text[start : token.start()].strip():
                devices.device.add().MergeFromString(device.SerializeToString())
            dropped.update(lost)
            start = token.end()
        if token[1] == "]":
            alone = not text[: opening.start()].strip() and not text[start:].strip()
            syntax = Syntax.PRINTED_LIST if alone else Syntax.LOG
            return Parsed(KIND, devices, syntax, tuple(sorted(dropped)))
    raise Error("the list of devices has no closing ]: it is cut off")


def _entry(text: str, start: int, end: int) -> tuple[Message, tuple[str, ...]]:
    try:
        return text_format.parse_allowing_newer(text[start:end], DeviceAttributes.DESCRIPTOR)
    except text_format.TextError:
        # Again, with blanks in place of what came before, for the right line and column.
        padded = re.sub(r"[^\n]", " ", text[:start]) + text[start:end]
        return text_format.parse_allowing_newer(padded, DeviceAttributes.DESCRIPTOR)


def _gpus(numbers: set[int]) -> tuple[DeviceList, dict[int, Any]]:
    devices = DeviceList()
    return devices, {
        number: devices.device.add(name=f"/device:GPU:{number}", device_type="GPU")
        for number in sorted(numbers)
    }


def edge_matrix(text: str) -> Parsed | None:
    """TensorFlow's log. It prints the matrix for each session; the last of each type counts."""
    if not _MATRIX.search(text):
        return None
    matrices: dict[tuple[str, int], tuple[list[int], dict[int, list[str]]]] = {}
    columns: list[int] = []
    rows: dict[int, list[str]] | None = None
    for number, line in enumerate(_ESCAPE.sub("", text).splitlines(), 1):
        if heading := _MATRIX.search(line):
            title, columns, rows = (heading[1], int(heading[2])), [], {}
        elif rows is None:
            continue
        elif not columns and (header := _MATRIX_COLUMNS.search(line)):
            columns = [int(gpu) for gpu in header[1].split()]
        elif columns and (row := _MATRIX_ROW.search(line)):
            rows[int(row[1])] = row[2].split()
            if len(rows[int(row[1])]) != len(columns):
                raise Error(f"line {number}: this row of the edge matrix is cut off or too long")
            matrices[title] = (columns, rows)
    if not matrices or any(set(rows) != set(columns) for columns, rows in matrices.values()):
        raise Error("the log's edge matrix lacks rows: it is cut off, or TensorFlow saw no GPU")
    devices, gpus = _gpus({gpu for columns, _ in matrices.values() for gpu in columns})
    for (link_type, strength), (columns, rows) in matrices.items():
        for source, marks in rows.items():
            for target, mark in zip(columns, marks, strict=True):
                if mark == "Y" and target != source:
                    links = gpus[source].locality.links
                    links.link.add(device_id=target, type=link_type, strength=strength)
    for created in _CREATED.finditer(text):
        if (gpu := gpus.get(int(created[1]))) is not None:
            gpu.memory_limit = int(created[2]) << 20
            gpu.physical_device_desc = created[3].strip().removesuffix(")")
    return Parsed(KIND, devices, Syntax.LOG)


def _strength(link_type: str, line: int) -> int:
    if bonded := _NVLINK.fullmatch(link_type):
        return _STRENGTH_PER_NVLINK * int(bonded[1])
    if link_type not in _STRENGTHS:
        raise Error(f"line {line}: {quoted(link_type)} is not a link type of nvidia-smi")
    return _STRENGTHS[link_type]


def nvidia_smi(text: str) -> Parsed | None:
    """`nvidia-smi topo -m`. Its network cards are not TensorFlow devices, and are left out."""
    if "GPU0" not in text or not _TOPOLOGY.search(text := _ESCAPE.sub("", text)):
        return None
    rows: dict[int, tuple[int, list[str]]] = {}
    named: set[int] = set()
    for number, line in enumerate(text.splitlines(), 1):
        cells = line.split()
        if cells and (gpu := _GPU.fullmatch(cells[0])):
            if "X" in cells:
                rows[int(gpu[1])] = (number, cells[1:])
            else:
                named |= {int(column[1]) for column in map(_GPU.fullmatch, cells) if column}
    if not rows or named - set(rows) or any(len(cells) < len(rows) for _, cells in rows.values()):
        raise Error("the table of nvidia-smi lacks rows or columns: it is cut off")
    devices, gpus = _gpus(set(rows))
    affinities: list[str] = []
    for source, device in gpus.items():
        number, cells = rows[source]
        device.physical_device_desc = DERIVED
        for target, cell in zip(gpus, cells, strict=False):
            if target != source:
                strength = _strength(cell, number)
                device.locality.links.link.add(device_id=target, type=cell, strength=strength)
        # CPU affinity, then NUMA affinity. Old drivers give only the first, which tells as much.
        numeric = [cell for cell in cells[len(gpus) :] if cell[0].isdigit()]
        if len(numeric) > 1 and numeric[1].isdecimal() and len(numeric[1]) < 5:
            device.locality.numa_node = int(numeric[1])
        elif numeric:
            affinities += numeric[:1] * (numeric[0] not in affinities)
            device.locality.numa_node = affinities.index(numeric[0])
    return Parsed(KIND, devices, Syntax.LOG)


READERS = (printed_list, edge_matrix, nvidia_smi)
