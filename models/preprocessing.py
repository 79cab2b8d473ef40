"""Resizing, flipping and averaging, as tensor operations that can go into an ONNX file."""

import torch
from torch import nn

from wastebench.datasets.resizing import stretches


class Squeeze(nn.Module):
    """A photo with values up to 255, to `side` × `side` with values up to 1.

    It gives the very pixels that training saw, because one grey level here and there can move a
    network's confidence by several points.
    """

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, photo: torch.Tensor) -> torch.Tensor:
        down = self._shorten(photo[0].int())
        return self._shorten(down.transpose(1, 2)).transpose(1, 2)[None].float() / 255

    def _shorten(self, values: torch.Tensor) -> torch.Tensor:
        """Channels × rows × columns, with `side` rows."""
        unit, length = 2 * self.side, torch.ones(values.shape[1], dtype=torch.long).sum()
        starts, span = stretches(torch.arange(self.side), length, self.side)
        totals = values.cumsum(1, dtype=torch.int32)

        def total_up_to(places: torch.Tensor) -> torch.Tensor:
            rows = torch.minimum(places // unit, length - 1)
            beyond = ((rows + 1) * unit - places)[:, None]
            return (
                totals.index_select(1, rows).long() * unit - values.index_select(1, rows) * beyond
            )

        return ((total_up_to(starts + span) - total_up_to(starts) + span // 2) // span).int()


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
