"""The commands that read files."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from costviewer.cli.inputs import (
    attaching_options,
    choosing_options,
    note,
    open_input,
    terminal_progress,
)
from costviewer.cli.outputs import keep_inputs
from costviewer.errors import Error

_metric = click.option(
    "--metric",
    metavar="M",
    help="compute_cost (default), output_size, temporary_memory_size, persistent_memory_size, "
    "compute_time, memory_time, traced_time or slack.",
)
_top = click.option(
    "--top", type=click.IntRange(0), default=20, metavar="N", help="How many rows (20); 0 for all."
)


def _format(*choices: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--format", "style", type=click.Choice(choices), default="table", show_default=True
    )


def _print_data(data: dict[str, Any], style: str, columns: list[str]) -> None:
    if style == "json":
        click.echo(json.dumps(data, indent=2))
        return
    from costviewer.reports.spreadsheet import delimited

    click.echo(
        delimited(columns, ([row[key] for key in columns] for row in data["rows"])), nl=False
    )
    for sentence in data["notes"]:
        note(sentence)


@click.command("open", epilog="Example: costviewer step.ofg.pb --costs run.pb")
@click.argument("files", nargs=-1, metavar="[FILE ...]")
@click.option(
    "--example", is_flag=False, flag_value="", metavar="[NAME]", help="Open a bundled example."
)
@choosing_options
@attaching_options
def window(files: tuple[str, ...], example: str | None, **options: Any) -> None:
    """Open the window. The word `open` may be left out."""
    from costviewer.gui.launch import run_window

    raise SystemExit(run_window(files, example, **options))


@click.command(epilog="Example: costviewer report run.pb --by scope --depth 2 --format csv")
@click.argument("file")
@_metric
@click.option("--by", type=click.Choice(["node", "scope", "op", "device"]), default="node")
@click.option(
    "--depth", type=click.IntRange(1), default=1, metavar="N", help="Levels of a scope (1)."
)
@_top
@_format("table", "json", "csv")
@choosing_options
@attaching_options
def report(
    file: str, metric: str | None, by: str, depth: int, top: int, style: str, **options: Any
) -> None:
    """Print totals, hotspots, the critical path, memory and traffic."""
    from costviewer.reports import data

    opened = open_input(file, **options)
    with terminal_progress() as progress:
        progress("Analysing", 0)
        result = data.report(opened, metric, by, top or None, depth)
    if style == "table":
        from costviewer.cli.tables import print_report

        print_report(opened, result, by)
    else:
        _print_data(result, style, ["name", "value", "share"])


@click.command(epilog="Example: costviewer check edited.ofg.pb")
@click.argument("file")
@_format("table", "json")
@choosing_options
@attaching_options
def check(file: str, style: str, **options: Any) -> None:
    """List what is wrong with a file. Exits with 1 if there are errors."""
    from costviewer.reports import data

    result = data.check(open_input(file, **options))
    if style == "table":
        from costviewer.cli.tables import print_problems

        print_problems(result)
    else:
        _print_data(result, style, [])
    raise SystemExit(int(any(problem["severity"] == "error" for problem in result["problems"])))


@click.command(epilog="Example: costviewer convert step.pb step.pbtxt")
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT", type=Path)
@choosing_options
def convert(source: str, target: Path, **options: Any) -> None:
    """Write a file in another encoding: .pb, .pbtxt, .json or .delimited.pb, each with .gz."""
    from costviewer.document import saving
    from costviewer.files.form import form_for

    form = form_for(target)
    if form is None:
        raise Error(f"{target}: end the name in .pb, .pbtxt or .json, with or without .gz")
    file = open_input(source, **options)
    plan = saving.plan(file, target, form)
    if plan.hazards:
        raise Error(f"{target}: not replaced. {' '.join(plan.hazards)} Write to another name.")
    for sentence in plan.warnings:
        note(f"warning: {target}: {sentence}")
    with terminal_progress() as progress:
        progress("Writing", 0)
        saving.save(file, plan)


@click.command(epilog="Example: costviewer export run.pb -o hot.svg --view hot")
@click.argument("file")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    type=Path,
    help="A .png, .svg, .pdf, .dot or .graphml file, or .json for the geometry as drawn.",
)
@click.option(
    "--view",
    type=click.Choice(["groups", "flat", "hot", "devices", "memory"]),
    help="Default: groups, or flat for up to 60 nodes.",
)
@_metric
@click.option(
    "--share",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.8,
    help="How much of the metric the hot view shows (0.8).",
)
@choosing_options
@attaching_options
def export(
    file: str, output: Path, view: str | None, metric: str | None, share: float, **options: Any
) -> None:
    """Write a picture, or the graph for another program."""
    from costviewer.cli.exporting import export_file

    keep_inputs(output, (file, options["costs"], options["devices"]))
    export_file(lambda: open_input(file, **options), output, view, metric, share)


@click.command(epilog="Example: costviewer diff batch1.pb batch8.pb --metric output_size")
@click.argument("old")
@click.argument("new")
@_metric
@_top
@_format("table", "json", "csv")
@choosing_options
def diff(old: str, new: str, metric: str | None, top: int, style: str, **options: Any) -> None:
    """Compare two files, matching nodes by name."""
    from costviewer.reports import data

    before, after = open_input(old, **options), open_input(new, **options)
    with terminal_progress() as progress:
        progress("Comparing", 0)
        result = data.diff(before.graph(), after.graph(), metric, top or None)
    if style == "table":
        from costviewer.cli.tables import print_diff

        print_diff(result)
    else:
        _print_data(result, style, ["name", "old", "new", "change"])
