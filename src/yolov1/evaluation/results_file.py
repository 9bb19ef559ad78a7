"""Reading and writing COCO's results JSON, and writing the VOC server's result files."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from yolov1.core.arrays import Floats, Ints
from yolov1.core.classes import match_classes
from yolov1.core.coco_results import coco_record
from yolov1.core.detections import Detections
from yolov1.core.errors import YoloError
from yolov1.core.files import read_json, write_file
from yolov1.core.path_index import PathIndex, comparable
from yolov1.datasets.dataset import Dataset, Sample
from yolov1.datasets.splits import splits_at_end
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
        except KeyError, TypeError:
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
    """Each result's sample, or -1. A file name outranks an id, which may be another split's."""
    by_path = PathIndex([sample.image for sample in samples])
    by_id = defaultdict(list)
    for index, sample in enumerate(samples):
        by_id[plain_id(sample.image_id)].append(index)

    def find(image_id: object, file_name: object = None) -> int:
        with_id = by_id.get(plain_id(image_id), [])
        if file_name is None:
            matches = with_id or (by_path.find(image_id) if isinstance(image_id, str) else [])
        else:
            nameless = [index for index in with_id if not samples[index].image.suffix]
            namesakes = by_path.find(str(file_name))
            matches = [
                i for i in namesakes if _may_be(str(file_name), samples[i].image)
            ] or nameless
            matches = list({*matches} & {*with_id}) or matches
        if len(matches) > 1:
            raise YoloError(
                f"{results.path}: {file_name or image_id} could be any of {len(matches)} pictures; "
                "give each result a 'file_name' with its folder"
            )
        return matches[0] if matches else -1

    ids, rows = results.required("image_id")
    if (named := results.column("file_name")) is None:
        return np.array([find(image_id) for image_id in ids], dtype=int)[rows]
    names, name_rows = named
    # Each distinct pair of id and name is looked up once, packed into one number.
    packed, rows = np.unique(rows * len(names) + name_rows, return_inverse=True)
    pairs = (divmod(number, len(names)) for number in packed)
    return np.array([find(ids[row], names[name_row]) for row, name_row in pairs], dtype=int)[rows]


def _may_be(file_name: str, image: Path) -> bool:
    """train/images/1.jpg is not val/images/1.jpg, but trainval/1.jpg and tmp/1.jpg may be."""
    stated, own = (splits_at_end(path.parent) for path in (Path(comparable(file_name)), image))
    # As text, "trainval" holds both of its parts, and no other split's name holds another.
    return not (stated and own) or any(a in b or b in a for a in stated for b in own)


def plain_id(value: Any) -> Any:
    """7, 7.0 and "000007" are one id."""
    return int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 99 else value


def predicted_classes(results: Results, dataset: Dataset) -> tuple[list[str], Ints]:
    """The names of the classes in the results, and each result's index among them."""
    if named := results.column("category_name"):
        return list(map(str, named[0])), named[1]
    ids, rows = results.required("category_id")
    ids = list(map(plain_id, ids))
    categories = dataset.categories or _numbered(dataset.class_names, ids, results.path)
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
    common = Path(os.path.commonpath([sample.image.parent for sample in samples]))
    # A split's folder stays in the names: other splits may have pictures of the same name.
    depth = max(1, len(common.parts) - (2 if splits_at_end(common) else 0))
    names = ["/".join(sample.image.parts[depth:]) for sample in samples]
    records = (
        coco_record(item, samples[image].image_id, int(own_ids[item.class_id]), names[image])
        for item, image in zip(items, found.image.tolist(), strict=True)
    )
    write_records(path, records)


def write_records(path: Path, records: Iterable[dict[str, Any]]) -> None:
    write_file(path, "[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n")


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
        write_file(folder / voc_results_name(split, name), "".join(lines))


def voc_results_name(split: str, class_name: str) -> str:
    """Escaped as in an address: no name can leave the folder, and no two become one."""
    return (
        re.sub(r"[^\w -]", lambda m: f"%{ord(m[0]):02X}", f"comp3_det_{split}_{class_name}")
        + ".txt"
    )
