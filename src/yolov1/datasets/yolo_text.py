"""YOLO's label text: a line an object, `class cx cy w h`, as fractions of the picture."""

import re
from collections.abc import Sequence
from pathlib import Path

from yolov1.core import limits
from yolov1.core.files import read_text
from yolov1.datasets.layout import Annotation, Label, LabelError, to_number

_FURTHEST = 1.5  # a box may pass the edge, but a larger number is a pixel count


def read_label_text(path: Path, names: Sequence[str], keypoints: bool = False) -> Annotation:
    """Without `names`, classes are called by their numbers."""
    labels = []
    for line, text in enumerate(read_text(path).splitlines(), start=1):
        if fields := _fields(text):
            class_id, *values = (to_number(field, "each value", line) for field in fields)
            box = _box(values[:4] if keypoints else values, line)
            labels.append(Label(_name(class_id, names, line), box, line))
    return Annotation(labels, normalised=True)


def _fields(text: str) -> list[str]:
    text = text.partition("#")[0].replace('"', "")
    spaced = re.findall(r"[^\s;]+", text)
    if len(spaced) >= 5:  # commas are not the separator, so those inside a value are decimal
        return [field.strip(",").replace(",", ".") for field in spaced if field != ","]
    return re.findall(r"[^\s;,]+", text)


def _name(class_id: float, names: Sequence[str], line: int) -> str:
    count = len(names) or limits.CLASSES
    if not (class_id.is_integer() and 0 <= class_id < count):
        raise LabelError(f"class {class_id:g} is not among the ids 0 to {count - 1}", line)
    return names[int(class_id)] if names else str(int(class_id))


def _box(values: list[float], line: int) -> tuple[float, float, float, float]:
    if len(values) == 5:  # a detector's score, last
        values = values[:4]
    if len(values) < 4 or len(values) % 2:
        raise LabelError(
            f"expected 'class cx cy w h' or a polygon, not {len(values) + 1} values", line
        )
    if max(values) > _FURTHEST:
        raise LabelError(f"{max(values):g} looks like pixels; YOLO labels run from 0 to 1", line)
    if len(values) > 4:
        xs, ys = values[::2], values[1::2]
        return min(xs), min(ys), max(xs), max(ys)
    x, y, width, height = values
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2
