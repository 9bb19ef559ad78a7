"""One picture of a job: a still, or a frame of a video."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from yolov1.core.arrays import Pixels
from yolov1.core.spec import Resize
from yolov1.media.images import ImageLike, Picture, read_image
from yolov1.media.resize import resize

_LEAST_DECODED = 0.8  # of the input size; this lets 12 megapixels be decoded at an eighth


class Content(Protocol):
    def pixels(self) -> Pixels: ...
    def resized(self, size_px: tuple[int, int], method: Resize) -> tuple[Pixels, tuple[int, int]]:
        """The picture at a network's input size, by the shortest way, and its own size."""


@dataclass(frozen=True)
class Still:
    image: ImageLike

    def pixels(self) -> Pixels:
        return read_image(self.image).pixels

    def resized(self, size_px: tuple[int, int], method: Resize) -> tuple[Pixels, tuple[int, int]]:
        # Darknet's weights were fed the full picture's pixels, with no averaging.
        picture = self.enough_for(size_px) if method == "stretch" else read_image(self.image)
        return resize(picture.pixels, size_px, method), picture.size_px

    def enough_for(self, size_px: tuple[int, int]) -> Picture:
        return read_image(self.image, round(_LEAST_DECODED * max(size_px)))


@dataclass(frozen=True, eq=False)
class Origin:
    """A still or a video."""

    source: str
    """Its path or address, without any password."""
    name: Path
    """A relative path for what is made from it."""
    file: Path | None = None
    frame_rate: float | None = None
    frames: int | None = None
    live: bool = False
    pixel_aspect: Fraction | None = None


@dataclass(eq=False)
class Frame:
    """NumPy takes a frame as its pixels."""

    origin: Origin
    content: Content = field(repr=False)
    index: int | None = None
    """The frame's number in its video, from 0; None for a still."""
    time: float | None = None
    """Seconds from the start of its video."""
    video_end: float | None = field(default=None, init=False, repr=False)
    """When picture and sound end. A file's last frame gets this once the file has been read."""
    _pixels: Pixels | None = field(default=None, init=False, repr=False)

    @property
    def source(self) -> str:
        return self.origin.source

    @property
    def pixels(self) -> Pixels:
        """Upright RGB at full size, which is only made if it is asked for."""
        if self._pixels is None:
            self._pixels = self.content.pixels()
        return self._pixels

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.pixels, dtype=dtype, copy=copy)
