"""What is wrong with a file."""

from collections.abc import Sequence

import numpy as np

from costviewer.graph.problems import Problem
from costviewer.present.table import Table, TableColumn


def problems_table(found: Sequence[Problem]) -> Table:
    def place(row: int) -> str:
        function = found[row].function
        return (found[row].node_name or "") + (f" in {function}" if function else "")

    is_error = [problem.severity == "error" for problem in found]
    columns = [
        TableColumn("Severity", lambda row: found[row].severity, 76, alarming=is_error.__getitem__),
        TableColumn("Node", place, 220),
        TableColumn("Problem", lambda row: found[row].message),
        TableColumn("Fix", lambda row: fix.title if (fix := found[row].fix) else "", 190),
    ]
    return Table(columns, np.arange(len(found)))
