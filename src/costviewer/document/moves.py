"""Which nodes were given another device since the file was opened."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from costviewer.graph.arrays import Mask
from costviewer.graph.columns import Labels
from costviewer.graph.model import Graph


class Moves(NamedTuple):
    """It holds nothing that changes, so any thread may work it out."""

    first_names: Sequence[str]
    first_devices: Labels
    graph: Graph
    former_names: Mapping[str, str]

    def nodes(self) -> Mask:
        if self.first_devices is self.graph.devices:
            return np.zeros(len(self.graph), bool)
        before = dict(zip(self.first_names, self.first_devices.tolist(), strict=True))
        former, now = (
            self.former_names,
            zip(self.graph.names, self.graph.devices.tolist(), strict=True),
        )
        return np.array([before.get(former.get(name, name), at) != at for name, at in now], bool)
