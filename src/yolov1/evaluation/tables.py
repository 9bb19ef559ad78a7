"""A whole split's objects and detections as flat arrays, and the overlaps between the two."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from yolov1.core.arrays import Flags, Floats, Ints
from yolov1.core.boxes import area, intersection, iou
from yolov1.core.detections import Detections
from yolov1.datasets.dataset import Sample

_PAIRS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Boxes:
    image: Ints
    """The index of each box's picture."""
    xyxy: Floats
    class_ids: Ints

    def __len__(self) -> int:
        return len(self.image)

    def __getitem__(self, rows: Ints | Flags) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def groups(self, by_class: bool = True) -> Ints:
        """A key that is equal for the boxes of one picture and, `by_class`, of one class."""
        return self.image.astype(np.int64) << 32 | self.class_ids * by_class


@dataclass(frozen=True, eq=False)
class Truth(Boxes):
    ignored: Flags
    crowd: Flags
    areas: Floats

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Self:
        columns = ("xyxy", "class_ids", "ignored", "crowd", "areas")
        return cls(**_stack(samples, columns))

    def counts(self, classes: int) -> Ints:
        """The objects of each class that a detector is asked to find."""
        return np.bincount(self.class_ids[~self.ignored], minlength=classes)


@dataclass(frozen=True, eq=False)
class Found(Boxes):
    scores: Floats

    @classmethod
    def of(cls, detections: Sequence[Detections]) -> Self:
        return cls(**_stack(detections, ("xyxy", "class_ids", "scores")))

    def ranked(self) -> Self:
        """By class, and within it best first. Equal scores keep their order."""
        return self[np.lexsort((-self.scores, self.class_ids))]


def _stack(pictures: Sequence[Sample | Detections], names: Sequence[str]) -> dict[str, Any]:
    columns = {name: np.concatenate([getattr(p, name) for p in pictures]) for name in names}
    image = np.repeat(np.arange(len(pictures)), [len(picture.xyxy) for picture in pictures])
    return {**columns, "image": image, "xyxy": columns["xyxy"].astype(float)}


class Pairs(NamedTuple):
    """Rows of two tables, and how much they overlap."""

    left: Ints
    right: Ints
    overlap: Floats

    def where(self, rows: Ints | Flags) -> Pairs:
        return Pairs(self.left[rows], self.right[rows], self.overlap[rows])

    def best_for_each_left(self) -> Pairs:
        """The largest overlap of each left row; of equal ones, that with the first right row."""
        ordered = self.where(np.lexsort((self.right, -self.overlap, self.left)))
        return ordered.where(group_starts(ordered.left))


def overlapping(
    left: Boxes,
    right: Boxes,
    least: float,
    *,
    same_class: bool = True,
    regions: Flags | None = None,
) -> Pairs:
    """The pairs in one picture whose IoU is at least `least`, in order of both rows.

    Against `regions` among the right rows, overlap is the share of the left box that lies inside.
    """
    left_keys, right_keys = left.groups(same_class), right.groups(same_class)
    order = np.argsort(right_keys, kind="stable")
    first = np.searchsorted(right_keys[order], left_keys, side="left")
    counts = np.searchsorted(right_keys[order], left_keys, side="right") - first
    parts = []
    for rows in np.array_split(np.arange(len(left)), 1 + int(counts.sum()) // _PAIRS_AT_ONCE):
        lefts = np.repeat(rows, counts[rows])
        rights = order[first[lefts] + rank_in_group(lefts)]
        a, b = left.xyxy[lefts], right.xyxy[rights]
        overlap = iou(a, b)
        if regions is not None:
            inside = intersection(a, b) / np.maximum(area(a), 1e-30)
            overlap = np.where(regions[rights], inside, overlap)
        parts.append(Pairs(lefts, rights, overlap).where(overlap >= least))
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def group_starts(keys: NDArray[Any]) -> Ints:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.concatenate([np.ones(min(len(keys), 1), bool), keys[1:] != keys[:-1]]))


def rank_in_group(keys: NDArray[Any]) -> Ints:
    """0, 1, 2, ... within each run of equal keys."""
    starts = group_starts(keys)
    return np.arange(len(keys)) - np.repeat(starts, np.diff(starts, append=len(keys)))


def class_slices(ranked: Found, classes: int) -> list[slice]:
    bounds = np.searchsorted(ranked.class_ids, np.arange(classes + 1)).tolist()
    return list(map(slice, bounds[:-1], bounds[1:], strict=True))
