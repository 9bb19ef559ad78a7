"""The paper's Figure 2 for one picture: how the grid's predictions become detections."""

import numpy as np
from PIL import Image, ImageDraw

from yolov1.core.detections import Detections
from yolov1.core.grid import GridPrediction
from yolov1.core.marks import DRAWN_ON
from yolov1.media.drawing import class_colour, label_picture, thumbnail
from yolov1.media.images import ImageLike

_PANEL_PX = 520
_GAP_PX = 12
_TITLE_PX = 17
_LEGEND_CLASSES = 6
_PAPER = (255, 255, 255)


def explanation(
    image: ImageLike, prediction: GridPrediction, grid: tuple[int, int], found: Detections
) -> Image.Image:
    plain = thumbnail(image, found[:0], _PANEL_PX)
    boxes = prediction.confidences.size
    panels = {
        f"1. A grid of {grid[0]} x {grid[1]} cells": _with_grid(plain, grid),
        f"2. All {boxes:,} boxes, bolder where more confident": _all_boxes(plain, prediction),
        "3. Each cell's most likely class": _class_map(plain, prediction, grid, found.class_names),
        "4. Confidence x class, after NMS": thumbnail(image, found, _PANEL_PX),
    }
    title_height = 2 * _TITLE_PX
    step_x, step_y = max(plain.width, 440) + _GAP_PX, plain.height + title_height + _GAP_PX
    figure = Image.new("RGB", (2 * step_x + _GAP_PX, 2 * step_y + _GAP_PX), _PAPER)
    figure.info["comment"] = DRAWN_ON
    for index, (title, panel) in enumerate(panels.items()):
        left, top = _GAP_PX + index % 2 * step_x, _GAP_PX + index // 2 * step_y
        figure.paste(label_picture(title, _TITLE_PX, _PAPER), (left, top + 4))
        figure.paste(panel, (left, top + title_height))
    return figure


def _with_grid(picture: Image.Image, grid: tuple[int, int]) -> Image.Image:
    picture = picture.copy()
    pen = ImageDraw.Draw(picture, "RGBA")
    for x in np.linspace(0, picture.width - 1, grid[0] + 1):
        pen.line((x, 0, x, picture.height), fill=(0, 0, 0, 130))
    for y in np.linspace(0, picture.height - 1, grid[1] + 1):
        pen.line((0, y, picture.width, y), fill=(0, 0, 0, 130))
    return picture


def _faded(picture: Image.Image) -> Image.Image:
    return Image.blend(picture, Image.new("RGB", picture.size, _PAPER), 0.45)


def _all_boxes(picture: Image.Image, prediction: GridPrediction) -> Image.Image:
    picture = _faded(picture)
    pen = ImageDraw.Draw(picture, "RGBA")
    confidences = prediction.confidences.ravel().clip(0, 1)
    boxes = prediction.boxes.reshape(-1, 4).clip(0, 1) * (picture.size * 2)
    faintest = min(0.3, 40 / len(boxes))
    for index in np.argsort(confidences):
        ink = (0, 0, 0, round(255 * max(confidences[index], faintest)))
        pen.rectangle(boxes[index].tolist(), outline=ink, width=1 + round(3 * confidences[index]))
    return picture


def _class_map(
    picture: Image.Image, prediction: GridPrediction, grid: tuple[int, int], names: tuple[str, ...]
) -> Image.Image:
    """A cell without an object has a most likely class too, so colour fades with confidence."""
    class_ids = prediction.class_probabilities.argmax(axis=1)
    confidence = prediction.confidences.max(axis=1).clip(0, 1)
    opacity = 255 * (0.2 + 0.75 * np.sqrt(confidence))
    cells = np.column_stack([[class_colour(class_id) for class_id in class_ids.tolist()], opacity])
    colours = Image.fromarray(cells.astype(np.uint8).reshape(grid[1], grid[0], 4))
    colours = colours.resize(picture.size, Image.Resampling.NEAREST)
    panel = _faded(picture.convert("L").convert("RGB"))
    panel.paste(colours, mask=colours)
    panel = _with_grid(panel, grid)
    weight = np.bincount(class_ids, confidence + 1e-6)
    for row, class_id in enumerate(
        np.argsort(-weight)[: min(_LEGEND_CLASSES, np.count_nonzero(weight))]
    ):
        label = label_picture(names[class_id], 13, class_colour(int(class_id)))
        panel.paste(label, (0, row * label.height))
    return panel
