"""`CostGraphDef`: operations with their time and memory."""

from costviewer.kinds.cost_graph.adapter import CostAdapter
from costviewer.kinds.kind import Kind
from costviewer.schema.cost_graph_pb2 import CostGraphDef

KIND = Kind(
    name="cost_graph",
    title="Cost graph",
    message_type=CostGraphDef,
    adapter=lambda message: CostAdapter(()),
    no_costs="Every cost in this file is zero. TensorFlow fills them only with build_cost_model.",
)
