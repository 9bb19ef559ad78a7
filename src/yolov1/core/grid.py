"""From a network's per-cell prediction to detections."""

from typing import NamedTuple

import numpy as np

from yolov1.core.arrays import Floats
from yolov1.core.boxes import by_column, nms
from yolov1.core.detections import Detections
from yolov1.core.voting import Voting, soften, vote, weigh_context

_LEAST_VOTE = 0.001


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
    voting: Voting | None = None,
) -> Detections:
    """Class-specific scores (the paper's equation 1) above `conf`, after per-class NMS."""
    least = conf / voting.rules.largest_rise if voting and voting.soft else conf
    # Most boxes cannot reach the threshold with any class, and are not multiplied out.
    # Magnitudes, because the paper's linear outputs can make a score of two negative values.
    ceiling = np.abs(grid.confidences) * np.abs(grid.class_probabilities).max()
    cells, slots = np.nonzero(ceiling > (min(least, _LEAST_VOTE) if voting else least))
    xyxy = by_column(grid.boxes[cells, slots])
    scores = grid.confidences[cells, slots, None] * grid.class_probabilities[cells]
    rows, class_ids = np.nonzero(scores > least)
    kept = nms(xyxy[rows], scores[rows, class_ids], class_ids, iou)
    rows, class_ids = rows[kept], class_ids[kept]
    found = Detections(xyxy[rows], scores[rows, class_ids], class_ids, class_names)
    if voting and len(found):
        found = vote(found, xyxy, scores, voting, slots=grid.confidences.shape[1])
        kept = nms(found.xyxy, found.scores, found.class_ids, iou)  # boxes may have come together
        found = soften(found[kept], voting.rules) if voting.soft else found[kept]
        found = weigh_context(found[found.scores > conf], xyxy, scores, voting.rules)
        best_first = np.argsort(-found.scores, kind="stable")
        found = found[best_first[found.scores[best_first] > conf]]
    xyxy_px = found.xyxy.clip(0, 1) * np.array(size_px * 2, dtype=np.float32)
    return Detections(xyxy_px, found.scores, found.class_ids, class_names)
