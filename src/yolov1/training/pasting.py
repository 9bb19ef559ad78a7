"""Drawing a batch's images from their sources, in the way that is quickest on each device."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from yolov1.core.arrays import Floats, Ints
from yolov1.networks.stretching import stretch
from yolov1.training.placing import Pastes


def paste_one_by_one(
    sources: Sequence[Tensor], pastes: Pastes, size_px: tuple[int, int], fill: int
) -> Tensor:
    """(N, 3, H, W) from a (h, w, 3) source for each paste. It does the least arithmetic."""
    images = sources[0].new_full((pastes.images, *size_px[::-1], 3), fill)
    columns = (column.tolist() for column in pastes)
    for source, image, _, crop, target, flipped in zip(sources, *columns, strict=True):
        patch = source[crop[1] : crop[3], crop[0] : crop[2]]
        region = images[image, target[1] : target[3], target[0] : target[2]]
        region.copy_(stretch(patch.flip(1) if flipped else patch, region.shape[:2]))
    return images.permute(0, 3, 1, 2)


def paste_at_once(
    sources: Sequence[Tensor], pastes: Pastes, size_px: tuple[int, int], fill: int
) -> Tensor:
    """The same from sources of one shape, in a few kernels, as a card needs.

    Cropping, flipping, stretching and placing are linear along each axis: two matrix products.
    """
    planes = torch.stack(list(sources)).transpose(2, 3)
    count, height, channels, width = planes.shape
    precision = torch.float32 if planes.is_cpu else torch.float16
    planes = planes.to(precision, memory_format=torch.contiguous_format).sub_(fill)
    crop = np.where(pastes.flipped[:, None], pastes.crop[:, [2, 1, 0, 3]], pastes.crop)
    across = _shares(crop[:, 0::2], width, pastes.target[:, 0::2], size_px[0], planes)
    down = _shares(crop[:, 1::2], height, pastes.target[:, 1::2], size_px[1], planes)
    layers = down @ (planes.flatten(1, 2) @ across.mT).view(count, height, -1)
    owners = _send(np.arange(pastes.images)[:, None] == pastes.image, planes.device)
    images = owners.to(precision) @ layers.flatten(1)
    return images.add_(fill).view(-1, size_px[1], channels, size_px[0]).transpose(1, 2)


def _shares(
    crop: Floats | Ints, source_side: int, target: Floats | Ints, side: int, like: Tensor
) -> Tensor:
    """(pastes, side, source_side): what each pixel takes from each, bilinear and antialiased."""
    start, end, low, high = _send(np.hstack([crop, target]), like.device).split(1, dim=1)
    places, source_places = (torch.arange(n, device=like.device) + 0.5 for n in (side, source_side))
    step = (end - start) / (high - low)
    reach = step.abs().clamp(min=1)
    centres = (start + (places - low) * step).where((low <= places) & (places < high), torch.inf)
    distances = ((centres / reach)[:, :, None] - (source_places / reach)[:, None]).abs_()
    return functional.normalize((1 - distances).relu_(), p=1, dim=2).to(like.dtype)


def _send(values: NDArray[np.number | np.bool], device: torch.device) -> Tensor:
    return torch.from_numpy(values.astype(np.float32)).to(device, non_blocking=True)
