"""Resizing, flipping and averaging, as tensor operations that can go into an ONNX file."""

import torch
from torch import nn

from wastebench.datasets.resizing import WHOLE, weights


class Squeeze(nn.Module):
    """A photo with values up to 255, to `side` × `side` with values up to 1.

    It gives the very pixels that training saw, because one grey level here and there can move a
    network's confidence by several points.
    """

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, photo: torch.Tensor) -> torch.Tensor:
        down = self._shorten(photo)
        return self._shorten(down.transpose(2, 3)).transpose(2, 3) / 255

    def _shorten(self, values: torch.Tensor) -> torch.Tensor:
        """To `side` rows. The sums are whole numbers that a float holds exactly."""
        old, new = torch.arange(values.shape[2]), torch.arange(self.side)[:, None]
        matrix = weights(new, old, torch.ones_like(old).sum(), self.side).float()
        return ((matrix @ values + WHOLE // 2) / WHOLE).floor()


class Joined(nn.Module):
    """Several modules' rows, end to end."""

    def __init__(self, members: list[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, photo: torch.Tensor) -> torch.Tensor:
        return torch.cat([member(photo) for member in self.members], dim=1)


class Averaged(Joined):
    """The mean of several modules' probabilities."""

    def forward(self, photo: torch.Tensor) -> torch.Tensor:
        return super().forward(photo).view(len(self.members), -1).mean(dim=0, keepdim=True)


class Flipped(nn.Module):
    def __init__(self, axes: tuple[int, ...]) -> None:
        super().__init__()
        self.axes = [axis + 2 for axis in axes]

    def forward(self, photo: torch.Tensor) -> torch.Tensor:
        return photo.flip(self.axes)
