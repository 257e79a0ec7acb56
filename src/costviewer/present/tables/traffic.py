"""The tensors that cross between devices, and the links."""

from collections.abc import Sequence

import numpy as np

from costviewer.analysis.analyses import Analyses
from costviewer.graph.arrays import Ints, ints
from costviewer.graph.columns import Column
from costviewer.graph.devices import Link
from costviewer.graph.units import Unit
from costviewer.present.table import Table, TableColumn, amounts
from costviewer.session.selection import Selection


def transfers_table(analyses: Analyses, brief: bool = False) -> Table:
    transfers, edges = analyses.traffic.transfers, analyses.graph.edges
    names = [str(device.name) for device in analyses.traffic.devices]

    def link_text(row: int) -> str:
        if link := transfers[row].link:
            return link.type + f", strength {link.strength}" * brief
        return ("NO LINK" if brief else "⚠ no link") * transfers[row].unlinked

    sizes = Column.of(t.size for t in transfers)
    order = "Rows start with the most bytes over the weakest link."
    strengths = Column.of(t.link.strength if t.link else None for t in transfers)
    strength = amounts(
        "Strength", strengths, Unit.COUNT, "A rank: higher is better. It is not a speed."
    )
    columns = [
        amounts("Transfer" if brief else "Bytes", sizes, Unit.BYTES, order, with_bars=True),
        TableColumn("From", lambda row: names[transfers[row].source], 84),
        TableColumn("To", lambda row: names[transfers[row].target], 84),
        TableColumn("Link", link_text, 112, alarming=lambda row: transfers[row].unlinked),
        *[strength] * (not brief),
        TableColumn("Tensor", lambda row: transfers[row].tensor),
    ]
    readers = edges.target[ints(transfer.edge for transfer in transfers)]
    return Table(columns, np.arange(len(transfers)), nodes_of=lambda rows: np.unique(readers[rows]))


def transfers_of(analyses: Analyses, selection: Selection) -> Ints:
    """The transfers that the selected device, link or nodes have a part in."""
    transfers, edges = analyses.traffic.transfers, analyses.graph.edges
    if picked := set(analyses.traffic.places_of(selection.devices)):
        return ints(row for row, t in enumerate(transfers) if picked <= {t.source, t.target})
    crossing, producers = ints(t.edge for t in transfers), ints(t.producer for t in transfers)
    ends = np.stack([edges.source[crossing], edges.target[crossing], producers])
    return np.flatnonzero(np.isin(ends, selection.nodes).any(axis=0))


def links_table(links: Sequence[Link]) -> Table:
    strengths = Column.of(link.strength for link in links)
    columns = [
        TableColumn("Link from", lambda row: links[row].source),
        TableColumn("To", lambda row: links[row].target),
        TableColumn("Type", lambda row: links[row].type),
        amounts("Strength", strengths, Unit.COUNT, as_text=lambda strength, _: str(strength)),
    ]
    return Table(columns, np.arange(len(links)))
