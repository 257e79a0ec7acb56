"""Reports as a terminal shows them."""

import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from costviewer.analysis.analyses import FIGURES
from costviewer.document.open_file import OpenFile
from costviewer.graph.devices import short_device
from costviewer.graph.metrics import METRICS, TIME
from costviewer.graph.text import printable, shortened
from costviewer.graph.units import Unit, counted, percent, readable, relative_change, signed
from costviewer.reports.data import Data

# Rich folds cells to a terminal's width, but takes a millisecond for each row.
_MOST_ROWS_TO_FOLD = 500


def _print(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> None:
    """A column whose heading starts with > is set to the right. Cells are never markup."""
    cells = [[printable(cell) for cell in row] for row in rows]
    if not cells:
        return
    right = [heading.startswith(">") for heading in header] or [False] * len(cells[0])
    headings = [heading.lstrip(">") for heading in header]
    fold = sys.stdout.isatty() and len(cells) <= _MOST_ROWS_TO_FOLD
    lines = (_folded if fold else _padded)(cells, headings, right)
    text = "\n".join(line.rstrip() for line in lines) + "\n\n"
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(text.encode(encoding, "replace").decode(encoding))


def _padded(cells: list[list[str]], headings: list[str], right: list[bool]) -> Iterable[str]:
    rows = [headings, *cells] if headings else cells
    # The last column is not padded, so that one long name does not widen every row.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[-1] *= right[-1]
    for row in rows:
        columns = zip(row, widths, right, strict=True)
        yield "  ".join(c.rjust(width) if r else c.ljust(width) for c, width, r in columns)


def _folded(cells: list[list[str]], headings: list[str], right: list[bool]) -> Iterable[str]:
    table = Table(box=None, show_header=bool(headings), pad_edge=False, header_style="bold")
    for heading, r in zip(headings or [""] * len(right), right, strict=True):
        table.add_column(heading, justify="right" if r else "left", overflow="fold", no_wrap=r)
    for row in cells:
        table.add_row(*map(Text, row))
    console = Console()
    with console.capture() as captured:
        console.print(table)
    return captured.get().splitlines()


def _amount(value: int | None, unit: Unit) -> str:
    return "–" if value is None else readable(value, unit)


def _overview(file: OpenFile, data: Data) -> Iterable[tuple[str, str]]:
    metric = METRICS[data["metric"]]
    yield "File", f"{file.name} ({file.kind.title.lower()}, {file.storage.form})"
    if file.kind.topology is None:
        edges = f"{data['data_edges']:,} data and {data['control_edges']:,} control edges"
        yield "Graph", f"{counted(data['nodes'], 'node')}, {edges}"
    yield from file.kind.facts(file.message)
    if data["total"] is not None:
        yield f"Total {metric.title.lower()}", readable(data["total"], metric.unit)
    if times := file.graph().column(TIME.key):
        share = percent(data["critical_path"] / times.total) if times.total else "all"
        length, nodes = readable(data["critical_path"], TIME.unit), data["critical_path_nodes"]
        yield "Critical path", f"{length}, {share} of the total, {counted(len(nodes), 'node')}"
        yield "Times are from", data["time_source"]
    for device in data["memory"]:
        where = f" on {short_device(device['device'])}" if device["device"] else ""
        yield (
            f"Peak memory{where}",
            f"about {readable(device['peak'], Unit.BYTES)}, at {device['node']}",
        )
    if data["devices"]:
        yield "Devices", shortened(", ".join(data["devices"]), 200)
    if data["transfers"]:
        size = readable(data["transfer_bytes"], Unit.BYTES)
        yield "Traffic", f"{size} in {counted(data['transfers'], 'transfer')}"
    for entry in data["aggregated_costs"]:
        cost = "not a number" if entry["cost"] is None else f"{entry['cost']:,.10g}"
        yield f"Recorded {entry['dimension']}", cost
    yield from (("Note", sentence) for sentence in data["notes"])


def _link(row: Data) -> str:
    if row["strength"] is None:
        return "NO LINK" if row["unlinked"] else ""
    return f"{row['type']}, strength {row['strength']}"


def print_report(file: OpenFile, data: Data, by: str) -> None:
    metric = METRICS[data["metric"]]
    _print(_overview(file, data))
    _print(
        (
            (
                _amount(row["value"], metric.unit),
                "" if row["share"] is None else percent(row["share"]),
                *([f"{row['nodes']:,}"] if by != "node" else []),
                row["name"] or f"(no {by} in this file)",
            )
            for row in data["rows"]
        ),
        [f">{metric.title}", ">Share", *([">Nodes"] if by != "node" else []), by.capitalize()],
    )
    _print(
        (
            (link["source"], link["target"], link["type"], str(link["strength"]))
            for link in data["links"]
        ),
        ["Link from", "To", "Type", ">Strength"],
    )
    _print(
        (
            (
                _amount(row["bytes"], Unit.BYTES),
                row["source"],
                row["target"],
                _link(row),
                row["tensor"],
            )
            for row in data["transfer_rows"]
        ),
        [">Transfer", "From", "To", "Link", "Tensor"],
    )


def print_problems(data: Data) -> None:
    problems = data["problems"]
    _print(
        (
            p["severity"],
            (p["node"] or "") + (f" in {p['function']}" if p["function"] else ""),
            p["message"],
        )
        for p in problems
    )
    errors = sum(problem["severity"] == "error" for problem in problems)
    tally = f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}"
    print(tally if problems else "No problems.")


def print_diff(data: Data) -> None:
    unit = METRICS[data["metric"]].unit
    figures = [(*FIGURES[key], pair["old"], pair["new"]) for key, pair in data["figures"].items()]
    if data["metric"] != TIME.key:
        figures.insert(
            0, (METRICS[data["metric"]].title, unit, data["old_total"], data["new_total"])
        )
    _print(
        (
            (title, _amount(old, own), _amount(new, own), relative_change(old or 0, new or 0))
            for title, own, old, new in figures
            if old or new
        ),
        ["", ">Old", ">New", ">Change"],
    )
    _print(
        [
            *(
                (f"{len(data[key]):,} {key}", shortened(", ".join(data[key]), 200))
                for key in ("added", "removed")
            ),
            *(("Note", sentence) for sentence in data["notes"]),
        ]
    )
    _print(
        (
            (
                signed(row["change"], unit),
                _amount(row["old"], unit),
                _amount(row["new"], unit),
                row["name"],
            )
            for row in data["rows"]
        ),
        [">Change", ">Old", ">New", "Node"],
    )
