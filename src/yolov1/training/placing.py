"""The geometry of augmentation, drawn for a whole batch at once: which picture goes where."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from yolov1.core.arrays import Flags, Floats, Ints
from yolov1.core.boxes import area

_SMALLEST_BOX = 0.005  # of the picture's side, as in Darknet
_LOW, _HIGH = [0, 1, 0, 1], [2, 3, 2, 3]  # a box's corners, each shaped like a box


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


class Pastes(NamedTuple):
    """Each row stretches a part of a source picture over a part of one of the batch's images."""

    image: Ints
    source: Ints
    crop: Ints
    """xyxy in the source's pixels."""
    target: Ints
    """xyxy in the image's pixels."""
    flipped: Flags

    @property
    def images(self) -> int:
        return int(self.image.max()) + 1

    def repeated(self, counts: list[int]) -> Pastes:
        columns: list[Any] = [np.repeat(column, counts, axis=0) for column in self]
        return Pastes(*columns)


def plan_pastes(
    sources: Ints,
    source_sizes: Ints,
    size_px: tuple[int, int],
    how: Augmentation,
    rng: np.random.Generator,
) -> Pastes:
    """An image for each of `sources`. Mosaics draw their other three from all `source_sizes`."""
    image, tiles = _tiles(len(sources), size_px, how, rng)
    source = np.concatenate(
        [sources, rng.integers(len(source_sizes), size=len(image) - len(sources))]
    )
    placed, limits = _placements(tiles, size_px, how, rng), source_sizes[source][:, _LOW]
    target = placed.round().clip(tiles[:, _LOW], tiles[:, _HIGH]).astype(int)
    crop = (_within(target, placed) * limits).round().clip(0, limits - [1, 1, 0, 0]).astype(int)
    crop[:, 2:] = np.maximum(crop[:, 2:], crop[:, :2] + 1)  # a picture may be a single pixel
    return Pastes(image, source, crop, target, rng.random(len(image)) < how.flip)


def move_boxes(
    xyxy_px: Floats, pastes: Pastes, size_px: tuple[int, int], how: Augmentation
) -> tuple[Floats, Flags]:
    """Each box after its row of `pastes`, as fractions of the image, and whether it is in view."""
    whole = _within(xyxy_px, pastes.crop)
    mirrored = whole[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
    whole = np.where(pastes.flipped[:, None], mirrored, whole)
    seen = whole.clip(0, 1)
    xyxy = (pastes.target[:, _LOW] + seen * _sides(pastes.target)[:, _LOW]) / (size_px * 2)
    large_enough = _sides(xyxy).min(axis=1) >= _SMALLEST_BOX
    return xyxy, large_enough & (area(seen) >= how.least_visible * area(whole))


def _tiles(
    images: int, size_px: tuple[int, int], how: Augmentation, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """The parts that each get a picture: their images and their xyxy. Each image's first leads."""
    (width, height), mosaics = size_px, np.flatnonzero(rng.random(images) < how.mosaic)
    x, y = (rng.uniform(0.3, 0.7, (len(mosaics), 2)) * size_px).astype(int).T
    corners = (0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)
    quarters = rng.permutation([np.stack(np.broadcast_arrays(*box), axis=1) for box in corners])
    first = np.tile([0, 0, width, height], (images, 1))
    first[mosaics] = quarters[0]
    image = np.concatenate([np.arange(images), np.tile(mosaics, 3)])
    return image, np.concatenate([first, *quarters[1:]])


def _placements(
    tiles: Ints, size_px: tuple[int, int], how: Augmentation, rng: np.random.Generator
) -> Floats:
    """Where each whole picture would lie, as xyxy. Only its tile's part of it is drawn."""
    count = len(tiles)
    zoom = how.zoom[0] * (how.zoom[1] / how.zoom[0]) ** rng.random((count, 1))
    stretch = how.stretch ** (rng.uniform(-0.5, 0.5, (count, 1)) * [1, -1])
    # Halfway between the tile and the image, so that a mosaic both shrinks and crops.
    size = (_sides(tiles) / size_px).prod(1, keepdims=True) ** 0.25 * size_px * zoom * stretch
    corner = tiles[:, :2] + rng.random((count, 2)) * (_sides(tiles) - size)
    window = rng.uniform(-how.edge_jitter, how.edge_jitter, (count, 4)) + np.array([0, 0, 1, 1])
    size = size / _sides(window)
    corner = corner - window[:, :2] * size
    return np.hstack([corner, corner + size])


def _sides(xyxy: Floats | Ints) -> Floats:
    return np.subtract(xyxy[:, 2:], xyxy[:, :2], dtype=float)


def _within(xyxy: Floats, frames: Floats | Ints) -> Floats:
    """Boxes as fractions of their frames."""
    return (xyxy - frames[:, _LOW]) / _sides(frames)[:, _LOW]
