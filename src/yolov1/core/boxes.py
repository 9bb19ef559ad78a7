"""Box geometry. A box is `xyxy`: left, top, right, bottom, in continuous 0-based coordinates."""

import numpy as np

from yolov1.core.arrays import Floats, Ints

_NMS_BLOCK = 256


def by_column(xyxy: Floats) -> Floats:
    """The same boxes with each coordinate in one run of memory, where NumPy can use SIMD."""
    return np.asfortranarray(xyxy)


def area(xyxy: Floats) -> Floats:
    return (xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1])


def intersection(a: Floats, b: Floats) -> Floats:
    """The shared area of boxes whose leading dimensions broadcast."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union; `iou(a[:, None], b)` gives every pair. Empty boxes give 0."""
    shared = intersection(a, b)
    return shared / np.maximum(area(a) + area(b) - shared, 1e-30)


def nms(xyxy: Floats, scores: Floats, class_ids: Ints, iou_limit: float) -> Ints:
    """Indices of the boxes that survive per-class suppression, best first.

    A kept box removes each later box of its class that overlaps it by more than `iou_limit`.
    Of equal scores, the earlier box comes first.
    """
    order = np.argsort(-scores, kind="stable")
    if len(order) < 2:
        return order
    groups = [order]
    if len(order) > _NMS_BLOCK:  # pairs of different classes would now cost more than a loop
        groups = [order[class_ids[order] == class_id] for class_id in np.unique(class_ids)]
    kept = np.zeros(len(order), dtype=bool)
    for waiting in groups:
        # Blocks keep the overlap matrix small, and most boxes fall to the first of them.
        while len(waiting):
            block = waiting[:_NMS_BLOCK]
            apart = iou(xyxy[block, None], by_column(xyxy[waiting])) <= iou_limit
            apart |= class_ids[block, None] != class_ids[waiting]
            alive = np.ones(len(waiting), dtype=bool)
            for row, index in enumerate(block.tolist()):
                if alive[row]:
                    kept[index] = True
                    alive &= apart[row]
            waiting = waiting[_NMS_BLOCK:][alive[_NMS_BLOCK:]]
    return order[kept[order]]
