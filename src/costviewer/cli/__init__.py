"""The command line. A command imports what it needs when it runs, so that `--help` is instant."""

from typing import Any

import click

from costviewer.cli.capture import capture
from costviewer.cli.commands import check, convert, diff, export, report, window
from costviewer.cli.exit_statuses import exit_statuses
from costviewer.cli.placing import place, simulate
from costviewer.version import __version__

_EXAMPLES = """\b
Examples:
  costviewer --example                       the window, on a bundled example
  costviewer step.pb --devices topo.txt      a cost graph with its links
  costviewer capture model.keras -o run.pb   measure a model
  costviewer report run.pb --by op --top 5   where the time goes
  costviewer export run.pb -o run.svg        a picture
  costviewer diff before.pb after.pb         what changed
  costviewer simulate run.pb                 the predicted step

\b
Exit status: 0 done, 1 `check` found errors or `diff` is above its limit,
 2 unusable input, output or call."""


class _Commands(click.Group):
    """Anything that is not a command is for the window."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0] not in (*self.commands, "--help", "-h", "--version"):
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def make_context(self, *arguments: Any, **named: Any) -> click.Context:
        with exit_statuses():
            return super().make_context(*arguments, **named)

    def invoke(self, ctx: click.Context) -> Any:
        with exit_statuses():
            return super().invoke(ctx)


@click.group(
    "costviewer",
    cls=_Commands,
    commands=[window, report, check, convert, export, diff, simulate, place, capture],
    subcommand_metavar="[FILE ...] | COMMAND [ARGS]...",
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="costviewer %(version)s")
def main() -> None:
    """See where time and memory go in a TensorFlow graph, edit it, and save it.

    With files and no command, it opens the window; `costviewer open --help` has its options.
    """
