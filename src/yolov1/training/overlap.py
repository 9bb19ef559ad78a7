"""Box overlap in PyTorch, for boxes whose leading dimensions broadcast."""

import torch
from torch import Tensor

_TINY = 1e-12


def _area(low: Tensor, high: Tensor) -> Tensor:
    width, height = (high - low).clamp(min=0).unbind(-1)
    return width * height


def _intersection_and_union(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    (a_low, a_high), (b_low, b_high) = a.split(2, -1), b.split(2, -1)
    shared = _area(torch.maximum(a_low, b_low), torch.minimum(a_high, b_high))
    return shared, _area(a_low, a_high) + _area(b_low, b_high) - shared + _TINY


def iou(a: Tensor, b: Tensor) -> Tensor:
    shared, union = _intersection_and_union(a, b)
    return shared / union


def generalised_iou(a: Tensor, b: Tensor) -> Tensor:
    """IoU less the empty share of the enclosing box: it has a gradient even without overlap."""
    shared, union = _intersection_and_union(a, b)
    low, high = torch.minimum(a[..., :2], b[..., :2]), torch.maximum(a[..., 2:], b[..., 2:])
    return shared / union - 1 + union / (_area(low, high) + _TINY)
