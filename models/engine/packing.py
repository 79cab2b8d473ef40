"""Faster fp32 convolutions on x86 processors, for a network whose weights no longer change."""

import platform
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn.modules.utils import _pair
from torch.overrides import TorchFunctionMode

from wastebench.models.inference import Forward


class Packed:
    """`forward`, with each convolution's weights laid out for oneDNN once.

    torch would lay them out at every call, which for one photo takes as long as the convolution.
    """

    def __init__(self, forward: Forward) -> None:
        self._forward, self._weights = forward, dict[int, torch.Tensor]()

    def __reduce__(self) -> tuple[type, tuple[Forward]]:
        """For a Ray worker, since packed weights cannot be sent."""
        return Packed, (self._forward,)

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        is_x86 = platform.machine() in ("x86_64", "AMD64")
        if not (pixels.is_cpu and is_x86 and torch.backends.mkldnn.is_available()):
            return self._forward(pixels)
        with _PackedConvolutions(self._weights):
            return self._forward(pixels)


class _PackedConvolutions(TorchFunctionMode):
    """It holds in one thread, and leaves the network as it is for training and export."""

    def __init__(self, weights: dict[int, torch.Tensor]) -> None:
        super().__init__()
        self._weights = weights

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        arguments: Sequence[Any] = (),
        options: Mapping[str, Any] | None = None,
    ) -> Any:
        # A layer passes all seven in order. Weights that it works out at each call are left alone.
        if function is torch.conv2d and len(arguments) == 7:
            maps, weight, bias, stride, padding, dilation, groups = arguments
            if isinstance(weight, nn.Parameter) and maps.ndim == 4 and not isinstance(padding, str):
                geometry = _pair(padding), _pair(stride), _pair(dilation), groups
                return self._convolve(maps, weight, bias, geometry)
        return function(*arguments, **options or {})

    def _convolve(
        self, maps: torch.Tensor, weight: nn.Parameter, bias: Any, geometry: tuple[Any, ...]
    ) -> torch.Tensor:
        onednn, key = torch.ops.mkldnn, id(weight)
        if key not in self._weights:
            self._weights[key] = onednn._reorder_convolution_weight(weight, *geometry, maps.shape)
        packed = self._weights[key]
        return onednn._convolution_pointwise(maps, packed, bias, *geometry, "none", [], "")
