"""The YOLOv1 prediction that every network ends in, and its decoding."""

from typing import NamedTuple

import torch
from torch import Tensor

from yolov1.core.spec import Encoding

TYPICAL_BOX_CELLS = 6.0  # the side of a box whose raw size is 0


class RawGrid(NamedTuple):
    """A network's last layer for a batch, by cell. Cells run row by row."""

    boxes: Tensor
    """(N, cells, B, 4)"""
    confidences: Tensor
    """(N, cells, B)"""
    classes: Tensor
    """(N, cells, C)"""
    grid: tuple[int, int]
    """Columns and rows."""
    hidden: tuple[Tensor, ...] = ()
    """The maps that a teacher may shape, finest first."""


def split_darknet_vector(vector: Tensor, grid: tuple[int, int], boxes_per_cell: int) -> RawGrid:
    """Darknet's order is three blocks: all class values, all confidences, all boxes."""
    cells = grid[0] * grid[1]
    slots = cells * boxes_per_cell
    classes, confidences, boxes = vector.split([vector.shape[1] - 5 * slots, slots, 4 * slots], 1)
    return RawGrid(
        boxes.unflatten(1, (cells, boxes_per_cell, 4)),
        confidences.unflatten(1, (cells, boxes_per_cell)),
        classes.unflatten(1, (cells, -1)),
        grid,
    )


def grid_size(grid: tuple[int, int], device: torch.device) -> Tensor:
    # Made on the device: a CUDA graph cannot record a copy from the host.
    return torch.stack([torch.full((), float(side), device=device) for side in grid])


def cell_corners(grid: tuple[int, int], device: torch.device) -> Tensor:
    """(cells, 2): the column and row of each cell."""
    columns, rows = (torch.arange(side, dtype=torch.float32, device=device) for side in grid)
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1).flatten(0, 1)


def decode_boxes(raw: RawGrid, encoding: Encoding) -> Tensor:
    """(N, cells, B, 4): xyxy as fractions of the picture."""
    cells = grid_size(raw.grid, raw.boxes.device)
    corners = cell_corners(raw.grid, raw.boxes.device)[:, None]
    offset, size = raw.boxes.split(2, dim=-1)
    if encoding == "linear":  # section 2.2: an offset in the cell, and the root of the size
        centre, size = (corners + offset) / cells, size * size
    else:
        # Sizes count in cells, so that one set of weights serves any input size. The offset is
        # in quarters of the box, so that a cell may speak for a neighbour's large object.
        size = size.clamp(max=5).exp() * (TYPICAL_BOX_CELLS / cells)
        centre = (corners + 0.5) / cells + offset * size / 4
    return torch.cat([centre - size / 2, centre + size / 2], dim=-1)


def decode(raw: RawGrid, encoding: Encoding) -> tuple[Tensor, Tensor, Tensor]:
    """Boxes, confidences and class probabilities: a batch of `core.grid.GridPrediction`."""
    boxes = decode_boxes(raw, encoding)
    if encoding == "linear":
        return boxes, raw.confidences, raw.classes
    return boxes, raw.confidences.sigmoid(), raw.classes.softmax(dim=-1)
