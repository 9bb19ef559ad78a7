"""Pictures of a detector's mistakes, ready to stand inside a page."""

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from yolov1.core.arrays import Flags, Floats, Ints
from yolov1.core.boxes import area
from yolov1.core.errors import YoloError
from yolov1.datasets.dataset import Sample
from yolov1.evaluation.mistakes import KINDS, false_detections, kinds_of, missed_objects
from yolov1.evaluation.voc import Matching
from yolov1.media.images import read_image

_PER_CLASS = 4
_SIDE_PX = 220
_SURROUNDINGS = 1.7  # times the box's side
_FALSE, _MISSED, _LABEL = "#ff3b30", "#ffcc00", "#34c759"


class Exhibit(NamedTuple):
    jpeg_base64: str | None
    """None where labels were scored without their pictures."""
    caption: str
    file: str


class Gallery(NamedTuple):
    false: list[Exhibit]
    missed: list[Exhibit]
    false_count: int
    missed_count: int


def galleries(
    matching: Matching, samples: Sequence[Sample], conf: float, similar: Flags, class_ids: Ints
) -> list[Gallery]:
    """For each class: its most confident false detections, and its largest missed objects."""
    found, truth = matching.found, matching.truth
    false, missed = false_detections(matching, conf), missed_objects(matching, conf)
    missed = missed[np.argsort(-area(truth.xyxy[missed]), kind="stable")]
    kinds = dict(zip(false, kinds_of(matching, false, similar), strict=True))

    def false_exhibit(row: int) -> Exhibit:
        caption = f"{KINDS[kinds[row]]}, {found.scores[row]:.2f}"
        return _exhibit(samples[found.image[row]], found.xyxy[row], _FALSE, caption)

    def missed_exhibit(row: int) -> Exhibit:
        width, height = truth.xyxy[row, 2:] - truth.xyxy[row, :2]
        return _exhibit(
            samples[truth.image[row]], truth.xyxy[row], _MISSED, f"{width:.0f} x {height:.0f} px"
        )

    result = []
    for class_id in class_ids:
        own_false = false[found.class_ids[false] == class_id]
        own_missed = missed[truth.class_ids[missed] == class_id]
        shown = (
            [*map(false_exhibit, own_false[:_PER_CLASS])],
            [*map(missed_exhibit, own_missed[:_PER_CLASS])],
        )
        result.append(Gallery(*shown, len(own_false), len(own_missed)))
    return result


def _exhibit(sample: Sample, xyxy: Floats, colour: str, caption: str) -> Exhibit:
    """A square around the box, with the picture's labels in thin lines."""
    longest = max(sample.size_px)
    side = min(max(_SURROUNDINGS * float((xyxy[2:] - xyxy[:2]).max()), 64), longest)
    spare = np.array(sample.size_px) - side
    corner = np.where(
        spare < 0, spare / 2, ((xyxy[:2] + xyxy[2:] - side) / 2).clip(0, np.abs(spare))
    )
    try:
        pixels = read_image(sample.image, at_least_px=round(_SIDE_PX * longest / side)).pixels
    except YoloError:
        return Exhibit(None, caption, sample.image.name)
    window = np.array([*corner, *(corner + side)]) * pixels.shape[1] / sample.size_px[0]
    crop = Image.fromarray(pixels).crop(tuple(window.round())).resize((_SIDE_PX, _SIDE_PX))
    pen = ImageDraw.Draw(crop)
    for box, ink, width in [*((label, _LABEL, 1) for label in sample.xyxy), (xyxy, colour, 3)]:
        placed = ((box - np.tile(corner, 2)) * _SIDE_PX / side).clip(-5, _SIDE_PX + 5)
        pen.rectangle(placed.tolist(), outline=ink, width=width)
    file = io.BytesIO()
    crop.save(file, "JPEG", quality=80)
    return Exhibit(base64.b64encode(file.getvalue()).decode(), caption, sample.image.name)
