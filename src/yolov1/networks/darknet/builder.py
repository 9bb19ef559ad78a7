"""The one builder: checked layers from a `.cfg`'s sections."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import torch
from torch import nn

from yolov1.core import limits
from yolov1.core.errors import YoloError
from yolov1.networks.darknet import layers
from yolov1.networks.darknet.cfg import Section

type Shape = tuple[int, int, int]  # channels, height, width

_LATER_YOLOS = {"region": "YOLOv2", "reorg": "YOLOv2", "yolo": "YOLOv3 or later"}
# Options that change the result, at the only values that are built here.
_FIXED_OPTIONS = {
    "groups": 1, "dilation": 1, "binary": 0, "xnor": 0, "flipped": 0, "antialiasing": 0,
    "maxpool_depth": 0, "dontload": 0, "dontloadscales": 0,
}  # fmt: skip


class Detection(NamedTuple):
    side: int
    boxes_per_cell: int
    classes: int

    @property
    def outputs(self) -> int:
        return self.side**2 * (self.classes + 5 * self.boxes_per_cell)


def input_size(sections: list[Section]) -> tuple[int, int]:
    net = sections[0]
    if net.integer("channels", 3) != 3:
        raise net.error("channels must be 3")
    size = net.integer("width"), net.integer("height")
    if max(size) > limits.INPUT_SIDE_PX:
        raise net.error(f"width and height are past the limit of {limits.INPUT_SIDE_PX}")
    return size


def detection_of(sections: list[Section]) -> Detection:
    for section in reversed(sections):
        if section.kind in _LATER_YOLOS:
            raise section.error(f"belongs to {_LATER_YOLOS[section.kind]}; this is YOLOv1")
    last = sections[-1]
    if last.kind != "detection":
        raise last.error("is the last layer; a YOLOv1 network ends in [detection]")
    if last.integer("coords", 1) != 4 or not last.switch("sqrt") or last.switch("softmax"):
        raise last.error("must have coords=4, sqrt=1 and softmax=0, as in the paper")
    return Detection(last.integer("side", 7), last.integer("num", 1), last.integer("classes", 1))


def build_layers(sections: list[Section], shape: Shape) -> nn.Sequential:
    """The layers for inputs of this shape. All is checked before any memory is allocated."""
    if len(sections) - 1 > limits.CFG_LAYERS:
        raise YoloError(f"more layers than the limit of {limits.CFG_LAYERS}")
    with torch.device("meta"):
        _build(sections, shape)
    return _build(sections, shape)


def _build(sections: list[Section], shape: Shape) -> nn.Sequential:
    built, parameters = nn.Sequential(), 0
    for section in sections[1:-1]:
        if section.kind not in _BUILDERS:
            raise section.error(f"is not a layer of YOLOv1, which has {', '.join(_BUILDERS)}")
        for key in section.options:
            if key in ("stride_x", "stride_y") or (
                key in _FIXED_OPTIONS and section.integer(key, least=0) != _FIXED_OPTIONS[key]
            ):
                raise section.error(f"{key} is not an option of YOLOv1")
        if section.kind not in ("connected", "dropout") and any(
            isinstance(layer, layers.Connected) for layer in built
        ):
            raise section.error("needs a picture, and comes after a [connected] layer")
        layer, shape = _BUILDERS[section.kind](section, shape)
        parameters += sum(parameter.numel() for parameter in layer.parameters())
        _check_size(section, parameters)
        _check_size(section, *shape)
        built.append(layer)
    if sections[-1].kind == "detection" and math.prod(shape) != detection_of(sections).outputs:
        needed = detection_of(sections).outputs
        raise sections[-1].error(f"needs {needed} values, and gets {math.prod(shape)}")
    return built


def _check_size(section: Section, *shape: int) -> None:
    if min(shape) < 0 or (len(shape) > 1 and min(shape) == 0):
        raise section.error("has nothing left to work on: the input is too small")
    if math.prod(shape) > limits.NETWORK_VALUES:
        raise section.error(f"takes the network past the limit of {limits.NETWORK_VALUES:,} values")


def _activation(section: Section) -> str:
    name = str(section.options.get("activation", "logistic"))
    if name not in layers.ACTIVATIONS:
        raise section.error(f"activation {name:.20} is not one of {', '.join(layers.ACTIVATIONS)}")
    return name


def _window(section: Section, shape: Shape) -> tuple[int, int, int, Shape]:
    """Size, stride, padding and output of a convolutional or local layer."""
    filters, size, stride = (section.integer(key, 1) for key in ("filters", "size", "stride"))
    pad = size // 2 if section.switch("pad") else section.integer("padding", 0, least=0)
    height, width = ((side + 2 * pad - size) // stride + 1 for side in shape[1:])
    _check_size(section, filters, height, width)
    _check_size(section, filters, shape[0], size, size)
    return size, stride, pad, (filters, height, width)


def _convolutional(section: Section, shape: Shape) -> tuple[nn.Module, Shape]:
    size, stride, pad, output = _window(section, shape)
    norm, activation = section.switch("batch_normalize"), _activation(section)
    return layers.Convolution(shape[0], output[0], size, stride, pad, norm, activation), output


def _local(section: Section, shape: Shape) -> tuple[nn.Module, Shape]:
    size, stride, pad, output = _window(section, shape)
    if pad and size != 3:
        raise section.error("with padding is only well defined for size=3")
    return layers.Local(shape[0], output, size, stride, pad, _activation(section)), output


def _connected(section: Section, shape: Shape) -> tuple[nn.Module, Shape]:
    inputs, outputs = math.prod(shape), section.integer("output", 1)
    norm, activation = section.switch("batch_normalize"), _activation(section)
    return layers.Connected(inputs, outputs, norm, activation), (outputs, 1, 1)


def _maxpool(section: Section, shape: Shape) -> tuple[nn.Module, Shape]:
    channels, height, width = shape
    stride = section.integer("stride", 1)
    size = section.integer("size", stride)
    if section.integer("padding", size - 1, least=0) != size - 1:
        raise section.error("padding is not an option of YOLOv1")
    _check_size(section, channels, height + size, width + size)
    output = (channels, math.ceil(height / stride), math.ceil(width / stride))
    return layers.MaxPool(height, width, size, stride), output


def _avgpool(section: Section, shape: Shape) -> tuple[nn.Module, Shape]:
    return nn.AdaptiveAvgPool2d(1), (shape[0], 1, 1)


def _crop(section: Section, shape: Shape) -> tuple[nn.Module, Shape]:
    height, width = section.integer("crop_height"), section.integer("crop_width")
    if height > shape[1] or width > shape[2]:
        raise section.error("is larger than its input")
    top, left = (shape[1] - height) // 2, (shape[2] - width) // 2
    crop = layers.Crop(top, left, height, width, adjust=not section.switch("noadjust"))
    return crop, (shape[0], height, width)


def _dropout(section: Section, shape: Shape) -> tuple[nn.Module, Shape]:
    with suppress(ValueError):
        if 0 <= (probability := float(str(section.options.get("probability", 0.5)))) <= 1:
            return nn.Dropout(probability), shape
    raise section.error("probability must lie between 0 and 1")


_BUILDERS: dict[str, Callable[[Section, Shape], tuple[nn.Module, Shape]]] = {
    "convolutional": _convolutional,
    "local": _local,
    "connected": _connected,
    "maxpool": _maxpool,
    "avgpool": _avgpool,
    "crop": _crop,
    "dropout": _dropout,
}
