"""The improved PCANet: kernels from the principal components of clustered regions."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import nn

_LUMA = (0.299, 0.587, 0.114)
_MOST_CLUSTERED = 20_000
# Responses are reduced in pieces of this many values, which on a CPU stay in its cache.
_PIECE = {"cpu": 2**20}
_GPU_PIECE = 2**27


def grey(pixels: torch.Tensor) -> torch.Tensor:
    return (pixels * pixels.new_tensor(_LUMA).view(3, 1, 1)).sum(dim=1, keepdim=True)


class PcaLayer(nn.Module):
    """For each map and each n: the largest absolute response to any group's kernel n."""

    def __init__(self, groups: int, count: int, size: int) -> None:
        super().__init__()
        self.kernels = nn.Buffer(torch.zeros(groups, count, size, size))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        groups, count, size, _ = self.kernels.shape
        height, width = maps.shape[2:]
        padded = nn.functional.pad(maps.flatten(0, 1)[:, None], [size // 2] * 4, "replicate")
        # torch convolves a lone map by a slower way.
        step = max(2, _PIECE.get(maps.device.type, _GPU_PIECE) // (groups * count * height * width))
        kernels = self.kernels.contiguous().view(groups * count, 1, size, size)
        # Not in bf16: all but the first kernel give small differences of large values.
        with torch.autocast(maps.device.type, enabled=False):
            largest = [
                torch.conv2d(piece, kernels).abs_().unflatten(1, (groups, count)).amax(dim=1)
                for piece in padded.split(step)
            ]
        return torch.cat(largest).view(len(maps), -1, height, width)

    def learn(self, batches: Iterable[tuple[torch.Tensor, torch.Tensor]]) -> None:
        """From regions (count × maps × R × R) and their groups. Only running sums are kept."""
        groups, count, size, _ = self.kernels.shape
        totals = torch.zeros(groups, size**2 + 1, size**2 + 1, dtype=torch.float64)
        for regions, group_of in batches:
            for group in group_of.unique():
                windows = regions[group_of == group].unfold(2, size, 1).unfold(3, size, 1)
                patches = nn.functional.pad(windows.reshape(-1, size**2).double(), (0, 1), value=1)
                totals[group] += patches.T @ patches
        # The column of ones gave the sums, and with them each group's mean patch.
        products, sums, seen = totals[:, :-1, :-1], totals[:, :-1, -1:], totals[:, -1:, -1:]
        scatter = products - sums @ sums.mT / seen.clamp(min=1)
        components = torch.linalg.eigh(scatter).eigenvectors.flip(2)[:, :, :count].mT
        self.kernels.copy_((components * (seen > 0)).view(groups, count, size, size))


class PcaNet(nn.Module):
    """The image, followed by each layer's maps at full size."""

    def __init__(self, counts: Iterable[int], *, groups: int, size: int, region: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(PcaLayer(groups, count, size) for count in counts)
        self.groups, self.region = groups, region

    @torch.no_grad()
    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return torch.cat([pixels, *self.maps(pixels, len(self.layers))[1:]], dim=1)

    def maps(self, pixels: torch.Tensor, depth: int) -> list[torch.Tensor]:
        """The grey image, and the maps of the first `depth` layers."""
        found = [grey(pixels)]
        for layer in self.layers[:depth]:
            found.append(layer(found[-1]))
        return found

    @torch.no_grad()
    def learn(self, batches: Callable[[], Iterable[torch.Tensor]], seed: int) -> None:
        """`batches` gives the same images at each call, so that none has to be kept."""
        if not self.layers:
            return
        centres = self._cluster(batches(), seed)

        def grouped(pixels: torch.Tensor, depth: int) -> tuple[torch.Tensor, torch.Tensor]:
            maps = self.maps(pixels, depth)
            # Every layer uses the clusters of the image's own regions.
            group_of = torch.cdist(self.regions(maps[0]).flatten(1), centres).argmin(dim=1)
            return self.regions(maps[-1]), group_of

        for depth, layer in enumerate(self.layers):
            layer.learn(grouped(pixels, depth) for pixels in batches())  # type: ignore[operator]

    def regions(self, maps: torch.Tensor) -> torch.Tensor:
        side = self.region
        tiles = maps.unfold(2, side, side).unfold(3, side, side)
        return tiles.permute(0, 2, 3, 1, 4, 5).flatten(0, 2).cpu()

    def _cluster(self, batches: Iterable[torch.Tensor], seed: int) -> torch.Tensor:
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        # Each region draws a number, and the lowest stay: an even sample in fixed memory.
        rng, kept, draws = np.random.default_rng(seed), np.empty((0, self.region**2)), np.empty(0)
        for pixels in batches:
            regions = self.regions(grey(pixels)).flatten(1).numpy()
            draws = np.concatenate([draws, rng.random(len(regions))])
            stay = draws.argsort()[:_MOST_CLUSTERED]
            kept, draws = np.concatenate([kept, regions])[stay], draws[stay]
        count = min(self.groups, len(np.unique(kept, axis=0)))
        # Its threads add up in any order, which would let a seed give other centres.
        with threadpool_limits(1, "openmp"):
            found = KMeans(count, n_init=1, max_iter=50, random_state=seed).fit(kept)
        return torch.tensor(found.cluster_centers_).float()


def entropy(maps: np.ndarray) -> np.ndarray:
    """The bits in each map's histogram of 256 levels, from its least value to its greatest."""
    from scipy import stats

    return np.array([stats.entropy(np.histogram(one, 256)[0], base=2) for one in maps])
