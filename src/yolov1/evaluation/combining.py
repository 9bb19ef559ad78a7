"""The paper's Table 2: another detector's boxes gain where YOLO agrees with them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from yolov1.core.arrays import Floats, Ints
from yolov1.core.classes import class_key
from yolov1.core.errors import YoloError
from yolov1.core.terminal import count_of, say
from yolov1.evaluation.results_file import Results, plain_id
from yolov1.evaluation.tables import Found, overlapping

DEFAULT_WEIGHT = 0.25

_AGREEMENT_IOU = 0.5
_SUREST_BOXES = 2000
_LEAST_SHARE_ALIKE = 0.25
_USUAL_SHARE_UNSEEN = 0.05  # at its lowest threshold, YOLO has a box in nearly every picture
_ADD_NAMES = "give each result a 'category_name', as eval --predictions --save-predictions does"


def rescore(other: Results, yolo: Results, weight: float = DEFAULT_WEIGHT) -> list[dict[str, Any]]:
    """`other`'s records with their agreement, and the score (own + weight x that) / (1 + weight).

    Agreement is the largest score x IoU among YOLO's boxes of that class that overlap by half or
    more. The paper names these ingredients but no formula; this one is ours.
    """
    if not 0 <= weight < np.inf:
        raise YoloError(f"the weight must be 0 or more, not {weight}")
    images = _shared_ids(other, yolo, "file_name", "image_id", _picture_key(other, yolo))
    classes = _shared_ids(other, yolo, "category_name", "category_id", class_key)
    if other.records and yolo.records:
        _check_pictures(other, yolo, images)
    theirs, ours = (
        Found(images[n], r.xyxy, classes[n], r.scores) for n, r in enumerate((other, yolo))
    )
    if other.column("category_name") and yolo.column("category_name"):
        _check_names(other, yolo)
    else:
        _check_counting(other, yolo)
        if _same_boxes_have_other_ids(theirs, ours):
            raise YoloError(
                f"{other.path} and {yolo.path} give the same objects different class ids, or are "
                f"for different splits; {_ADD_NAMES}"
            )
    agreement = _agreement(theirs, ours)
    scores = (theirs.scores + weight * agreement) / (1 + weight)
    return [
        {**record, "score": score, "agreement": agreed}
        for record, agreed, score in zip(
            other.records, agreement.tolist(), scores.tolist(), strict=True
        )
    ]


def _check_pictures(other: Results, yolo: Results, images: tuple[Ints, Ints]) -> None:
    unseen = ~np.isin(np.unique(images[0]), images[1])
    if unseen.all():
        raise YoloError(f"{other.path} and {yolo.path} have no picture in common")
    if unseen.mean() > _USUAL_SHARE_UNSEEN:
        pictures = count_of(int(unseen.sum()), "picture")
        say(f"warning: {yolo.path} has nothing for {pictures} of {other.path}: another split?")


def _check_names(other: Results, yolo: Results) -> None:
    """One detector may know more classes. If each has its own, they may be spelled differently."""
    theirs, ours = (
        {class_key(str(name)) for name in results.required("category_name")[0]}
        for results in (other, yolo)
    )
    if theirs and ours and not theirs & ours:
        raise YoloError(f"{other.path} and {yolo.path} have no class in common")
    if theirs - ours and ours - theirs:
        say(f"warning: {other.path} has no class called {', '.join(sorted(ours - theirs))}")


def _agreement(theirs: Found, ours: Found, same_class: bool = True) -> Floats:
    left, right, overlap = overlapping(theirs, ours, _AGREEMENT_IOU, same_class=same_class)
    agreement = np.zeros(len(theirs))
    np.maximum.at(agreement, left, overlap * ours.scores[right])
    return agreement


def _same_boxes_have_other_ids(theirs: Found, ours: Found) -> bool:
    """As when one file has COCO's ids and the other VOC's."""
    surest = theirs[np.argsort(-theirs.scores)[:_SUREST_BOXES]]
    by_class, by_place = _agreement(surest, ours), _agreement(surest, ours, same_class=False)
    return bool(surest.scores @ by_class < _LEAST_SHARE_ALIKE * surest.scores @ by_place)


def _check_counting(*files: Results) -> None:
    """Both ends of the ids must be shifted, since a detector may just never have found class 0."""
    columns = (map(plain_id, results.required("category_id")[0]) for results in files)
    lower, upper = sorted(sorted(n for n in ids if isinstance(n, int | float)) for ids in columns)
    if lower and lower[0] == 0 < upper[0] and lower[-1] < upper[-1]:
        raise YoloError(
            f"{files[0].path} and {files[1].path}: one seems to count classes from 0, and the "
            f"other from 1; {_ADD_NAMES}"
        )


def _picture_key(*files: Results) -> Callable[[str], str]:
    """Tools write different folders before a name, so those count only if names repeat."""
    columns = (results.column("file_name") for results in files)
    names = [[Path(str(path)).name for path in column[0]] for column in columns if column]
    return str if any(len({*own}) < len(own) for own in names) else lambda path: Path(path).name


def _shared_ids(
    a: Results, b: Results, name_field: str, id_field: str, key: Callable[[str], str]
) -> tuple[Ints, Ints]:
    """One numbering for both files: by name if both have names, and otherwise by id."""
    field = name_field if a.column(name_field) and b.column(name_field) else id_field
    ids: dict[object, int] = {}

    def number(value: object) -> int:
        return ids.setdefault(key(str(value)) if field == name_field else plain_id(value), len(ids))

    first, second = (
        np.array(list(map(number, values)), dtype=int)[rows]
        for values, rows in (a.required(field), b.required(field))
    )
    return first, second
