"""Study a graph once, then write rewritten copies of it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from pii_installer.onnx.builder import OWN_PRODUCER, Array, GraphBuilder
from pii_installer.onnx.quantiser import Conditioning, choose_conditioning, products_saturate
from pii_installer.tuning.attention import fuse_attention, skip_idle_masks
from pii_installer.tuning.int8 import rewrite_group
from pii_installer.tuning.norms import SKIP_NORMS, fuse_norms, split_skip_norms
from pii_installer.tuning.projections import Projection, find_projections, read_matrix
from pii_installer.tuning.rotary import fuse_rotary
from pii_installer.tuning.trace import Trace, observe

_OLDEST_OPSET = 13


@dataclass(frozen=True)
class Site:
    """The projections that read one tensor, and the conditioning for that tensor's outliers."""

    projections: tuple[Projection, ...]
    conditioning: Conditioning


@dataclass(frozen=True)
class Study:
    """A graph whose weights are in `folder`, with what the rewrites need to know of it."""

    model: onnx.ModelProto
    folder: Path
    trace: Trace
    sites: tuple[Site, ...]


class Changes(NamedTuple):
    """How many of each pattern were rewritten."""

    projections: int
    attention: int
    rotary: int
    norms: int


def load(path: Path) -> onnx.ModelProto | None:
    """The graph without its external weights, or None if it holds nothing that a rewrite could apply to."""
    model = onnx.load(path, load_external_data=False)
    graph = GraphBuilder(model, path.parent)
    if not _is_editable(model, graph):
        return None
    if graph.nodes(*SKIP_NORMS):
        return model
    is_own = model.producer_name.startswith(OWN_PRODUCER)
    return model if not is_own and (graph.nodes("Softmax") or find_projections(graph)) else None


def study(model: onnx.ModelProto, folder: Path, feeds: Mapping[str, Array]) -> Study:
    """Run `model`, whose weights are in `folder`, on `feeds`: one row of sample text."""
    graph = GraphBuilder(model, folder)
    groups = find_projections(graph)
    trace = observe(model, folder, feeds, groups)
    sites = []
    for source, group in groups.items():
        weights = np.concatenate([read_matrix(graph, projection) for projection in group])
        conditioning, _ = choose_conditioning(trace.samples[source], weights, products_saturate())
        sites.append(Site(tuple(group), conditioning))
    return Study(model, folder, replace(trace, samples={}), tuple(sites))


def write(found: Study, sites: Collection[Site], path: Path) -> Changes:
    """Write the graph with every fusion, and with `sites` in INT8. Its weights go to `data_path(path)`."""
    with data_path(path).open("wb") as data:
        graph = GraphBuilder(found.model, found.folder, data)
        # Each step matches the exporter's nodes, so it must come before the steps that replace those.
        rotated = fuse_rotary(graph, found.trace)
        attention = skip_idle_masks(graph, found.trace) + fuse_attention(graph, found.trace, dict(rotated))
        norms = split_skip_norms(graph) + fuse_norms(graph, found.trace)
        for site in sites:
            rewrite_group(graph, site.projections, site.conditioning, products_saturate())
        graph.save(path)
    return Changes(sum(len(site.projections) for site in sites), attention, len(rotated), norms)


def data_path(path: Path) -> Path:
    """The file that holds the weights of the rewritten graph at `path`."""
    return path.with_name(f"{path.name}.data")


def _is_editable(model: onnx.ModelProto, graph: GraphBuilder) -> bool:
    # A subgraph may read any tensor without naming it as an input.
    nested = any(item.HasField("g") or item.graphs for node in model.graph.node for item in node.attribute)
    return graph.opset >= _OLDEST_OPSET and not (nested or model.functions or model.graph.sparse_initializer)
