"""Stretching a picture to a network's input size."""

import numpy as np
from cykooz_resizer import FilterType, ImageData, PixelType, ResizeAlg, ResizeOptions, Resizer

from yolov1.core.arrays import Floats, Pixels
from yolov1.core.spec import Resize

_BILINEAR = ResizeOptions(resize_alg=ResizeAlg.convolution(FilterType.bilinear))


def resize(pixels: Pixels, size_px: tuple[int, int], method: Resize = "stretch") -> Pixels:
    """Stretch to a width and height. The default is Pillow's bilinear, at six times its speed."""
    (width, height), (source_height, source_width, _) = size_px, pixels.shape
    if (source_width, source_height) == size_px:
        return pixels
    if method == "stretch-corners":
        return resize_like_darknet(pixels, size_px).round().astype(np.uint8)
    source = ImageData(source_width, source_height, PixelType.U8x3, pixels.tobytes())
    target = ImageData(width, height, PixelType.U8x3)
    Resizer().resize(source, target, _BILINEAR)
    return np.frombuffer(target.get_buffer(), np.uint8).reshape(height, width, 3)


def resize_like_darknet(pixels: Pixels | Floats, size_px: tuple[int, int]) -> Floats:
    """Bilinear with aligned corners and no antialiasing: what Darknet's weights were fed."""
    values = pixels
    for length in reversed(size_px):  # rows, and after the transposition columns
        position = np.linspace(0, len(values) - 1, length)
        before = position.astype(int)
        after = np.minimum(before + 1, len(values) - 1)
        share = (position - before).astype(np.float32)[:, None, None]
        values = (values[before] * (1 - share) + values[after] * share).transpose(1, 0, 2)
    return np.ascontiguousarray(values, dtype=np.float32)
