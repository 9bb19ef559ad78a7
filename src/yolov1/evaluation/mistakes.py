"""What kind of mistake each detection is: the paper's Figure 4, after Hoiem et al. (2012)."""

from collections.abc import Sequence

import numpy as np

from yolov1.core.arrays import Flags, Ints
from yolov1.core.classes import match_classes
from yolov1.core.errors import YoloError
from yolov1.evaluation.tables import overlapping, rank_in_group
from yolov1.evaluation.voc import MATCH_IOU, Matching

KINDS = ("correct", "localisation", "similar", "other", "background")
VOC_SIMILAR = (
    ("bird", "cat", "cow", "dog", "horse", "sheep", "person"),
    ("aeroplane", "bicycle", "boat", "bus", "car", "motorbike", "train"),
    ("chair", "diningtable", "sofa"),
    ("aeroplane", "bird"),
)

_TOUCHING_IOU = 0.1


def similarity(class_names: Sequence[str], groups: Sequence[Sequence[str]] | None) -> Flags:
    """(classes, classes): whether two classes share a group. VOC's groups if None."""
    similar = np.zeros((len(class_names), len(class_names)), dtype=bool)
    for group in VOC_SIMILAR if groups is None else groups:
        if isinstance(group, str):
            raise YoloError("expected groups of similar classes, such as [['cat', 'dog']]")
        ids = match_classes(group, class_names)
        if groups is not None and (ids < 0).any():
            raise YoloError(
                f"the data set has no class '{group[int(ids.argmin())]}' to call similar"
            )
        similar[np.ix_(ids[ids >= 0], ids[ids >= 0])] = True
    return similar


def kinds_of(matching: Matching, rows: Ints, similar: Flags) -> Ints:
    """For these detections, an index into `KINDS`. A second box on one object is localisation."""
    found, truth = matching.found[rows], matching.truth
    left, right, _ = overlapping(found, truth, _TOUCHING_IOU, same_class=False)
    own, touched = found.class_ids[left], truth.class_ids[right]
    kinds = np.full(len(rows), KINDS.index("background"))
    np.minimum.at(kinds, left, np.select([own == touched, similar[own, touched]], [1, 2], 3))
    kinds[(matching.matched[rows] >= 0) | matching.neutral[rows]] = KINDS.index("correct")
    return kinds


def error_shares(matching: Matching, similar: Flags) -> dict[str, float]:
    """Among each class's N best detections, N being its objects; averaged over the classes."""
    class_ids = matching.found.class_ids
    rows = np.flatnonzero(
        rank_in_group(class_ids) < matching.truth.counts(matching.classes)[class_ids]
    )
    tally = np.zeros((matching.classes, len(KINDS)))
    np.add.at(tally, (class_ids[rows], kinds_of(matching, rows, similar)), 1)
    tally = tally[tally.any(axis=1)]
    shares = (tally / tally.sum(axis=1, keepdims=True)).sum(axis=0) / max(len(tally), 1)
    return dict(zip(KINDS, shares.tolist(), strict=True))


def false_detections(matching: Matching, conf: float) -> Ints:
    return np.flatnonzero(
        (matching.found.scores > conf) & (matching.matched < 0) & ~matching.neutral
    )


def missed_objects(matching: Matching, conf: float) -> Ints:
    hits = matching.matched[matching.found.scores > conf]
    return np.setdiff1d(np.flatnonzero(~matching.truth.ignored), hits)


def confusion(matching: Matching, conf: float) -> Ints:
    """Counts by (true class, predicted class). The last row and column are the background."""
    false, missed = (
        matching.found[false_detections(matching, conf)],
        matching.truth[missed_objects(matching, conf)],
    )
    matrix = np.zeros((matching.classes + 1, matching.classes + 1), dtype=int)
    hits = matching.found.class_ids[(matching.found.scores > conf) & (matching.matched >= 0)]
    np.add.at(matrix, (hits, hits), 1)

    # A missed object under a false detection was taken for that class.
    pairs = overlapping(false, missed, MATCH_IOU, same_class=False).best_for_each_left()
    pairs = pairs.where(np.argsort(-false.scores[pairs.left], kind="stable"))
    pairs = pairs.where(np.unique(pairs.right, return_index=True)[1])
    np.add.at(matrix, (missed.class_ids[pairs.right], false.class_ids[pairs.left]), 1)
    np.add.at(matrix[-1], np.delete(false.class_ids, pairs.left), 1)
    np.add.at(matrix[:, -1], np.delete(missed.class_ids, pairs.right), 1)
    return matrix
