"""COCO's average precision: pycocotools' rules, applied to all pictures at once."""

from collections.abc import Sequence

import numpy as np

from yolov1.core.arrays import Flags, Floats
from yolov1.core.boxes import area
from yolov1.evaluation.tables import (
    Found,
    Pairs,
    Truth,
    class_slices,
    group_starts,
    overlapping,
    rank_in_group,
)
from yolov1.evaluation.voc import Curve

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
SIZES = {"all": (0, 1e10), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}

_RECALLS = np.linspace(0, 1, 101)
_MOST_DETECTIONS = 100  # of one class in one picture


def coco_average_precisions(
    found: Found, truth: Truth, classes: int, image_ids: Sequence[int | str]
) -> dict[str, Floats]:
    """For each size, AP by (IoU threshold, class); NaN for a class without such objects."""
    found = _ranked(found, image_ids)
    pairs = overlapping(found, truth, IOU_THRESHOLDS[0], regions=truth.ignored)
    rounds = _rounds(pairs, found)
    slices, found_areas = class_slices(found, classes), area(found.xyxy)
    results = {}
    for size, (least, most) in SIZES.items():
        wanted = ~truth.ignored & (least <= truth.areas) & (truth.areas <= most)
        hit, excused = _match(rounds, len(found), wanted, reusable=truth.ignored)
        counted = hit | (~excused & (least <= found_areas) & (found_areas <= most))
        objects = np.bincount(truth.class_ids[wanted], minlength=classes)
        results[size] = np.full((len(IOU_THRESHOLDS), classes), np.nan)
        for class_id in np.flatnonzero(objects):
            rows = slices[class_id]
            for level in range(len(IOU_THRESHOLDS)):
                hits = hit[level, rows][counted[level, rows]]
                curve = Curve.of(np.empty(0), hits, objects[class_id])
                results[size][level, class_id] = curve.precision_at(_RECALLS).mean()
    return results


def _ranked(found: Found, image_ids: Sequence[int | str]) -> Found:
    """By class and score; equal scores in order of image id, as pycocotools has them."""
    by_id = sorted(
        range(len(image_ids)), key=lambda i: (isinstance(image_ids[i], str), image_ids[i])
    )
    place = np.argsort(by_id)
    found = found[np.lexsort((-found.scores, place[found.image], found.class_ids))]
    return found[rank_in_group(found.groups()) < _MOST_DETECTIONS].ranked()


def _rounds(pairs: Pairs, found: Found) -> list[Pairs]:
    """Round k holds the pairs of the k-th best detection of every picture and class.

    Detections of one round cannot compete. Each one's pairs run from worst to best.
    """
    rows = np.unique(pairs.left)
    rows = rows[np.argsort(found.groups()[rows], kind="stable")]
    turn = np.zeros(len(found), dtype=int)
    turn[rows] = rank_in_group(found.groups()[rows])
    pairs = pairs.where(np.lexsort((pairs.right, pairs.overlap, pairs.left, turn[pairs.left])))
    parts = np.split(np.arange(len(pairs.left)), group_starts(turn[pairs.left]))
    return [pairs.where(part) for part in parts if len(part)]


def _match(rounds: list[Pairs], count: int, wanted: Flags, reusable: Flags) -> tuple[Flags, Flags]:
    """By (IoU threshold, detection): whether it took a wanted object, or an unwanted one."""
    hit, excused = np.zeros((2, len(IOU_THRESHOLDS), count), dtype=bool)
    taken = np.zeros((len(IOU_THRESHOLDS), len(wanted)), dtype=bool)
    for left, right, overlap in rounds:
        free = (overlap >= IOU_THRESHOLDS[:, None]) & ~taken[:, right]
        # Any wanted object ranks above every unwanted one.
        preference = np.where(free, np.arange(len(left)) + len(left) * wanted[right], -1)
        choice = np.maximum.reduceat(preference, group_starts(left), axis=1)
        levels, pair = np.nonzero(choice >= 0)[0], choice[choice >= 0] % len(left)
        taken[levels, right[pair]] = ~reusable[right[pair]]
        hit[levels, left[pair]] = wanted[right[pair]]
        excused[levels, left[pair]] = ~wanted[right[pair]]
    return hit, excused
