"""`GraphTransferInfo`: a graph prepared for a DSP."""

from costviewer.kinds.kind import Kind
from costviewer.kinds.transfer_info.adapter import TransferAdapter
from costviewer.schema.transfer_info_pb2 import GraphTransferInfo


def _facts(info: GraphTransferInfo) -> list[tuple[str, str]]:
    destinations = {number: name for name, number in info.Destination.items()}
    return [
        ("Destination", destinations.get(info.destination, str(info.destination))),
        ("Constants", f"{len(info.const_node_info):,}"),
        ("Graph inputs", ", ".join(fed.name for fed in info.graph_input_node_info) or "none"),
        ("Graph outputs", ", ".join(read.name for read in info.graph_output_node_info) or "none"),
    ]


KIND = Kind(
    name="transfer_info",
    title="Graph transfer info",
    message_type=GraphTransferInfo,
    adapter=lambda message: TransferAdapter(),
    facts=_facts,
    no_costs="Transfer info holds output sizes and no times.",
)
