"""Resizing, flipping and averaging, as tensor operations that can go into an ONNX file."""

import torch
from torch import nn


class Squeeze(nn.Module):
    """A photo with values up to 255, to `side` × `side` with values up to 1.

    It repeats `Pixels` in Pillow's and OpenCV's own whole-number arithmetic, because one grey level
    here and there can move a network's confidence by several points.
    """

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, photo: torch.Tensor) -> torch.Tensor:
        sums, rows, down = self._boxes(photo[0].int(), axis=1)
        sums, columns, across = self._boxes(sums, axis=2)
        area = rows[:, None] * columns
        means = (sums + area // 2) * (torch.tensor(2**24) // area) // 2**24
        left, right = (means * across).chunk(2, dim=2)
        upper, lower = ((left + right) // 16 * down[:, None] // 2**16).chunk(2, dim=1)
        doubled = ((upper + lower + 2) // 4).float()
        return (nn.functional.avg_pool2d(doubled[None], 2) + 0.5).floor() / 255

    def _boxes(self, values: torch.Tensor, axis: int) -> tuple[torch.Tensor, ...]:
        """The boxes before each place of the linear step, then those after it.

        For each: its sum, its length, and its weight out of 2,048.
        """
        double = 2 * self.side
        length = torch.ones(values.shape[axis], dtype=torch.long).sum()
        box = (length // double).clamp(min=1)
        count = (length + box - 1) // box
        place = ((torch.arange(double).double() + 0.5) * (count.double() / double) - 0.5).float()
        if axis == 2:
            place = torch.minimum(place.clamp(min=0), (count - 1).float())
        past = place - place.floor()
        cells = torch.cat([place.floor(), place.floor() + 1]).long().clamp(min=0)
        starts = torch.minimum(cells, count - 1) * box
        ends = torch.minimum(starts + box, length)
        totals = values.cumsum(axis, dtype=torch.int32)
        sums = totals.index_select(axis, ends - 1) - totals.index_select(axis, starts)
        weights = (2048 * torch.cat([1 - past, past])).round().long()
        return sums + values.index_select(axis, starts), ends - starts, weights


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
