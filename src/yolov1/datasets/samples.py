"""From a reader's entry to a sound `Sample`: the checks that every format shares."""

import numpy as np

from yolov1.core.boxes import area
from yolov1.core.coco_results import image_id_of
from yolov1.core.errors import YoloError
from yolov1.datasets.dataset import Problem, Sample, UnreadablePicture
from yolov1.datasets.layout import Annotation, Entry, LabelError
from yolov1.media.images import has_more_pages, read_header


def read_sample(
    entry: Entry, class_ids: dict[str, int], problems: list[Problem], need_image: bool
) -> Sample | None:
    """None for a picture that must be left out. New class names are added to `class_ids`."""
    file = entry.label_file or entry.image
    try:
        annotation = entry.read(file) if entry.label_file else Annotation()
    except LabelError as error:
        problems.append(Problem("error", file, error.line, str(error)))
        return None
    except YoloError as error:
        problems.append(Problem.from_error("error", file, error))
        return None
    size_px = _checked_size(entry, annotation, problems, need_image)
    if size_px is None:
        return None

    scale_x, scale_y = size_px if annotation.normalised else (1, 1)
    boxes, labels = [], []
    for label in annotation.labels:
        x0, y0, x1, y1 = label.xyxy
        if x0 > x1 or y0 > y1:
            message = f"a '{label.name}' in {entry.image.name} has swapped corners: put in order"
            problems.append(Problem("warning", file, label.line, message))
        left, right = (min(max(x * scale_x, 0), size_px[0]) for x in sorted((x0, x1)))
        top, bottom = (min(max(y * scale_y, 0), size_px[1]) for y in sorted((y0, y1)))
        if left < right and top < bottom:
            boxes.append((left, top, right, bottom))
            labels.append(label)
        else:
            message = f"a '{label.name}' in {entry.image.name} has no area in the picture: dropped"
            problems.append(Problem("warning", file, label.line, message))

    xyxy = np.array(boxes, dtype=float).reshape(-1, 4)
    return Sample(
        entry.image,
        image_id_of(entry.image) if entry.image_id is None else entry.image_id,
        size_px,
        xyxy,
        np.array([class_ids.setdefault(label.name, len(class_ids)) for label in labels], dtype=int),
        ignored=np.array([label.difficult or label.crowd for label in labels], dtype=bool),
        crowd=np.array([label.crowd for label in labels], dtype=bool),
        areas=np.array([label.area or own for label, own in zip(labels, area(xyxy), strict=True)]),
        labelled=entry.label_file is not None,
    )


def _checked_size(
    entry: Entry, annotation: Annotation, problems: list[Problem], need_image: bool
) -> tuple[int, int] | None:
    width, height = (round(side) for side in annotation.stated_size or (0, 0))
    stated = width > 0 and height > 0
    try:
        size_px, is_drawn_on = read_header(entry.image)
    except YoloError as error:
        if stated and not need_image:
            return width, height
        problems.append(UnreadablePicture.from_error("warning", entry.image, f"{error}: left out"))
        return None
    if has_more_pages(entry.image):
        problems.append(Problem("warning", entry.image, None, "only its first page is read"))
    if is_drawn_on:
        message = "has yolov1's boxes drawn on it: left out; train on the original"
        problems.append(Problem("warning", entry.image, None, message))
        return None
    if stated and (width, height) != size_px:
        sideways = (height, width) == size_px
        message = (
            f"labelled at {width} x {height}, but {entry.image.name} is {size_px[0]} x {size_px[1]}"
        )
        message += " when upright: left out" if sideways else ": boxes taken as they are"
        problems.append(Problem("warning", entry.label_file or entry.image, None, message))
        if sideways:
            return None
    return size_px
