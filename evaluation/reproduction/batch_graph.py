"""Graph fusion as its paper has it, with the graph over each batch.

An answer then depends on the other test photos. That breaks the contract of a model, so this is
in no registry and makes no run.
"""

from collections.abc import Sequence

import numpy as np
import torch

from wastebench.datasets.pixels import ImageRef
from wastebench.models.contract import Examples
from wastebench.models.engine.classifier import Classifier
from wastebench.models.papers.fusion_graph import nearest_edges
from wastebench.models.papers.graph_fusion import FusionNetwork, GraphFusion
from wastebench.models.pretrained import input_of

_TEST_BATCH = 64


class _BatchNetwork(FusionNetwork):
    def classify(self, nodes: torch.Tensor, parents: torch.Tensor | None = None) -> torch.Tensor:
        graph, itself = self.graph, torch.eye(len(nodes), dtype=torch.bool, device=nodes.device)
        edges = nearest_edges(nodes.detach(), nodes.detach(), graph.k, itself)
        hidden = graph.project(nodes)
        for layer in (graph.first, graph.second):
            hidden = layer(hidden, hidden, edges)[0]
        logits: torch.Tensor = self.head(hidden)
        return logits


class BatchGraphFusion(GraphFusion):
    def build(self, fresh: bool) -> Classifier:
        spec, body = input_of(self.settings.backbone), self.backbone(fresh, 0)
        network = _BatchNetwork(spec, body, len(self.classes), self.settings)
        for layer in (network.graph.first, network.graph.second):
            layer.attention.res = None
        return network

    def prepare(self, train: Examples) -> None:
        """There is no bank to open."""

    def refresh(self, train: Examples) -> None:
        """Nor to refresh."""

    def refreshed_count(self) -> int:
        return 0

    def validation_logits(self, images: Sequence[ImageRef]) -> np.ndarray:
        return self.logits_in_batches(self.nodes(images), _TEST_BATCH)

    def nodes(self, images: Sequence[ImageRef]) -> torch.Tensor:
        return torch.from_numpy(self.outputs(self.network.nodes, images)).to(self.device)

    @torch.no_grad()
    def logits_in_batches(self, nodes: torch.Tensor, size: int) -> np.ndarray:
        return torch.cat([self.network.classify(some) for some in nodes.split(size)]).cpu().numpy()
