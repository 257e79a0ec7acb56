"""Reads a placement: CSV with the columns `name` and `device`."""

import csv
import io
from pathlib import Path

from costviewer.errors import Error
from costviewer.files import reading, unpacking
from costviewer.graph.devices import DeviceName
from costviewer.graph.machine import one_device
from costviewer.graph.text import quoted

COLUMNS = ("name", "device")


def _placement(text: str, delimiter: str) -> dict[str, DeviceName] | None:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    headings = ([cell.strip().lower() for cell in row] for row in rows)
    if not (header := next((each for each in headings if set(COLUMNS) <= set(each)), None)):
        return None
    found, places = dict[str, DeviceName](), list(map(header.index, COLUMNS))
    for row in rows:
        name, device = ("".join(row[place : place + 1]).strip() for place in places)
        try:
            if device and found.setdefault(name, one_device(device)) != one_device(device):
                raise Error(f"{quoted(name)} is on {found[name]} already")
        except Error as error:
            raise Error(f"line {rows.line_num}: {error}") from None
    return found


def read(path: Path) -> dict[str, DeviceName]:
    """A row with no device is left out."""
    text = unpacking.decoded(reading.read_file(path))[0]
    try:
        found = (_placement(text, delimiter) for delimiter in ",;\t")
        return next(each for each in found if each is not None)
    except (StopIteration, csv.Error):
        raise Error("it is not CSV with the columns name and device") from None
