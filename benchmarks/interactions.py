"""How long the real window takes to answer, with its repaint, and how long it ever stalls."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from measuring import in_fresh_process, print_table, seconds

RUNS = 5


def _measure(file: Path) -> dict[str, float]:
    from PySide6.QtCore import QEventLoop, QTimer

    from costviewer.document.edit import Nodes
    from costviewer.gui import launch
    from costviewer.gui.opener import Request
    from costviewer.layout.views import View

    app = launch.application()
    from costviewer.gui.window import Window

    sys.setswitchinterval(launch.SWITCH_SECONDS)
    window = Window()
    window.show()

    def settle() -> float:
        """Returns the longest that a 5 ms timer had to wait meanwhile."""
        loop, timer, ticks = QEventLoop(), QTimer(interval=5), [time.perf_counter()]

        def tick() -> None:
            ticks.append(time.perf_counter())
            if window.tasks.is_idle and len(ticks) > 60:
                loop.quit()

        timer.timeout.connect(tick)
        timer.start()
        loop.exec()
        return max(after - before for before, after in pairwise(ticks))

    def answer(act: Callable[[int], object]) -> float:
        times = []
        for run in range(RUNS):
            times.append(seconds(lambda run=run: (act(run), window.repaint())))
            settle()
        return statistics.median(times)

    settle()
    window.opener.open(Request(file))
    results = {"Longest stall while it loads": settle()}
    viewer = window.viewer
    groups = sorted(viewer.scene.groups, key=lambda group: -len(group.nodes))
    results["Open a group"] = answer(lambda run: viewer.toggle(groups[run]))
    viewer.close_groups()
    viewer.select_hottest()
    node = viewer.selection.nodes.tolist()
    for view in (View.GROUPS, View.FLAT):
        viewer.show_view(view)
        if view is View.FLAT:
            results["Longest stall while the flat view is laid out"] = settle()
        acts = {
            "Switch the metric": lambda run: viewer.colour(
                ("compute_cost", "output_size")[run % 2]
            ),
            "Edit a value": lambda run: viewer.edit(
                "", lambda e: Nodes(e(None), node).scale("compute_cost", 0.9)
            ),
            "Type a letter in search": lambda run: window.toolbar.search.setText(
                "matmul"[: run + 1]
            ),
        }
        viewer.colour("output_size")
        results |= {f"{name}, {view} view": answer(act) for name, act in acts.items()}
        window.toolbar.search.clear()
    viewer.show_view(View.FLAT)
    app.processEvents()
    results["Cancel a layout"] = seconds(lambda: (window.status.cancel.click(), window.repaint()))
    window.tabs.discard(viewer)
    window.close()
    return results


def main(file: Path) -> None:
    results = in_fresh_process(__file__, file)
    print_table(
        [f"In the window, {file.name}", "ms"], ((k, f"{1000 * v:.0f}") for k, v in results.items())
    )


if __name__ == "__main__":
    print(json.dumps(_measure(Path(sys.argv[1]))))
