"""Training pictures, decoded and shrunk once."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from yolov1.core import limits
from yolov1.core.arrays import Floats, Ints, Pixels
from yolov1.core.errors import YoloError
from yolov1.core.machine import map_in_threads
from yolov1.core.terminal import say
from yolov1.media.images import read_image
from yolov1.media.resize import resize

_SPARE_RESOLUTION = 1.25  # for augmentation to zoom into


class Source(NamedTuple):
    image: Path
    xyxy: Floats
    """As fractions of the picture."""
    class_ids: Ints


class Example(NamedTuple):
    pixels: Tensor
    """(height, width, 3), uint8."""
    xyxy: Floats
    class_ids: Ints


class _Spilled(NamedTuple):
    file: IO[bytes]
    offset: int
    shape: tuple[int, ...]


class Examples:
    """Kept on the device up to `limits.TRAINING_IMAGE_BYTES`, and then in a file in `folder`."""

    def __init__(
        self,
        sources: Iterable[Source],
        size_px: tuple[int, int],
        device: torch.device,
        folder: Path,
    ) -> None:
        self.device = device
        self._items: list[tuple[Tensor | _Spilled, Source]] = []
        self._folder = folder
        self._spill: IO[bytes] | None = None
        held_bytes = 0
        for source, pixels in map_in_threads(lambda s: (s, _shrunk(s.image, size_px)), sources):
            if pixels is not None:
                held_bytes += pixels.nbytes
                fits = held_bytes <= limits.TRAINING_IMAGE_BYTES
                stored = torch.tensor(pixels, device=device) if fits else self._write(pixels)
                self._items.append((stored, source))

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Example:
        stored, source = self._items[index]
        if isinstance(stored, _Spilled):
            pixels = np.empty(stored.shape, np.uint8)
            stored.file.seek(stored.offset)
            stored.file.readinto(pixels)  # type: ignore[attr-defined]
            stored = torch.from_numpy(pixels).to(self.device, non_blocking=True)
        return Example(stored, source.xyxy, source.class_ids)

    def close(self) -> None:
        self._items.clear()
        if self._spill:
            self._spill.close()

    def _write(self, pixels: Pixels) -> _Spilled:
        self._folder.mkdir(parents=True, exist_ok=True)
        # Not the system's temporary folder, which is often memory too.
        self._spill = self._spill or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        spilled = _Spilled(self._spill, self._spill.tell(), pixels.shape)
        self._spill.write(pixels.tobytes())
        return spilled


def _shrunk(image: Path, size_px: tuple[int, int]) -> Pixels | None:
    width, height = (round(side * _SPARE_RESOLUTION) for side in size_px)
    try:
        pixels = read_image(image, at_least_px=max(width, height)).pixels
    except YoloError as error:
        say(f"warning: {error}: left out")
        return None
    return resize(pixels, (min(width, pixels.shape[1]), min(height, pixels.shape[0])))
