"""Box voting (Gidaris and Komodakis, 2015), for models in which ten cells learn each object.

NMS keeps one of the many boxes that these cells predict. Their mean fits better, and a box that
stands alone is more often wrong than one with company. So is one that overlaps a better box, and a
doubtful one among boxes of its size that name another class, such as a cow in a flock of sheep.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from yolov1.core.arrays import Floats
from yolov1.core.boxes import area, iou
from yolov1.core.detections import Detections

_FADING = 0.3
_LIKE_AREA = 2  # a factor. Without this limit, a blood smear's red cells outvote its platelets
_BLOCK = 256  # keeps the overlap matrix small


class Rules(NamedTuple):
    agreement_iou: float
    support_power: float
    votes_per_cell: float
    """The most that is expected for each cell that a box covers: few learn a small object."""
    fading_from_iou: float
    largest_rise: float
    context_weight: float


# A model keeps the rules under which its threshold was chosen.
RULES = {1: Rules(0.5, 0.5, math.inf, 0.45, 1.3, 0), 2: Rules(0.55, 0.7, 2, 0, 1.7, 0.5)}


class Voting(NamedTuple):
    full_vote: int
    grid: tuple[int, int]
    rules: Rules
    soft: bool = False


def vote(found: Detections, xyxy: Floats, scores: Floats, voting: Voting, slots: int) -> Detections:
    """`xyxy` and `scores`, (voters, classes), are the boxes before NMS, `slots` to a cell.

    A box keeps its score if a full vote of cells agrees as strongly. None rises.
    """
    rules, means, support = voting.rules, found.xyxy.copy(), np.zeros_like(found.scores)
    for start in range(0, len(found), _BLOCK):
        rows = slice(start, start + _BLOCK)
        agrees = iou(found.xyxy[rows, None], xyxy) > rules.agreement_iou
        weights = agrees * scores.T[found.class_ids[rows]]
        support[rows] = total = weights.sum(axis=1)
        sums = np.einsum("bv,vk->bk", weights, xyxy)  # matmul would start threads of its own
        np.divide(sums, total[:, None], out=means[rows], where=total[:, None] > 0)
    sides = (means[:, 2:] - means[:, :2]) * np.array(voting.grid, means.dtype)
    cells = np.minimum(voting.full_vote, rules.votes_per_cell * sides.clip(min=1).prod(axis=1))
    full_support = cells * slots * found.scores
    company = np.minimum(support, full_support) / full_support
    return replace(found, xyxy=means, scores=found.scores * company**rules.support_power)


def soften(found: Detections, rules: Rules) -> Detections:
    """Lower each score by its box's overlap with a better one (Soft-NMS; Bodla et al., 2017).

    Voting and this lower nearly all scores. They are then raised, in the same order, so that one
    threshold suits a model with and without voting.
    """
    found = found[np.argsort(found.class_ids, kind="stable")]  # so that rivals stand together
    nearest = np.zeros_like(found.scores)
    for start in range(0, len(found), _BLOCK):
        first = int(found.class_ids.searchsorted(found.class_ids[start]))
        rows, rivals = slice(start, start + _BLOCK), slice(first, start + _BLOCK)
        overlaps = iou(found.xyxy[rows, None], found.xyxy[rivals])
        overlaps *= found.class_ids[rows, None] == found.class_ids[rivals]
        nearest[rows] = np.tril(overlaps, start - first - 1).max(axis=1)
    nearest[nearest <= rules.fading_from_iou] = 0
    scores = 1 - (1 - found.scores * np.exp(-(nearest**2) / _FADING)) ** rules.largest_rise
    return replace(found, scores=scores)


def weigh_context(found: Detections, xyxy: Floats, scores: Floats, rules: Rules) -> Detections:
    """Lower each score as far as it is in doubt and voters of its box's size name other classes."""
    if not rules.context_weight:
        return found
    areas, own_areas = area(xyxy), area(found.xyxy)[:, None]
    confidences, share = scores.sum(axis=1), np.ones_like(found.scores)
    for start in range(0, len(found), _BLOCK):
        rows = slice(start, start + _BLOCK)
        alike = (areas > own_areas[rows] / _LIKE_AREA) & (areas < own_areas[rows] * _LIKE_AREA)
        for_class = np.einsum("bv,bv->b", alike, scores.T[found.class_ids[rows]])
        for_any = np.einsum("bv,v->b", alike, confidences)
        np.divide(for_class, for_any, out=share[rows], where=for_any > 0)
    doubt = (1 - share) * (1 - found.scores)
    return replace(found, scores=found.scores * (1 - rules.context_weight * doubt))
