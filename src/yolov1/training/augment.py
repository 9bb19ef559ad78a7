"""Training batches: pictures placed, flipped and recoloured at random, with their boxes.

The host draws the geometry and the device moves the pixels, so a step never waits for a GPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from yolov1.core.arrays import Floats, Ints
from yolov1.core.boxes import area
from yolov1.training.examples import Example, Examples


@dataclass(frozen=True)
class Augmentation:
    """The defaults change nothing."""

    edge_jitter: float = 0.0
    """Each edge moves by up to this share of the picture: the paper's scaling and translation."""
    zoom: tuple[float, float] = (1.0, 1.0)
    stretch: float = 1.0
    """The aspect ratio changes by up to this factor."""
    mosaic: float = 0.0
    """The share of pictures that are made of four."""
    flip: float = 0.0
    saturation: float = 1.0
    exposure: float = 1.0
    fill: int = 0
    least_visible: float = 0.0
    """An object with less than this share left in view loses its label."""


class Objects(NamedTuple):
    """All the objects of a batch, in one list."""

    image: Tensor
    xyxy: Tensor
    """As fractions of the picture."""
    class_ids: Tensor


_SMALLEST_BOX = 0.005  # of the picture's side, as in Darknet


def make_batch(
    examples: Examples,
    indices: Sequence[int],
    size_px: tuple[int, int],
    how: Augmentation,
    rng: np.random.Generator,
) -> tuple[Tensor, Objects]:
    """Images (N, 3, H, W) from 0 to 255, and their objects."""
    width, height = size_px
    shape = (len(indices), height, width, 3)
    canvases = torch.full(shape, how.fill, dtype=torch.uint8, device=examples.device)
    rows = []
    for image, index in enumerate(indices):
        tiles = _tiles(size_px, how, rng)
        others = rng.integers(len(examples), size=len(tiles) - 1)
        for tile, source in zip(tiles, [index, *others], strict=True):
            example = examples[int(source)]
            placed = _placement(tile, size_px, how, rng)
            xyxy, class_ids = _paste(example, canvases[image], placed, tile, how, rng)
            rows.append(np.column_stack([np.full(len(xyxy), image), xyxy, class_ids]))
    # Shuffled, so that the object that keeps a shared cell in the paper's loss is a random one.
    table = torch.from_numpy(rng.permutation(np.concatenate(rows)).astype(np.float32))
    table = table.to(examples.device, non_blocking=True)
    objects = Objects(table[:, 0].long(), table[:, 1:5], table[:, 5].long())
    saturation, exposure = (
        torch.from_numpy(_factors(limit, len(indices), rng)).to(examples.device, non_blocking=True)
        for limit in (how.saturation, how.exposure)
    )
    return recolour(canvases.permute(0, 3, 1, 2), saturation, exposure), objects


def recolour(images: Tensor, saturation: Tensor, exposure: Tensor) -> Tensor:
    """Multiply each image's S and V in HSV, up to their limit of 1, without leaving RGB."""
    rgb = images.to(torch.float32, memory_format=torch.contiguous_format)
    value, lowest = rgb.amax(1, keepdim=True), rgb.amin(1, keepdim=True)
    saturation = torch.minimum(saturation.view(-1, 1, 1, 1), value / (value - lowest + 1e-6))
    exposure = torch.minimum(exposure.view(-1, 1, 1, 1), 255 / (value + 1e-6))
    return rgb.sub_(value).mul_(saturation).add_(value).mul_(exposure)


def _factors(limit: float, count: int, rng: np.random.Generator) -> Floats:
    """Up to `limit`, or its inverse at even odds."""
    return (rng.uniform(1, limit, count) ** rng.choice([-1, 1], count)).astype(np.float32)


def _tiles(size_px: tuple[int, int], how: Augmentation, rng: np.random.Generator) -> Ints:
    """The parts of the canvas that each get a picture, as xyxy."""
    width, height = size_px
    if rng.random() >= how.mosaic:
        return np.array([[0, 0, width, height]])
    x, y = (rng.uniform(0.3, 0.7, 2) * size_px).astype(int)
    tiles = [[0, 0, x, y], [x, 0, width, y], [0, y, x, height], [x, y, width, height]]
    return rng.permutation(np.array(tiles))


def _placement(
    tile: Ints, size_px: tuple[int, int], how: Augmentation, rng: np.random.Generator
) -> Floats:
    """Where the whole picture would lie on the canvas, as xyxy. Only its tile's part is drawn."""
    tile_size = tile[2:] - tile[:2]
    zoom = np.exp(rng.uniform(*np.log(how.zoom)))
    stretch = how.stretch ** (rng.uniform(-0.5, 0.5) * np.array([1, -1]))
    # Halfway between the tile and the canvas, so that a mosaic both shrinks and crops.
    size = (
        np.sqrt(np.sqrt(tile_size.prod() / np.prod(size_px))) * np.array(size_px) * zoom * stretch
    )
    corner = tile[:2] + rng.random(2) * (tile_size - size)
    window = np.array([0, 0, 1, 1]) + rng.uniform(-how.edge_jitter, how.edge_jitter, 4)
    size = size / (window[2:] - window[:2])
    corner = corner - window[:2] * size
    return np.concatenate([corner, corner + size])


def _paste(
    example: Example,
    canvas: Tensor,
    placed: Floats,
    tile: Ints,
    how: Augmentation,
    rng: np.random.Generator,
) -> tuple[Floats, Ints]:
    """Draw the picture's part in its tile. Returns the objects left in view."""
    source_size = np.array(example.pixels.shape[1::-1] * 2)
    target = placed.round().clip(tile[[0, 1, 0, 1]], tile[[2, 3, 2, 3]]).astype(int)
    crop = (target - placed[[0, 1, 0, 1]]) / np.tile(placed[2:] - placed[:2], 2) * source_size
    crop = crop.round().clip(0, source_size).astype(int)
    if min(*(crop[2:] - crop[:2]), *(target[2:] - target[:2])) < 1:
        return example.xyxy[:0], example.class_ids[:0]

    patch = example.pixels[crop[1] : crop[3], crop[0] : crop[2]]
    whole = (example.xyxy * source_size - crop[[0, 1, 0, 1]]) / np.tile(crop[2:] - crop[:2], 2)
    if rng.random() < how.flip:
        patch = patch.flip(1)
        whole = whole[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
    region = canvas[target[1] : target[3], target[0] : target[2]]
    region.copy_(_stretch(patch, region.shape[:2]))

    seen = whole.clip(0, 1)
    xyxy = seen * np.tile(target[2:] - target[:2], 2) + target[[0, 1, 0, 1]]
    xyxy /= canvas.shape[1::-1] * 2
    kept = (xyxy[:, 2:] - xyxy[:, :2]).min(axis=1) >= _SMALLEST_BOX
    kept &= area(seen) >= how.least_visible * area(whole)
    return xyxy[kept], example.class_ids[kept]


def _stretch(patch: Tensor, shape: torch.Size) -> Tensor:
    planes = patch.contiguous()[None].permute(0, 3, 1, 2)
    if not planes.is_cpu:  # only the CPU has a kernel for uint8, and there it is the fastest
        planes = planes.float()
    return functional.interpolate(planes, shape, mode="bilinear", antialias=True)[0].permute(
        1, 2, 0
    )
