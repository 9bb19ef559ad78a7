"""Any picture that a user brings, as the upright RGB pixels that a person sees."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from yolov1.core import limits
from yolov1.core.arrays import Pixels
from yolov1.core.errors import YoloError, reason
from yolov1.core.files import PathLike
from yolov1.core.marks import DRAWN_ON
from yolov1.media.depth import fits_no_range, to_eight_bits, with_deep_colour
from yolov1.media.jpeg import decode_jpeg

type ImageLike = PathLike | Image.Image | NDArray[Any]

_HEIC_SUFFIXES = {".heic", ".heif"}
_TIFF_SUFFIXES = {".tif", ".tiff"}
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".avif", *_TIFF_SUFFIXES}
_VIDEO_SUFFIXES = {
    ".264", ".265", ".3gp", ".avi", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2ts", ".m4v",
    ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv",
}  # fmt: skip
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF", "GIF", "PPM")
_ADDRESS = re.compile(r"(?i)(https?|rt[sm]ps?):[/\\]")  # a Path keeps only one of the slashes
_SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow's own limit is global, and warns about photographs that phones now take.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, limits.IMAGE_PIXELS)


class Picture(NamedTuple):
    pixels: Pixels
    size_px: tuple[int, int]
    """Width and height of the upright original, which `pixels` may be a smaller copy of."""


class Header(NamedTuple):
    size_px: tuple[int, int]
    """Upright."""
    is_drawn_on: bool


def is_image(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in _SUFFIXES or suffix in _HEIC_SUFFIXES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEO_SUFFIXES


def read_header(path: Path) -> Header:
    with _opened(path) as image:
        is_drawn_on = image.info.get("comment") in (DRAWN_ON, DRAWN_ON.encode())
        return Header(_upright_size(image), is_drawn_on)


def has_more_pages(path: Path) -> bool:
    """As a TIFF stack has. A thumbnail, or a pyramid's next level, is no page."""
    if path.suffix.lower() not in _TIFF_SUFFIXES:
        return False
    # Reading the picture reports a flaw in the first page. Pillow trips over one in the second.
    with suppress(YoloError, TypeError, LookupError), _opened(path) as image:
        size_px = image.size
        image.seek(1)
        return image.format == "TIFF" and image.size == size_px
    return False


def read_image(source: ImageLike, at_least_px: int | None = None) -> Picture:
    """Read a path, a PIL image or an array.

    With `at_least_px`, a large JPEG is decoded at a half, a quarter or an eighth of its size,
    which is several times quicker, as long as both sides keep that many pixels.
    """
    if isinstance(source, np.ndarray):
        pixels = _from_array(source)
    elif isinstance(source, Image.Image):
        with _named_errors(getattr(source, "filename", "") or "the PIL image"):
            pixels = _upright(_to_rgb(source), source)
    elif isinstance(source, str | os.PathLike):
        with _opened(Path(source)) as image:
            size_px = _upright_size(image)
            if at_least_px:
                image.draft(None, (at_least_px, at_least_px))
            return Picture(_upright(_decode(image, Path(source)), image), size_px)
    else:
        raise YoloError(f"expected a path, a PIL image or an array, not {type(source).__name__}")
    return Picture(pixels, (pixels.shape[1], pixels.shape[0]))


@contextmanager
def _named_errors(name: object) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        if is_video(Path(str(name))):
            raise YoloError(f"{name}: give a video to detect or Detector.stream") from error
        if Path(str(name)).suffix.lower() in _TIFF_SUFFIXES:
            hint = "damaged, or a TIFF with float colour or further bands; save it as RGB or grey"
            raise YoloError(f"{name}: {hint}") from error
        raise YoloError(f"{name}: empty, damaged or not a picture") from error
    except Image.DecompressionBombError as error:
        raise YoloError(f"{name}: past the limit of {limits.IMAGE_PIXELS:,} pixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        raise YoloError(f"{name}: {reason(error)}") from error


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile]:
    if _ADDRESS.match(str(path)):  # not repeated in the message: it may hold a password
        raise YoloError("an address is not a picture's file; give it to detect or Detector.stream")
    heic = path.suffix.lower() in _HEIC_SUFFIXES
    if heic:
        _load_heic_plugin(path)
    formats = (*_FORMATS, "HEIF") if heic else _FORMATS
    with _named_errors(path), Image.open(path, formats=formats) as image:
        if image.width * image.height > limits.IMAGE_PIXELS:
            raise Image.DecompressionBombError
        yield image


def _load_heic_plugin(path: Path) -> None:
    try:
        from pillow_heif import register_heif_opener
    except ModuleNotFoundError as error:
        raise YoloError(f"{path}: to read HEIC pictures, run pip install pillow-heif") from error
    register_heif_opener()


def _orientation(image: Image.Image) -> int:
    if image.format == "TIFF":  # Pillow turns these by itself
        return 1
    # The base class's method, since PNG's own decodes the whole picture to look behind it.
    return int(Image.Image.getexif(image).get(ExifTags.Base.Orientation) or 1)


def _upright_size(image: Image.Image) -> tuple[int, int]:
    return (image.height, image.width) if _orientation(image) in _SIDEWAYS else image.size


def _upright(pixels: Pixels, image: Image.Image) -> Pixels:
    """Pillow's `exif_transpose` also rewrites the other tags, and fails on cameras' odd ones."""
    turn = _TURNS.get(_orientation(image))
    return pixels if turn is None else np.asarray(Image.fromarray(pixels).transpose(turn))


def _decode(image: ImageFile, path: Path) -> Pixels:
    if image.format in ("JPEG", "MPO") and image.mode == "RGB":
        # The same pixels as Pillow's, a sixth sooner. Pillow judges a file that has any flaw.
        with suppress(ValueError):
            return decode_jpeg(path.read_bytes(), image.size)
    return _to_rgb(with_deep_colour(image, path))


def _to_rgb(image: Image.Image) -> Pixels:
    image.load()
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        if image.mode == "F" and fits_no_range(values):
            raise ValueError("its values fit neither 0 to 1 nor 0 to 255; rescale it")
        return _from_array(to_eight_bits(values))
    if image.has_transparency_data:
        page = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(page, image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _from_array(array: NDArray[Any]) -> Pixels:
    expected = "expected RGB uint8 of shape (height, width, 3)"
    problem = f"{expected}, got {array.dtype} of shape {array.shape}"
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim == 3 and array.shape[2] not in (1, 3, 4) and array.shape[0] in (1, 3, 4):
        array = array.transpose(1, 2, 0)
    is_shaped = array.ndim == 3 and array.shape[2] in (1, 3, 4) and array.size > 0
    if not is_shaped or array.dtype.kind not in "fiu":
        raise YoloError(problem)
    if array.shape[0] * array.shape[1] > limits.IMAGE_PIXELS:
        raise YoloError(f"the array is past the limit of {limits.IMAGE_PIXELS:,} pixels")
    if array.dtype != np.uint8:
        low, high = array.min(), array.max()
        white = 65535 if array.dtype.type is np.uint16 else 255
        # Just above 1 is either an overshoot, or a nearly black 0 to 255.
        if not 0 <= low <= high <= white or 1 < high < 2:
            raise YoloError(f"{problem}, with values from {low:g} to {high:g}")
        array = to_eight_bits(array)
    if array.shape[2] == 4:
        return _to_rgb(Image.fromarray(array))
    return array if array.shape[2] == 3 else array.repeat(3, axis=2)
