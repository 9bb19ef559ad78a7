"""Sound labels from which a run would still learn little."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from yolov1.datasets import statistics
from yolov1.datasets.dataset import Problem, Sample

_LEAST_MEDIAN_PX = 8  # half a cell


def hard_to_learn(
    path: Path,
    train: Sequence[Sample],
    val: Sequence[Sample],
    class_names: Sequence[str],
    input_px: int,
) -> Iterator[Problem]:
    learned, scored = (statistics.boxes_per_class(s, len(class_names)) for s in (train, val))
    if not learned.any():
        return
    for class_id in np.flatnonzero((learned == 0) & (scored > 0)).tolist():
        message = f"'{class_names[class_id]}' has boxes in 'val', but none in 'train' to learn from"
        yield Problem("warning", path, None, message)

    sides = statistics.object_sides(train)
    if len(sides) and (median_px := np.median(sides) * input_px) < _LEAST_MEDIAN_PX:
        message = (
            f"half of the objects span {median_px:.1f} pixels or less at an input of {input_px}: "
            "train on crops and detect with --tile, or raise --size"
        )
        yield Problem("warning", path, None, message)
