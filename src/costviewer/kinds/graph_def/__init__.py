"""`GraphDef`: operations and a library of functions."""

from costviewer.kinds.graph_def.site import GraphSite, library_facts, library_sites
from costviewer.kinds.kind import Kind
from costviewer.schema.graph_pb2 import GraphDef

KIND = Kind(
    name="graph",
    title="Graph",
    message_type=GraphDef,
    site=lambda message: GraphSite([()]),
    functions=lambda message: library_sites(message, ()),
    facts=library_facts,
    no_costs="A GraphDef holds no costs. Attach a cost graph or a run "
    "(File ▸ Attach Costs…, or --costs), or measure it with “costviewer capture”.",
    takes_costs=True,
    is_loaded=True,
)
