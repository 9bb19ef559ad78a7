"""Boxes and labels on pictures."""

import colorsys
import io
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from yolov1.core.detections import Detections
from yolov1.core.errors import YoloError
from yolov1.core.files import write_file
from yolov1.core.marks import DRAWN_ON
from yolov1.core.model_paths import ASSETS
from yolov1.core.terminal import printable
from yolov1.media.images import ImageLike, read_image
from yolov1.media.resize import resize

if TYPE_CHECKING:
    from PIL.PngImagePlugin import PngInfo

type Colour = tuple[int, int, int]
type Rectangle = tuple[int, int, int, int]

_GOLDEN_TURN = (math.sqrt(5) - 1) / 2  # hues this far apart stay distinct for the longest
_LONGEST_NAME = 40
_CAPTION_PX = 16
_SHEET_COLUMNS = 4
_SHEET_TILE_PX = 400
_SHEET_GAP_PX = 6


def class_colour(class_id: int) -> Colour:
    hue = (0.93 + class_id * _GOLDEN_TURN) % 1
    red, green, blue = colorsys.hsv_to_rgb(hue, (0.8, 0.95, 0.6)[class_id % 3], 0.98)
    return round(255 * red), round(255 * green), round(255 * blue)


def draw(image: ImageLike, found: Detections, *, scores: bool = True) -> Image.Image:
    """A copy of the picture with its detections. Lines and text follow its size."""
    canvas = Image.fromarray(read_image(image).pixels)
    canvas.info["comment"] = DRAWN_ON
    scale = math.sqrt(canvas.width * canvas.height)
    line_px, text_px = max(2, round(scale / 280)), max(11, round(scale / 42))
    pen, labels = ImageDraw.Draw(canvas), []
    for name, class_id, score, xyxy in found:
        left, top, right, bottom = (round(value) for value in xyxy)
        box = (left, top, max(left, right - 1), max(top, bottom - 1))
        pen.rectangle(box, outline=class_colour(class_id), width=line_px)
        text = name[:_LONGEST_NAME] + (f" {score:.2f}" if scores else "")
        labels.append((label_picture(text, text_px, class_colour(class_id)), box))
    taken: list[Rectangle] = []
    for label, box in labels:
        # A label that would cover a better one is left out; the colour still tells the class.
        if place := _free_place(label.size, box, canvas.size, taken):
            canvas.paste(label, place[:2])
            taken.append(place)
    return canvas


def caption(canvas: Image.Image, text: str) -> None:
    """A line of text in the bottom left corner."""
    label = label_picture(text, _CAPTION_PX, (32, 33, 36))
    canvas.paste(label, (0, canvas.height - label.height))


def _free_place(
    size: tuple[int, int], box: Rectangle, canvas_size: tuple[int, int], taken: Sequence[Rectangle]
) -> Rectangle | None:
    """Above the box, inside its top, or inside its bottom; always within the picture."""
    width, height = size
    left = max(0, min(box[0], canvas_size[0] - width))
    for wanted_top in (box[1] - height, box[1], box[3] + 1 - height):
        top = max(0, min(wanted_top, canvas_size[1] - height))
        right, bottom = left + width, top + height
        if not any(left < r and x < right and top < b and y < bottom for x, y, r, b in taken):
            return left, top, right, bottom
    return None


@lru_cache(maxsize=16)
def _font(text_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(ASSETS / "DejaVuSans.ttf", text_px)


@lru_cache(maxsize=512)  # text is slow to render, and video repeats it
def label_picture(text: str, text_px: int, colour: Colour) -> Image.Image:
    text = printable(text)
    font, margin = _font(text_px), max(2, text_px // 4)
    label = Image.new(
        "RGB", (round(font.getlength(text)) + 2 * margin, round(1.35 * text_px)), colour
    )
    ink = "black" if np.dot(colour, (0.299, 0.587, 0.114)) > 140 else "white"
    ImageDraw.Draw(label).text((margin, label.height / 2), text, ink, font, anchor="lm")
    return label


def thumbnail(
    image: ImageLike, found: Detections, side_px: int, *, scores: bool = True
) -> Image.Image:
    """The picture scaled to fit a square, and only then drawn on, so that labels stay legible."""
    pixels, (width, height) = read_image(image, at_least_px=side_px)
    scale = side_px / max(width, height)
    size_px = (max(1, round(width * scale)), max(1, round(height * scale)))
    return draw(resize(pixels, size_px), replace(found, xyxy=found.xyxy * scale), scores=scores)


def contact_sheet(
    pictures: Sequence[tuple[ImageLike, Detections]], *, scores: bool = True
) -> Image.Image:
    columns, step = min(_SHEET_COLUMNS, len(pictures)) or 1, _SHEET_TILE_PX + _SHEET_GAP_PX
    rows = math.ceil(len(pictures) / columns)
    sheet = Image.new(
        "RGB", (columns * step + _SHEET_GAP_PX, rows * step + _SHEET_GAP_PX), "#202124"
    )
    sheet.info["comment"] = DRAWN_ON
    for index, (image, found) in enumerate(pictures):
        tile = thumbnail(image, found, _SHEET_TILE_PX, scores=scores)
        row, column = divmod(index, columns)
        left, top = (_SHEET_GAP_PX + (_SHEET_TILE_PX - side) // 2 for side in tile.size)
        sheet.paste(tile, (column * step + left, row * step + top))
    return sheet


def save_picture(picture: Image.Image, path: Path) -> None:
    write_file(path, encode_picture(picture, path))


def encode_picture(picture: Image.Image, path: Path) -> bytes:
    """In the format that the name's ending says."""
    image_format = Image.registered_extensions().get(path.suffix.lower())
    if image_format not in ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF"):
        raise YoloError(f"{path}: expected a picture's name, such as .jpg or .png")
    options: dict[str, Any] = {"quality": 90} if image_format == "JPEG" else {}
    if image_format == "PNG":
        options = {"compress_level": 3, "pnginfo": _png_comment(picture)}
    picture.save(file := io.BytesIO(), image_format, **options)
    return file.getvalue()


def _png_comment(picture: Image.Image) -> PngInfo:
    """Pillow saves a comment by itself only in a JPEG."""
    from PIL.PngImagePlugin import PngInfo  # not at every start

    chunks = PngInfo()
    if comment := picture.info.get("comment"):
        chunks.add_text("comment", comment)
    return chunks
