"""The default network's layers after the backbone: three feature maps folded into one grid."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from yolov1.networks.prediction import RawGrid

_GRID_WIDTH = 128
_CONTEXT_WIDTH = 192
_BOX_WIDTH = 64
_EMPTY_CELL_LOGIT = -5.5  # nearly every cell is empty, so training starts from that guess


def _conv(inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    # Plain convolutions and ReLU: these gain the most from int8.
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Neck(nn.Module):
    def __init__(self, channels: list[int], boxes_per_cell: int, classes: int) -> None:
        super().__init__()
        fine, middle, coarse = channels
        self.from_fine = _conv(fine, _GRID_WIDTH, 3, stride=2)
        self.from_middle = _conv(middle, _GRID_WIDTH, 1)
        self.from_coarse = _conv(coarse, _CONTEXT_WIDTH, 1)
        # Dilation lets a cell see all of a large object, as the paper's connected layers do.
        self.context = nn.ModuleList(
            _conv(_CONTEXT_WIDTH, _CONTEXT_WIDTH, 3, dilation=dilation) for dilation in (1, 2, 3)
        )
        self.from_context = _conv(_CONTEXT_WIDTH, _GRID_WIDTH, 1)
        self.fuse = _conv(_GRID_WIDTH, _GRID_WIDTH, 3)
        self.where = nn.Sequential(
            _conv(_GRID_WIDTH, _BOX_WIDTH, 3), _conv(_BOX_WIDTH, _BOX_WIDTH, 3)
        )
        self.what = _conv(_GRID_WIDTH, _GRID_WIDTH, 3)
        self.boxes = nn.Conv2d(_BOX_WIDTH, 4 * boxes_per_cell, 1)
        self.confidences = nn.Conv2d(_GRID_WIDTH, boxes_per_cell, 1)
        self.classes = nn.Conv2d(_GRID_WIDTH, classes, 1)
        with torch.no_grad():
            self.boxes.weight.mul_(0.1)
            self.confidences.get_parameter("bias").fill_(_EMPTY_CELL_LOGIT)

    def forward(self, maps: list[Tensor], grid: tuple[int, int]) -> RawGrid:
        fine, middle, coarse = maps
        context = self.from_coarse(coarse)
        for layer in self.context:
            context = context + layer(context)
        features = self.fuse(
            _on_grid(self.from_fine(fine), grid)
            + _on_grid(self.from_middle(middle), grid)
            + _on_grid(self.from_context(context), grid)
        )
        what = self.what(features)
        return RawGrid(
            _by_cell(self.boxes(self.where(features))).unflatten(2, (-1, 4)),
            _by_cell(self.confidences(what)),
            _by_cell(self.classes(what)),
            grid,
            (features, context),
        )


def _on_grid(features: Tensor, grid: tuple[int, int]) -> Tensor:
    columns, rows = grid
    if features.shape[2:] == (rows, columns):
        return features
    return functional.interpolate(features, size=(rows, columns))


def _by_cell(outputs: Tensor) -> Tensor:
    return outputs.permute(0, 2, 3, 1).flatten(1, 2).float()
