"""The paper's sum-squared loss (equation 3), with Darknet's answers to what it leaves open."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from yolov1.networks.prediction import RawGrid, decode_boxes, grid_size
from yolov1.training.augment import Objects
from yolov1.training.overlap import iou


@dataclass(frozen=True)
class PaperLoss:
    coord: float = 5.0
    noobj: float = 0.5
    obj: float = 1.0
    classes: float = 1.0
    confidence_aims_at_iou: bool = True

    def __call__(self, raw: RawGrid, objects: Objects) -> dict[str, Tensor]:
        """The five terms, each as half its mean over the images.

        Darknet's step is half the gradient of the paper's loss, and the paper's learning rates
        and weight decay belong to that step.
        """
        images, cells, slots = raw.confidences.shape
        grid = grid_size(raw.grid, raw.boxes.device)
        centre = (objects.xyxy[:, :2] + objects.xyxy[:, 2:]) / 2 * grid
        size = objects.xyxy[:, 2:] - objects.xyxy[:, :2]
        corner = torch.minimum(centre.floor(), grid - 1)  # a centre on the far edge: the last cell
        cell = objects.image * cells + (corner[:, 1] * grid[0] + corner[:, 0]).long()
        owns = _first_in_each_cell(cell, images * cells)

        slot, overlap = _responsible(decode_boxes(raw, "linear").flatten(0, 1)[cell], objects.xyxy)
        box = raw.boxes.flatten(0, 1)[cell, slot]
        confidences = raw.confidences.flatten()
        place = cell * slots + slot
        empty = 1 - torch.zeros_like(confidences).index_add(0, place, owns)
        aim = overlap if self.confidence_aims_at_iou else 1
        predicted_classes = raw.classes.flatten(0, 1)[cell]
        classes = functional.one_hot(objects.class_ids, raw.classes.shape[-1])

        errors = {
            "xy": self.coord * (box[:, :2] - (centre - corner)).square().sum(1) * owns,
            "wh": self.coord * (box[:, 2:] - size.sqrt()).square().sum(1) * owns,
            "object": self.obj * (confidences[place] - aim).square() * owns,
            "no_object": self.noobj * confidences.square() * empty,
            "class": self.classes * (predicted_classes - classes).square().sum(1) * owns,
        }
        return {name: error.sum() / (2 * images) for name, error in errors.items()}


def _first_in_each_cell(cell: Tensor, cells: int) -> Tensor:
    """1 for the object that keeps its cell, and 0 for later ones: a cell learns one object."""
    order = torch.arange(len(cell), device=cell.device)
    first = cell.new_full((cells,), len(cell)).scatter_reduce(0, cell, order, "amin")
    return (first[cell] == order).float()


@torch.no_grad()
def _responsible(predicted: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The predictor with the highest IoU or, if none overlaps, the nearest; and that IoU."""
    overlap, best = iou(predicted, truth[:, None]).max(1)
    low, high = (predicted - truth[:, None]).split(2, -1)
    distance = ((low + high) / 2).square().sum(-1) + (high - low).square().sum(-1)
    return torch.where(overlap > 0, best, distance.argmin(1)), overlap
