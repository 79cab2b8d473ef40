"""The resizing in `Pixels`, as tensor operations that can go into an ONNX file."""

import torch
from torch import nn


class Squeeze(nn.Module):
    """A photo of any size with values up to 255, to `side` × `side` with values up to 1."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, photo: torch.Tensor) -> torch.Tensor:
        down, across = (self._weights(length) for length in photo.shape[2:])
        return (down @ photo @ across.T).round() / 255

    def _weights(self, length: int) -> torch.Tensor:
        """Box averages, a linear step to twice the side and a halving, as one matrix."""
        double = 2 * self.side
        source = torch.arange(length)
        count = source[-1] + 1
        box = (count // double).clamp(min=1)
        cell, cells = source // box, (count + box - 1) // box
        place = (torch.arange(double) + 0.5) * cells / double - 0.5
        place = torch.minimum(place.clamp(min=0), (cells - 1).float())
        nearness = (1 - (place[:, None] - cell).abs()).clamp(min=0)
        weights = nearness / torch.minimum(box, count - cell * box)
        return (weights[0::2] + weights[1::2]) / 2


class Averaged(nn.Module):
    """The mean of several modules' probabilities."""

    def __init__(self, members: list[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, photo: torch.Tensor) -> torch.Tensor:
        return torch.stack([member(photo) for member in self.members]).mean(dim=0)


class Flipped(nn.Module):
    def __init__(self, axes: tuple[int, ...]) -> None:
        super().__init__()
        self.axes = [axis + 2 for axis in axes]

    def forward(self, photo: torch.Tensor) -> torch.Tensor:
        return photo.flip(self.axes)
