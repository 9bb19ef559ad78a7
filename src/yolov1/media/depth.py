"""Pictures of more than 8 bits, brought to 8. Their files do not say which value is white."""

import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ImageFile import ImageFile

from yolov1.core.arrays import Pixels

_FEWEST_BITS = 12
_NEARLY_BLACK = 16
_DEEP_COLOUR = re.compile(r"([RGBA]|RGB[AX]?);16[BLN]")
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def to_eight_bits(values: NDArray[Any]) -> Pixels:
    if values.dtype.type is np.uint16:  # a table takes a fraction of the time and memory
        return _scaled(np.arange(2**16), _sensor_white(values))[values]
    levels = np.nan_to_num(values.astype(np.float32), posinf=0).clip(min=0)
    brightest = levels.max()
    return _scaled(
        levels, 1 if brightest <= 1 else 255 if brightest <= 255 else _sensor_white(levels)
    )


def _scaled(levels: NDArray[Any], white: int) -> Pixels:
    return (levels * (255 / white)).clip(max=255).round().astype(np.uint8)


def _sensor_white(levels: NDArray[Any]) -> int:
    """Scientific cameras store 12 or 14 bits in 16."""
    return 2 ** max(_FEWEST_BITS, _brightest_pair(levels).bit_length()) - 1


def _brightest_pair(levels: NDArray[Any]) -> int:
    """The most that two diagonal neighbours both reach, so no hot pixel or column. Nor alpha."""
    colour = np.atleast_3d(levels)[..., :3]
    return int(np.minimum(colour[1:, 1:], colour[:-1, :-1]).max(initial=0))


def fits_no_range(floats: NDArray[Any]) -> bool:
    """An overshoot of 1, z-scores or decibels would come out black. Noise around black may."""
    finite = floats[np.isfinite(floats)]
    low, high = finite.min(initial=0), finite.max(initial=0)
    return bool(1 < high < _NEARLY_BLACK or (low < -1 and high < _NEARLY_BLACK / 255))


def with_deep_colour(image: ImageFile, path: Path) -> Image.Image:
    """Pillow keeps only the high byte of 16-bit colour, which leaves 12 bits nearly black.

    Told the other byte order, it keeps the low one.
    """
    tiles = [tile._replace(args=_with_other_byte_order(tile.args)) for tile in image.tile]
    if tiles == image.tile:
        return image
    pixels = np.array(image)
    if _brightest_pair(pixels) >= 128:  # all 16 bits are used
        return image
    values = pixels[..., :3].astype(np.uint16) << 8
    with Image.open(path) as low_bytes:
        low_bytes.tile = tiles
        pixels[..., :3] = to_eight_bits(values | np.asarray(low_bytes)[..., :3])
    return Image.fromarray(pixels)


def _with_other_byte_order(arguments: Any) -> Any:
    """A decoder's arguments are its raw mode, or start with it."""
    match arguments:
        case tuple((str(raw_mode), *others)):
            return _with_other_byte_order(raw_mode), *others
        case str() if _DEEP_COLOUR.fullmatch(arguments):
            return arguments[:-1] + _OTHER_BYTE_ORDER[arguments[-1]]
    return arguments
