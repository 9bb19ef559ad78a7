"""Box voting (Gidaris and Komodakis, 2015), for models in which ten cells learn each object.

NMS keeps one of the many boxes that these cells predict. Their mean fits better, and a box that
stands alone is more often wrong than one with company.
"""

from dataclasses import replace

import numpy as np

from yolov1.core.arrays import Floats
from yolov1.core.boxes import iou
from yolov1.core.detections import Detections

_AGREEMENT_IOU = 0.5
_CELLS_FOR_A_FULL_SCORE = 5
_BLOCK = 256  # keeps the overlap matrix small


def vote(found: Detections, xyxy: Floats, scores: Floats, boxes_per_cell: int) -> Detections:
    """`xyxy` and `scores`, (voters, classes), are the boxes before NMS. No score rises."""
    means, support = found.xyxy.copy(), np.zeros_like(found.scores)
    for start in range(0, len(found), _BLOCK):
        rows = slice(start, start + _BLOCK)
        agrees = iou(found.xyxy[rows, None], xyxy) > _AGREEMENT_IOU
        weights = agrees * scores.T[found.class_ids[rows]]
        support[rows] = total = weights.sum(axis=1)
        sums = np.einsum("bv,vk->bk", weights, xyxy)  # matmul would start threads of its own
        np.divide(sums, total[:, None], out=means[rows], where=total[:, None] > 0)
    support /= _CELLS_FOR_A_FULL_SCORE * boxes_per_cell
    lowered = np.minimum(found.scores, np.sqrt(found.scores * support))
    return replace(found, xyxy=means, scores=lowered)
