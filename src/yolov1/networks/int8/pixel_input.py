"""Letting the first int8 convolution read the picture's own bytes.

A normalisation by channel costs three passes over the picture, a tenth of the network's time.
Folded into the convolution it costs nothing, and the pixels lose no levels to quantisation.
"""

import numpy as np
import onnx
from onnx import numpy_helper

from yolov1.networks.int8.graph import copy_of, store, stored_tensors

_MEAN, _SCALE = "network.backbone.mean", "network.backbone.scale"
_GREY = 114  # the convolution then pads with this, in place of the backbone's mean colour
_NEAR_GREY = 16


def fold_normalisation(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy that subtracts only grey, if a backbone's normalisation feeds a convolution."""
    subtractions = _readers(model, _MEAN)
    layers = [n for scaling in _readers(model, _SCALE) for n in _readers(model, scaling.output[0])]
    if not subtractions or [(n.op_type, len(n.input)) for n in layers] != [("Conv", 3)]:
        return model
    model = copy_of(model)
    (scaling,) = _readers(model, _SCALE)
    (layer,) = _readers(model, scaling.output[0])
    stored = stored_tensors(model)
    mean, scale, weight, bias = (
        numpy_helper.to_array(stored[name]) for name in (_MEAN, _SCALE, *layer.input[1:])
    )
    if np.abs(mean - _GREY).max() > _NEAR_GREY:
        return model
    store(stored[layer.input[1]], weight * scale)
    store(stored[layer.input[2]], bias + (weight * scale * (_GREY - mean)).sum(axis=(1, 2, 3)))
    store(stored[_MEAN], np.array(_GREY))
    layer.input[0] = scaling.input[0]
    model.graph.node.remove(scaling)
    model.graph.initializer.remove(stored[_SCALE])
    return model


def keep_pixel_levels(quantised: onnx.ModelProto) -> None:
    """Make the quantiser after a folded normalisation the identity, which runtimes then drop."""
    stored = stored_tensors(quantised)
    for subtraction in _readers(quantised, _MEAN):
        for node in _readers(quantised, subtraction.output[0]):
            if node.op_type == "QuantizeLinear":
                scale, zero = (stored[name] for name in node.input[1:])
                store(scale, np.array(1))
                store(zero, np.iinfo(numpy_helper.to_array(zero).dtype).min + np.array(_GREY))


def _readers(model: onnx.ModelProto, name: str) -> list[onnx.NodeProto]:
    return [node for node in model.graph.node if name in node.input]
