"""From a network's per-cell prediction to detections."""

from typing import NamedTuple

import numpy as np

from yolov1.core.arrays import Floats
from yolov1.core.boxes import nms
from yolov1.core.detections import Detections


class GridPrediction(NamedTuple):
    """What every network gives for one picture. Cells run row by row."""

    boxes: Floats
    """(cells, B, 4): xyxy as fractions of the picture, not clipped."""
    confidences: Floats
    """(cells, B): Pr(object) x IoU."""
    class_probabilities: Floats
    """(cells, classes): Pr(class | object)."""


def select(
    grid: GridPrediction,
    size_px: tuple[int, int],
    class_names: tuple[str, ...],
    conf: float,
    iou: float,
) -> Detections:
    """Class-specific scores (the paper's equation 1) above `conf`, after per-class NMS."""
    # Most boxes cannot reach the threshold with any class, and are not multiplied out.
    # Magnitudes, because the paper's linear outputs can make a score of two negative values.
    ceiling = np.abs(grid.confidences) * np.abs(grid.class_probabilities).max()
    cells, slots = np.nonzero(ceiling > conf)
    all_scores = grid.confidences[cells, slots, None] * grid.class_probabilities[cells]
    rows, class_ids = np.nonzero(all_scores > conf)
    xyxy, scores = grid.boxes[cells[rows], slots[rows]], all_scores[rows, class_ids]
    kept = nms(xyxy, scores, class_ids, iou)
    xyxy_px = xyxy[kept].clip(0, 1) * np.array(size_px * 2, dtype=np.float32)
    return Detections(xyxy_px, scores[kept], class_ids[kept], class_names)
