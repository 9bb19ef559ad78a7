"""Training pictures, decoded and shrunk once."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from yolov1.core.arrays import Floats, Ints, Pixels
from yolov1.core.errors import YoloError, skip
from yolov1.core.machine import map_in_threads
from yolov1.media.images import read_image
from yolov1.media.resize import resize
from yolov1.training.shelf import Shelf

_SPARE_RESOLUTION = 1.25  # for augmentation to zoom into


class Source(NamedTuple):
    image: Path
    xyxy: Floats
    """As fractions of the picture."""
    class_ids: Ints


class Examples:
    """The sources that can be read. What does not fit on the device waits in `folder`."""

    def __init__(
        self,
        sources: Iterable[Source],
        size_px: tuple[int, int],
        device: torch.device,
        folder: Path,
    ) -> None:
        self.device = device
        self.sources: list[Source] = []
        self.pixels = Shelf(device, folder)
        """(height, width, 3), uint8."""
        self.padded = device.type != "cpu"
        """All to one shape, at the right and below, so that a card can work on many at once."""
        width, height = (round(side * _SPARE_RESOLUTION) for side in size_px)
        sizes = []
        for source, pixels in map_in_threads(
            lambda source: (source, _shrunk(source.image, width, height)), sources
        ):
            if pixels is not None:
                self.sources.append(source)
                self.pixels.append(_padded(pixels, width, height) if self.padded else pixels)
                sizes.append(pixels.shape[1::-1])
        self.sizes_px: Ints = np.array(sizes)

    def picture(self, index: int) -> Tensor:
        """Without padding."""
        width, height = self.sizes_px[index]
        return self.pixels[index][:height, :width]

    def __len__(self) -> int:
        return len(self.sources)

    def close(self) -> None:
        self.pixels.close()


def _shrunk(image: Path, width: int, height: int) -> Pixels | None:
    try:
        pixels = read_image(image, at_least_px=max(width, height)).pixels
    except YoloError as error:
        skip(error, "left out")
        return None
    return resize(pixels, (min(width, pixels.shape[1]), min(height, pixels.shape[0])))


def _padded(pixels: Pixels, width: int, height: int) -> Pixels:
    """With copies of the edge, which stretching blends with the edge."""
    below, right = height - pixels.shape[0], width - pixels.shape[1]
    return np.pad(pixels, ((0, below), (0, right), (0, 0)), "edge")
