"""Reading and writing COCO's results JSON, and writing the VOC server's result files."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from yolov1.core.arrays import Floats, Ints
from yolov1.core.classes import match_classes
from yolov1.core.coco_results import coco_record, image_id_of
from yolov1.core.detections import Detections
from yolov1.core.errors import YoloError
from yolov1.core.files import read_json, write_file
from yolov1.datasets.dataset import Dataset, Sample
from yolov1.evaluation.tables import Found, class_slices


class Results(NamedTuple):
    path: Path
    records: list[dict[str, Any]]
    xyxy: Floats
    scores: Floats

    def column(self, key: str) -> tuple[list[Any], Ints] | None:
        """A field's distinct values and each record's index among them; None if one lacks it."""
        distinct: dict[Any, int] = {}
        try:
            indices = [distinct.setdefault(record[key], len(distinct)) for record in self.records]
        except (KeyError, TypeError):
            return None
        return list(distinct), np.array(indices, dtype=int)

    def required(self, key: str) -> tuple[list[Any], Ints]:
        if (column := self.column(key)) is None:
            raise YoloError(f"{self.path}: every result needs its '{key}'")
        return column


def read_results(path: Path) -> Results:
    records = read_json(path)
    try:
        if not isinstance(records, list):
            raise TypeError
        xywh = np.array([record["bbox"] for record in records], dtype=float).reshape(
            len(records), 4
        )
        scores = np.array([record["score"] for record in records], dtype=float).reshape(
            len(records)
        )
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise YoloError(
            f"{path}: not COCO results, a list of image_id, category_id, bbox and score"
        ) from error
    sound = np.isfinite(scores) & (np.abs(xywh) < 1e15).all(axis=1) & (xywh[:, 2:] >= 0).all(axis=1)
    if not sound.all():
        raise YoloError(
            f"{path}: result {sound.argmin() + 1} has a negative size or is not a number"
        )
    return Results(path, records, np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]), scores)


def picture_indices(results: Results, samples: Sequence[Sample]) -> Ints:
    """By file name where the results give one that is unambiguous, and otherwise by id."""
    if named := results.column("file_name"):
        index = _unique_index([sample.image.name for sample in samples])
        found = [index.get(Path(str(name)).name, -1) for name in named[0]]
        if -1 not in found:
            return np.array(found, dtype=int)[named[1]]
    index = _unique_index([str(sample.image_id) for sample in samples])
    by_name = _unique_index([sample.image.name for sample in samples])
    ids, rows = results.required("image_id")
    found = [
        index.get(key, index.get(str(image_id_of(Path(f"{key}.jpg"))), by_name.get(key, -1)))
        for key in map(str, ids)
    ]
    return np.array(found, dtype=int)[rows]


def _unique_index(keys: Sequence[str]) -> dict[str, int]:
    counts = Counter(keys)
    return {key: index for index, key in enumerate(keys) if counts[key] == 1}


def predicted_classes(
    results: Results, dataset: Dataset, all_classes: Callable[[], Sequence[str]]
) -> tuple[list[str], Ints]:
    """The names of the classes in the results, and each result's index among them."""
    if named := results.column("category_name"):
        return list(map(str, named[0])), named[1]
    ids, rows = results.required("category_id")
    categories = dataset.categories or _numbered(all_classes(), ids, results.path)
    return [categories.get(category_id, f"category {category_id}") for category_id in ids], rows


def _numbered(classes: Sequence[str], ids: Sequence[Any], path: Path) -> dict[int, str]:
    """VOC and YOLO labels have no category ids, and tools count classes from 0 or from 1."""
    firsts = [n for n in (0, 1) if set(ids) <= set(range(n, n + len(classes)))]
    if len(firsts) != 1:
        problem = "could count from 0 or from 1" if firsts else f"do not fit {len(classes)} classes"
        raise YoloError(f"{path}: its category ids {problem}; give each result a 'category_name'")
    return dict(enumerate(classes, start=firsts[0]))


def write_results(path: Path, found: Found, dataset: Dataset, samples: Sequence[Sample]) -> None:
    """With a COCO file's own ids; for other formats, classes count from 0."""
    categories = dataset.categories or dict(enumerate(dataset.class_names))
    own_ids = np.array([*categories, -1])[
        match_classes(dataset.class_names, list(categories.values()))
    ]
    items = Detections(found.xyxy, found.scores, found.class_ids, dataset.class_names)
    lines = (
        json.dumps(
            coco_record(item, sample.image_id, int(own_ids[item.class_id]), sample.image.name)
        )
        for item, sample in zip(items, (samples[i] for i in found.image.tolist()), strict=True)
    )
    write_file(path, "[\n" + ",\n".join(lines) + "\n]\n")


def write_voc_results(
    folder: Path, found: Found, class_names: Sequence[str], samples: Sequence[Sample], split: str
) -> None:
    """A file a class, in VOC's 1-based pixels, as competition 3 (VOC data only) names them."""
    found = found.ranked()
    for name, rows in zip(class_names, class_slices(found, len(class_names)), strict=True):
        lines = (
            f"{samples[image].image.stem} {score:.6f} {x0 + 1:.2f} {y0 + 1:.2f} {x1:.2f} {y1:.2f}\n"
            for image, score, (x0, y0, x1, y1) in zip(
                found.image[rows].tolist(),
                found.scores[rows].tolist(),
                found.xyxy[rows].tolist(),
                strict=True,
            )
        )
        # Escaped as in an address: no name can leave the folder, and no two become one.
        stem = re.sub(r"[^\w -]", lambda m: f"%{ord(m[0]):02X}", f"comp3_det_{split}_{name}")
        write_file(folder / f"{stem}.txt", "".join(lines))
