"""Matching and average precision by the rules of the PASCAL VOC devkit."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from yolov1.core.arrays import Flags, Floats, Ints
from yolov1.evaluation.tables import Found, Truth, class_slices, group_starts, overlapping

MATCH_IOU = 0.5


class Curve(NamedTuple):
    """Precision and recall after each detection, best first."""

    scores: Floats
    precision: Floats
    recall: Floats

    @classmethod
    def of(cls, scores: Floats, hits: Flags, objects: int) -> Curve:
        found = np.cumsum(hits)
        return cls(scores, found / np.arange(1, len(hits) + 1), found / max(objects, 1))

    @property
    def envelope(self) -> Floats:
        """The best precision at each recall or beyond."""
        return np.maximum.accumulate(self.precision[::-1])[::-1]

    def precision_at(self, recalls: Floats) -> Floats:
        return np.append(self.envelope, 0)[np.searchsorted(self.recall, recalls)]

    def eleven_point_ap(self) -> float:
        """VOC 2007. Dividing gives exact tenths; steps of 0.1 would miss a recall of just 0.3."""
        return float(self.precision_at(np.arange(11) / 10).mean())

    def all_point_ap(self) -> float:
        """VOC 2010 and later."""
        return float(self.envelope @ np.diff(self.recall, prepend=0))

    def best_f1(self) -> OperatingPoint:
        if not self.recall.any():
            return OperatingPoint(0.0, 0.0, 0.0, 0.0)
        f1 = 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-30)
        next_scores = np.append(self.scores[1:], min(self.scores[-1], 0))
        f1[:-1][next_scores[:-1] == self.scores[:-1]] = 0  # no threshold parts equal scores
        best = f1.argmax()
        conf = (self.scores[best] + next_scores[best]) / 2
        return OperatingPoint(
            *map(float, (conf, f1[best], self.precision[best], self.recall[best]))
        )


class OperatingPoint(NamedTuple):
    conf: float
    f1: float
    precision: float
    recall: float


@dataclass(frozen=True, eq=False)
class Matching:
    found: Found
    """Ranked."""
    truth: Truth
    classes: int
    matched: Ints
    """The object that each detection found, or -1."""
    neutral: Flags
    """Detections of difficult objects and crowds, which are neither true nor false."""

    @cached_property
    def curves(self) -> list[Curve]:
        """One for each class."""
        rows, objects = np.arange(len(self.found)), self.truth.counts(self.classes)
        slices = class_slices(self.found, self.classes)
        return [self._curve(rows[part], count) for part, count in zip(slices, objects, strict=True)]

    def overall_curve(self) -> Curve:
        """All classes under one threshold."""
        rows = np.argsort(-self.found.scores, kind="stable")
        return self._curve(rows, int((~self.truth.ignored).sum()))

    def _curve(self, rows: Ints, objects: int) -> Curve:
        rows = rows[~self.neutral[rows]]
        return Curve.of(self.found.scores[rows], self.matched[rows] >= 0, objects)


def match(found: Found, truth: Truth, classes: int) -> Matching:
    """Each detection tries only the object that it overlaps most, which the best one keeps."""
    found = found.ranked()
    tried = overlapping(found, truth, MATCH_IOU).best_for_each_left()
    neutral = np.zeros(len(found), dtype=bool)
    neutral[tried.left] = truth.ignored[tried.right]

    claims = tried.where(~neutral[tried.left])
    claims = claims.where(np.argsort(claims.right, kind="stable"))
    winners = claims.where(group_starts(claims.right))
    matched = np.full(len(found), -1)
    matched[winners.left] = winners.right

    crowds = truth[truth.crowd]  # VOC has none; as in COCO, they excuse what lies inside them
    in_crowd = overlapping(found, crowds, MATCH_IOU, regions=crowds.crowd).left
    neutral[in_crowd] |= matched[in_crowd] < 0
    return Matching(found, truth, classes, matched, neutral)
