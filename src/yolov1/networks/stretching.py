"""Stretching a picture that is a tensor, on its own device."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional


def stretch(pixels: Tensor, shape: Sequence[int]) -> Tensor:
    """(h, w, 3) uint8 to another height and width, as `media.resize` does it."""
    planes = pixels.contiguous()[None].permute(0, 3, 1, 2)
    # Only the CPU has a kernel for uint8, and there it is the fastest.
    planes = planes if pixels.is_cpu else planes.float()
    planes = functional.interpolate(planes, shape, mode="bilinear", antialias=True)
    planes = planes if pixels.is_cpu else planes.round_().byte()
    return planes[0].permute(1, 2, 0)
