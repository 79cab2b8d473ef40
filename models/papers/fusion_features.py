"""What describes a node in graph fusion: attended ResNet maps, and a colour histogram."""

import torch
from torch import nn

LEVELS = 8
BINS = LEVELS**3
# From linear sRGB to XYZ, with each row divided by the D65 white.
_TO_XYZ = (
    (0.433953, 0.376219, 0.189828),
    (0.212671, 0.715160, 0.072169),
    (0.017758, 0.109477, 0.872765),
)


class Attention(nn.Module):
    """Channels are weighted by their means, and then places by a 7×7 view of maxima and means."""

    def __init__(self, width: int, reduction: int = 16) -> None:
        super().__init__()
        hidden = max(1, width // reduction)
        self.channels = nn.Sequential(
            nn.Conv2d(width, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, width, 1)
        )
        self.places = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        maps = maps * self.channels(maps.mean((2, 3), keepdim=True)).sigmoid()
        summary = torch.cat([maps.amax(1, keepdim=True), maps.mean(1, keepdim=True)], dim=1)
        attended: torch.Tensor = maps * self.places(summary).sigmoid()
        return attended


def lab_histogram(pixels: torch.Tensor) -> torch.Tensor:
    """Each image's share of pixels in each bin."""
    bins = lab_bins(pixels)
    ones = torch.ones_like(bins, dtype=pixels.dtype)
    return pixels.new_zeros(len(pixels), BINS).scatter_add(1, bins, ones) / bins.shape[1]


def lab_bins(pixels: torch.Tensor) -> torch.Tensor:
    """Each pixel's place among 8 × 8 × 8 bins of L (0 to 100), a and b (-128 to 128)."""
    rgb = pixels.flatten(2).mT
    linear = torch.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = linear @ linear.new_tensor(_TO_XYZ).T
    x, y, z = torch.where(xyz > 0.008856, xyz ** (1 / 3), 7.787 * xyz + 16 / 116).unbind(2)
    # Greys lie on the edge between two bins. As in 8-bit LAB, rounding first puts them all in one.
    scaled = (2.55 * (116 * y - 16), 500 * (x - y) + 128, 200 * (y - z) + 128)
    light, a, b = ((one.round().clamp(0, 255) * LEVELS / 256).long() for one in scaled)
    return (light * LEVELS + a) * LEVELS + b
