"""Graph attention from new nodes to a stored bank of training nodes."""

import torch
from torch import nn

from wastebench.datasets.process import warning_filter

# As it loads, it uses a part of torch that is on its way out.
with warning_filter("ignore", category=FutureWarning):
    from torch_geometric.nn import GATv2Conv

WIDTH, LAST_WIDTH = 1024, 256


def nearest_edges(
    sources: torch.Tensor, targets: torch.Tensor, k: int, barred: torch.Tensor | None = None
) -> torch.Tensor:
    """An edge to each target from each of its nearest sources: a row of sources, and of targets.

    `barred`, targets by sources, marks pairs that get no edge. Where fewer than `k` sources are
    left, a target takes them all.
    """
    distances = sources.square().sum(dim=1) - 2 * targets @ sources.T
    if barred is not None:
        distances = distances.masked_fill(barred, torch.inf)
    found, nearest = distances.topk(min(k, len(sources)), largest=False)
    owners = torch.arange(len(targets), device=targets.device)[:, None].expand_as(nearest)
    edges = torch.stack([nearest.flatten(), owners.flatten()])
    return edges if barred is None else edges[:, found.isfinite().flatten()]


class GraphLayer(nn.Module):
    """GATv2 with shared weights, then ELU and normalisation.

    Its attention cannot tell a node's own loop from a neighbour, so a residual carries the node's
    own features. Without it, the answer is little more than a vote of the neighbours.
    """

    def __init__(self, inputs: int, outputs: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.attention = GATv2Conv(
            inputs, outputs // heads, heads, share_weights=True, add_self_loops=False, residual=True
        )
        self.finish = nn.Sequential(nn.ELU(), nn.LayerNorm(outputs // heads * heads))
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, sources: torch.Tensor, targets: torch.Tensor, edges: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The targets' new features, and each edge's attention averaged over the heads."""
        own = torch.arange(len(targets), device=targets.device)
        looped = torch.cat([edges, torch.stack([own + len(sources), own])], dim=1)
        nodes = torch.cat([sources, targets]), targets
        gathered, (_, weights) = self.attention(nodes, looped, return_attention_weights=True)
        return self.dropout(self.finish(gathered)), weights[: edges.shape[1]].mean(dim=1)


class BankedGraph(nn.Module):
    """Edges run from the bank to a new node and never back, so new nodes cannot meet.

    Training works the same way. The bank then follows the batches, and a node is kept from its
    own split group, whose twins it would not find there at prediction.
    """

    def __init__(self, inputs: int, *, k: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.k = k
        self.project = nn.Sequential(nn.Linear(inputs, WIDTH), nn.BatchNorm1d(WIDTH), nn.ReLU())
        self.first = GraphLayer(WIDTH, WIDTH, heads, dropout)
        self.second = GraphLayer(WIDTH // heads * heads, LAST_WIDTH, heads, dropout)
        self.width = LAST_WIDTH // heads * heads
        self.bank = nn.Buffer(torch.zeros(1, inputs))
        self.filled = nn.Buffer(torch.zeros(1, dtype=torch.bool))
        self.groups: torch.Tensor = nn.Buffer(torch.zeros(1, dtype=torch.long))
        # The bank as each layer takes it in.
        self.projected = nn.Buffer(torch.zeros(1, WIDTH))
        self.attended = nn.Buffer(torch.zeros(1, WIDTH // heads * heads))

    def open_bank(self, groups: torch.Tensor) -> None:
        """Make an empty slot for each of `groups`."""
        self.groups = groups.to(self.bank.device)
        for name in ("bank", "filled", "projected", "attended"):
            old = getattr(self, name)
            setattr(self, name, old.new_zeros(len(groups), *old.shape[1:]))

    @torch.no_grad()
    def store(self, slots: torch.Tensor, nodes: torch.Tensor) -> None:
        """Put nodes in distinct slots, and pass the bank through its own graph."""
        self.bank[slots], self.filled[slots] = nodes, True
        modes = {module: module.training for module in self.modules()}
        self.eval()
        self.projected = self.project(self.bank)
        edges = self.edges(self.bank, self.groups[:, None])
        self.attended = self.first(self.projected, self.projected, edges)[0]
        for module, mode in modes.items():
            module.training = mode

    def edges(self, nodes: torch.Tensor, groups: torch.Tensor | None) -> torch.Tensor:
        barred = (
            None if groups is None else (groups[..., None] == self.groups).any(1) | ~self.filled
        )
        return nearest_edges(self.bank, nodes.detach(), self.k, barred)

    def forward(
        self, nodes: torch.Tensor, groups: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The nodes' last features, their edges, and the attention on those over both layers."""
        edges = self.edges(nodes, groups)
        hidden, first = self.first(self.projected, self.project(nodes), edges)
        last, second = self.second(self.attended, hidden, edges)
        return last, edges, (first + second) / 2
