"""Object sizes, and the input size and grid that suit them."""

from collections.abc import Sequence

import numpy as np

from yolov1.core.arrays import Floats, Ints
from yolov1.core.boxes import area
from yolov1.datasets.dataset import Sample

_INPUT_SIDES_PX = (320, 384, 448, 512)
_SMALL_QUANTILE = 0.15
_SMALL_OBJECT_PX = 24  # a cell and a half


def boxes_per_class(samples: Sequence[Sample], classes: int) -> Ints:
    ids = np.concatenate([np.empty(0, int), *(sample.class_ids for sample in samples)])
    return np.bincount(ids, minlength=classes)


def object_sides(samples: Sequence[Sample]) -> Floats:
    """The side of a square as large as each object, as a fraction of the picture's side."""
    areas = [area(sample.xyxy_fractions[~sample.ignored]) for sample in samples]
    return np.sqrt(np.concatenate([np.empty(0), *areas]))


def suitable_input_side(samples: Sequence[Sample]) -> int:
    """The smallest input at which all but the smallest objects are easy to see."""
    sides = object_sides(samples)
    small = float(np.quantile(sides, _SMALL_QUANTILE)) if len(sides) else 1.0
    longest_px = max((max(sample.size_px) for sample in samples), default=0)
    enough = (s for s in _INPUT_SIDES_PX if s * small >= _SMALL_OBJECT_PX or s >= 2 * longest_px)
    return next(enough, _INPUT_SIDES_PX[-1])


def objects_sharing_a_cell(samples: Sequence[Sample], grid_side: int) -> int:
    """How many objects have their centre in a cell that another has taken."""
    sharing = 0
    for sample in samples:
        xyxy = sample.xyxy_fractions
        cells = ((xyxy[:, :2] + xyxy[:, 2:]) / 2 * grid_side).astype(int).clip(max=grid_side - 1)
        sharing += len(cells) - len(set(map(tuple, cells.tolist())))
    return sharing
