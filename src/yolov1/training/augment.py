"""Training batches: pictures placed, flipped and recoloured at random, with their boxes.

The host draws the geometry and the device moves the pixels, so a step never waits for a GPU.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from yolov1.core.arrays import Floats
from yolov1.training.examples import Examples
from yolov1.training.pasting import paste_at_once, paste_one_by_one
from yolov1.training.placing import Augmentation, Pastes, move_boxes, plan_pastes


class Objects(NamedTuple):
    """All the objects of a batch, in one list."""

    image: Tensor
    xyxy: Tensor
    """As fractions of the picture."""
    class_ids: Tensor


class Batch(NamedTuple):
    images: Tensor
    """(N, 3, H, W), from 0 to 255."""
    objects: Objects
    pastes: Pastes


def make_batch(
    examples: Examples,
    indices: Sequence[int],
    size_px: tuple[int, int],
    how: Augmentation,
    rng: np.random.Generator,
) -> Batch:
    pastes = plan_pastes(np.array(indices), examples.sizes_px, size_px, how, rng)
    paste = paste_at_once if examples.padded else paste_one_by_one
    images = paste([examples.pixels[source] for source in pastes.source], pastes, size_px, how.fill)
    saturation, exposure = (
        torch.from_numpy(_factors(limit, len(indices), rng)).to(examples.device, non_blocking=True)
        for limit in (how.saturation, how.exposure)
    )
    images = recolour(images, saturation, exposure)
    return Batch(images, _objects(examples, pastes, size_px, how, rng), pastes)


def _objects(
    examples: Examples,
    pastes: Pastes,
    size_px: tuple[int, int],
    how: Augmentation,
    rng: np.random.Generator,
) -> Objects:
    sources = [examples.sources[index] for index in pastes.source]
    by_object = pastes.repeated([len(source.xyxy) for source in sources])
    sizes_px = np.tile(examples.sizes_px[by_object.source], 2)
    xyxy_px = np.concatenate([source.xyxy for source in sources]) * sizes_px
    xyxy, in_view = move_boxes(xyxy_px, by_object, size_px, how)
    rows = np.column_stack([by_object.image, xyxy, np.concatenate([s.class_ids for s in sources])])
    # Shuffled, so that the object that keeps a shared cell in the paper's loss is a random one.
    table = torch.from_numpy(rng.permutation(rows[in_view]).astype(np.float32))
    table = table.to(examples.device, non_blocking=True)
    return Objects(table[:, 0].long(), table[:, 1:5], table[:, 5].long())


def recolour(images: Tensor, saturation: Tensor, exposure: Tensor) -> Tensor:
    """Multiply each image's S and V in HSV, up to their limit of 1, without leaving RGB."""
    rgb = images.to(torch.float32, memory_format=torch.contiguous_format)
    rgb.clamp_(0, 255)  # half precision can paste black as just below 0
    value, lowest = rgb.amax(1, keepdim=True), rgb.amin(1, keepdim=True)
    saturation = torch.minimum(saturation.view(-1, 1, 1, 1), value / (value - lowest + 1e-6))
    exposure = torch.minimum(exposure.view(-1, 1, 1, 1), 255 / (value + 1e-6))
    return rgb.sub_(value).mul_(saturation).add_(value).mul_(exposure)


def _factors(limit: float, count: int, rng: np.random.Generator) -> Floats:
    """Up to `limit`, or its inverse at even odds."""
    return (rng.uniform(1, limit, count) ** rng.choice([-1, 1], count)).astype(np.float32)
