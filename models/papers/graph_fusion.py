"""Graph attention over fused ResNet features and colour histograms."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import nn

from wastebench.datasets.balancing import spread_sample
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.models.contract import Examples
from wastebench.models.engine.classifier import Classifier
from wastebench.models.exhibits import Exhibit, Panel
from wastebench.models.inputs import Input
from wastebench.models.networks.fine_tuned import BackboneSettings, OnBackbone
from wastebench.models.papers.fusion_features import (
    BINS,
    Attention,
    lab_bins,
    lab_histogram,
)
from wastebench.models.papers.fusion_graph import LAST_WIDTH, WIDTH, BankedGraph
from wastebench.models.pretrained import input_of
from wastebench.models.registry import register_model

_FIXED_K = 10
_SHOWN_NEIGHBOURS = 6
_SHOWN_BINS = 12


class FusionSettings(BackboneSettings):
    attention: bool = True
    histogram: bool = True
    k: int = Field(20, ge=1, le=200)
    dynamic_k: bool = True
    heads: int = Field(8, ge=1, le=64)
    dropout: float = Field(0.3, ge=0, lt=1)
    bank: int = Field(1024, ge=2, le=20_000)


class FusionNetwork(Classifier):
    has_context = True

    def __init__(self, spec: Input, body: Any, classes: int, settings: FusionSettings) -> None:
        super().__init__(spec, body)
        self.has_histogram = settings.histogram
        self.attention = Attention(body.num_features) if settings.attention else nn.Identity()
        self.reduce = nn.Sequential(
            nn.Linear(body.num_features, WIDTH), nn.BatchNorm1d(WIDTH), nn.ReLU()
        )
        self.graph = BankedGraph(
            WIDTH + BINS * settings.histogram,
            k=settings.k if settings.dynamic_k else _FIXED_K,
            heads=settings.heads,
            dropout=settings.dropout,
        )
        self.head = nn.Sequential(
            nn.Linear(self.graph.width, LAST_WIDTH // 2),
            nn.ReLU(),
            nn.Dropout(settings.dropout),
            nn.Linear(LAST_WIDTH // 2, classes),
        )
        self.new_parameters = set(self.parameters()) - set(body.parameters())
        self.hashes: torch.Tensor = nn.Buffer(torch.zeros(1, 32, dtype=torch.uint8))
        # For each training item: its split group, and its slot in the bank or -1.
        self.group_of: torch.Tensor = nn.Buffer(torch.zeros(0), persistent=False)
        self.slot_of: torch.Tensor = nn.Buffer(torch.zeros(0), persistent=False)

    def nodes(self, pixels: torch.Tensor, plain: torch.Tensor | None = None) -> torch.Tensor:
        maps = self.attention(self.body.forward_features(self.normalise(pixels)))  # type: ignore[operator]
        parts = [self.reduce(maps.mean((2, 3))).float()]
        if self.has_histogram:
            with _full_precision(pixels):
                parts.append(lab_histogram(pixels if plain is None else plain))
        return torch.cat(parts, dim=1)

    def forward(
        self,
        pixels: torch.Tensor,
        plain: torch.Tensor | None = None,
        parents: torch.Tensor | None = None,
    ) -> torch.Tensor:
        nodes = self.nodes(pixels, plain)
        with _full_precision(pixels):
            return self.classify(nodes, parents)

    def classify(self, nodes: torch.Tensor, parents: torch.Tensor | None = None) -> torch.Tensor:
        if parents is not None:
            self._remember(nodes.detach(), parents)
        groups = None if parents is None else self.group_of[parents]
        logits: torch.Tensor = self.head(self.graph(nodes, groups)[0])
        return logits

    def _remember(self, nodes: torch.Tensor, parents: torch.Tensor) -> None:
        first, second = parents.T
        slots = self.slot_of[first].masked_fill(first != second, -1)
        is_repeat = (slots[:, None] == slots).tril(-1).any(dim=1)
        kept = (slots >= 0) & ~is_repeat
        self.graph.store(slots[kept], nodes[kept])


@register_model("graph-fusion")
class GraphFusion(OnBackbone):
    """Attention ResNet features and a LAB histogram, with graph attention over training photos."""

    settings_type = FusionSettings
    defaults: ClassVar[dict[str, Any]] = {
        "epochs": 100,
        "batch_size": 64,
        "learning_rate": 2e-4,
        "head_boost": 1,
        "weight_decay": 1e-4,
        "warmup": 0,
        "clip": 1,
        "patience": 0,
        "augment": "graph-fusion",
        # The number of edges changes from step to step.
        "compile": False,
    }
    search_space = (
        "learning_rate=0.00005..0.001 log",
        "dropout=0.1..0.5",
        "k=5..30",
        "heads=2,4,8,16",
    )
    network: FusionNetwork

    def build(self, fresh: bool) -> Classifier:
        spec, body = input_of(self.settings.backbone), self.backbone(fresh, 0)
        return FusionNetwork(spec, body, len(self.classes), self.settings)

    def prepare(self, train: Examples) -> None:
        network = self.network
        banked = spread_sample(train.labels, self.settings.bank, self.seed)
        self._banked = train.where(banked).images
        groups = torch.tensor(np.unique(train.groups, return_inverse=True)[1], device=self.device)
        network.group_of, network.slot_of = groups, torch.full_like(groups, -1)
        network.slot_of[banked] = torch.arange(len(banked), device=self.device)
        network.graph.open_bank(groups[banked])
        hashes = [list(bytes.fromhex(image.content_hash)) for image in self._banked]
        network.hashes = torch.tensor(hashes, dtype=torch.uint8, device=self.device)

    def refresh(self, train: Examples) -> None:
        nodes = torch.from_numpy(self.outputs(self.network.nodes, self._banked)).to(self.device)
        self.network.graph.store(torch.arange(len(nodes), device=self.device), nodes)

    def refreshed_count(self) -> int:
        return len(self._banked)

    def exhibits(self, images: Sequence[ImageRef]) -> list[Exhibit]:
        rows = []
        for image, node in zip(images, self.outputs(self.network.nodes, images), strict=True):
            with torch.no_grad():
                _, (slots, _), weights = self.network.graph(
                    torch.tensor(node[None]).to(self.device)
                )
            row = [Panel(image.content_hash)]
            if self.settings.histogram:
                bars = _histogram_picture(Pixels(self.side).load(image))
                row.append(Panel(bars, "its commonest colours"))
            for at in weights.argsort(descending=True)[:_SHOWN_NEIGHBOURS]:
                content_hash = bytes(self.network.hashes[slots[at]].tolist()).hex()
                row.append(Panel(content_hash, f"attention {weights[at]:.0%}"))
            rows.append(row)
        text = (
            "Each photo, the fullest bins of its LAB histogram, and the training photos that it "
            "attended to most, averaged over heads and layers."
        )
        return [Exhibit("Histograms and neighbours", text, rows)]


def _full_precision(like: torch.Tensor) -> torch.autocast:
    return torch.autocast(like.device.type, enabled=False)


def _histogram_picture(pixels: np.ndarray) -> np.ndarray:
    """A bar for each of the fullest bins, in the mean colour of its pixels."""
    height, bar = 144, 16
    bins = lab_bins(torch.tensor(pixels).permute(2, 0, 1)[None] / 255)[0].numpy()
    sizes, picture = np.bincount(bins), np.full((height, bar * _SHOWN_BINS, 3), 255, np.uint8)
    for place, at in enumerate(np.argsort(-sizes)[: min(_SHOWN_BINS, np.count_nonzero(sizes))]):
        top = min(height - 2, round(height * (1 - sizes[at] / sizes.max())))
        colour = pixels.reshape(-1, 3)[bins == at].mean(axis=0)
        picture[top:, place * bar + 1 : (place + 1) * bar - 1] = colour
    return picture
