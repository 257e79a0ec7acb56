"""`RunMetadata`: a cost graph, a trace, partition graphs, or some of these."""

from costviewer.graph.model import Path
from costviewer.graph.units import counted
from costviewer.kinds.graph_def.site import GraphSite, library_sites
from costviewer.kinds.kind import Kind, Site
from costviewer.kinds.run_metadata.sites import RunCostSite, TracedGraphSite, TraceSite
from costviewer.schema.run_metadata_pb2 import RunMetadata


def _function_graphs(run: RunMetadata) -> dict[str, list[Path]]:
    """The graphs of each function that ran, the one nearest to what ran first."""
    found: dict[str, list[Path]] = {}
    for index, function in enumerate(run.function_graphs):
        at, title = ("function_graphs", index), f"function {index + 1}"
        if count := len(function.partition_graphs):
            found[f"{title}, as it ran"] = [(*at, "partition_graphs", i) for i in range(count)]
        if function.post_optimization_graph.node:
            found[f"{title}, optimised"] = [(*at, "post_optimization_graph")]
        if function.pre_optimization_graph.node:
            found[f"{title}, as traced"] = [(*at, "pre_optimization_graph")]
    return found


def _site(run: RunMetadata) -> Site:
    if run.cost_graph.node:
        return RunCostSite()
    if run.partition_graphs:
        return TracedGraphSite([("partition_graphs", i) for i in range(len(run.partition_graphs))])
    if graphs := _function_graphs(run):
        return TracedGraphSite(next(iter(graphs.values())))
    return TraceSite() if run.step_stats.dev_stats else RunCostSite()


def _functions(run: RunMetadata) -> dict[str, Site]:
    graphs = list(_function_graphs(run).items())
    shown_first = not (run.cost_graph.node or run.partition_graphs)
    sites: dict[str, Site] = {title: GraphSite(paths) for title, paths in graphs[shown_first:]}
    for index, partition in enumerate(run.partition_graphs):
        sites = library_sites(partition, ("partition_graphs", index)) | sites
    return sites


def _facts(run: RunMetadata) -> list[tuple[str, str]]:
    records = sum(len(device.node_stats) for device in run.step_stats.dev_stats)
    held = {
        "a cost graph": len(run.cost_graph.node),
        f"a trace of {counted(records, 'record')}": records,
        counted(len(run.partition_graphs), "partition graph"): len(run.partition_graphs),
        f"the graphs of {counted(len(run.function_graphs), 'function')}": len(run.function_graphs),
    }
    return [("Holds", ", ".join(part for part, size in held.items() if size) or "nothing")]


KIND = Kind(
    name="run_metadata",
    title="Run metadata",
    message_type=RunMetadata,
    site=_site,
    functions=_functions,
    facts=_facts,
    no_costs="This run holds no times: TensorFlow 2's export_run_metadata() writes only graphs. "
    "Measure the model with “costviewer capture”, or run it with trace_level=FULL_TRACE.",
    takes_costs=True,
)
