"""`GraphDef`: operations and a library of functions."""

from costviewer.kinds.graph_def.adapter import GraphAdapter, library_adapters, library_facts
from costviewer.kinds.kind import Kind
from costviewer.schema.graph_pb2 import GraphDef

KIND = Kind(
    name="graph",
    title="Graph",
    message_type=GraphDef,
    adapter=lambda message: GraphAdapter([()], is_loaded=True),
    functions=lambda message: library_adapters(message, (), is_loaded=True),
    facts=library_facts,
    no_costs="A GraphDef holds no costs. Attach a cost graph or a run "
    "(File ▸ Attach Costs…, or --costs), or measure it with “costviewer capture”.",
    takes_costs=True,
    is_loaded=True,
)
