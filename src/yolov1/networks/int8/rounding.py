"""Rounding int8 weights so that their errors cancel (GPTQ; Frantar et al., 2022).

Each weight's rounding error is passed on to the weights of its filter that are still to be
rounded, as far as their inputs are correlated on real pictures.
"""

from collections.abc import Sequence

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor
from torch.nn import functional

from yolov1.core.arrays import Pixels
from yolov1.networks.int8.graph import activations, attributes_of, store, stored_tensors

_WIDEST_FILTER = 2048  # wider ones take long, and their errors average out anyway
_PLACES_PER_PICTURE = 256
_DAMPING = 0.01


def round_jointly(
    quantised: onnx.ModelProto, exact: onnx.ModelProto, pictures: Sequence[Pixels]
) -> None:
    """Round the convolutions of `quantised` again, from those of `exact`, at the same scales."""
    weights = stored_tensors(exact)
    layers = [
        node
        for node in exact.graph.node
        if node.op_type == "Conv"
        and node.input[1] in weights
        and len(weights[node.input[1]].dims) == 4
        and np.prod(weights[node.input[1]].dims[1:]) <= _WIDEST_FILTER
    ]
    stored = stored_tensors(quantised)
    nodes = {node.name: node for node in quantised.graph.node}
    makers = {
        node.output[0]: node for node in quantised.graph.node if node.op_type == "DequantizeLinear"
    }
    for layer, correlation in zip(
        layers, _input_correlations(exact, layers, pictures), strict=True
    ):
        if dequantise := makers.get(nodes[layer.name].input[1]):
            levels, scales = (stored[name] for name in dequantise.input[:2])
            ideal = _tensor(weights[layer.input[1]]).flatten(1) / _tensor(scales).reshape(-1, 1)
            by_group = ideal.unflatten(0, (len(correlation), -1))
            rounded = _round(by_group, correlation, min(127, int(_tensor(levels).abs().max())))
            store(levels, rounded.reshape(*levels.dims).numpy())


def _tensor(stored: onnx.TensorProto) -> Tensor:
    return torch.tensor(numpy_helper.to_array(stored), dtype=torch.float32)


def _input_correlations(
    model: onnx.ModelProto, layers: Sequence[onnx.NodeProto], pictures: Sequence[Pixels]
) -> list[Tensor]:
    """For each layer, (groups, n, n) over the n inputs that a filter sees."""
    sums, generator = [torch.zeros(()) for _ in layers], torch.Generator().manual_seed(0)
    for inputs in activations(model, (layer.input[0] for layer in layers), pictures):
        for index, layer in enumerate(layers):
            patches = _patches(torch.from_numpy(inputs[layer.input[0]]), layer, generator)
            sums[index] = torch.baddbmm(sums[index], patches, patches.mT)
    return sums


def _patches(inputs: Tensor, layer: onnx.NodeProto, generator: torch.Generator) -> Tensor:
    """(groups, n, places): what the layer's filters see at some random places."""
    options = attributes_of(layer)
    window = options["kernel_shape"], options["dilations"], options["pads"][:2], options["strides"]
    patches = functional.unfold(inputs, *window)[0]
    places = torch.randperm(patches.shape[1], generator=generator)[:_PLACES_PER_PICTURE]
    return patches[:, places].unflatten(0, (options["group"], -1))


def _round(ideal: Tensor, correlation: Tensor, most: int) -> Tensor:
    """Whole numbers near `ideal`, (groups, filters, n)."""
    power = correlation.diagonal(dim1=1, dim2=2)
    power += _DAMPING * power.mean(1, keepdim=True) + 1e-9
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(correlation.double()))
    spread = torch.linalg.cholesky(inverse).mT
    spread = (spread / spread.diagonal(dim1=1, dim2=2)[..., None]).float().contiguous()
    values = ideal.mT.contiguous()
    for index in range(values.shape[1]):
        error = values[:, index] - values[:, index].round().clamp(-most, most)
        values[:, index:].addcmul_(spread[:, index, index:, None], error[:, None], value=-1)
    return values.round().mT
