"""Small objects in large pictures: detect in overlapping tiles of several sizes, and merge."""

import math
from collections.abc import Sequence

import numpy as np

from yolov1.core.boxes import nms
from yolov1.core.detections import Detections

type Window = tuple[int, int, int, int]

_SMALLEST_TILE = 1.25  # times the network's input
_GROWTH = 2
_EDGE_SHARE = 0.01  # of the tile: a box that ends this near its edge may be cut
_LEAST_SIDE = 0.1  # of a larger tile: the smaller tiles have seen such an object whole, and better


def tile_windows(size_px: tuple[int, int], input_side_px: int) -> list[Window]:
    """Tiles that overlap by half, in sizes that double, and last the whole picture.

    An object of up to half a tile's side is therefore whole in one tile of that size.
    """
    windows = []
    side = round(_SMALLEST_TILE * input_side_px)
    while side * 1.25 < max(size_px):
        lefts, tops = (_starts(length, side) for length in size_px)
        windows += [
            (x, y, min(x + side, size_px[0]), min(y + side, size_px[1]))
            for y in tops
            for x in lefts
        ]
        side *= _GROWTH
    return [*windows, (0, 0, *size_px)]


def _starts(length: int, side: int) -> list[int]:
    spare = max(0, length - side)
    return [round(start) for start in np.linspace(0, spare, 1 + math.ceil(2 * spare / side))]


def merge_tiles(windows: Sequence[Window], results: Sequence[Detections], iou: float) -> Detections:
    """`results` are in their own windows' pixels."""
    whole, finest = np.array(windows[-1]), _side(windows[0])
    parts = []
    for window, found in zip(windows, results, strict=True):
        xyxy = found.xyxy + np.array(window[:2] * 2, dtype=np.float32)
        at_edge = np.abs(xyxy - window) < _EDGE_SHARE * _side(window)
        kept = ~(at_edge & (whole != window)).any(axis=1)
        if _side(window) > finest:
            kept &= (xyxy[:, 2:] - xyxy[:, :2]).max(axis=1) >= _LEAST_SIDE * _side(window)
        parts.append((xyxy[kept], found.scores[kept], found.class_ids[kept]))
    xyxy, scores, class_ids = map(np.concatenate, zip(*parts, strict=True))
    merged = Detections(xyxy, scores, class_ids, results[0].class_names)
    return merged[nms(xyxy, scores, class_ids, iou)]


def _side(window: Window) -> int:
    return max(window[2] - window[0], window[3] - window[1])
