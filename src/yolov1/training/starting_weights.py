"""The weights that a run starts from."""

from pathlib import Path

import torch
from torch import Tensor, nn

from yolov1.core.classes import match_classes
from yolov1.core.errors import YoloError
from yolov1.core.model_paths import find_model
from yolov1.core.spec import ModelSpec
from yolov1.core.terminal import count_of
from yolov1.networks.darknet.layers import BatchNorm
from yolov1.networks.darknet.weights import read_weights
from yolov1.networks.network import DarknetNetwork, Network, build_network
from yolov1.networks.storage import read_model


def starting_network(spec: ModelSpec, init: str | None) -> tuple[Network, str]:
    """The network with its first weights, and where they came from."""
    from_scratch = init is None and spec.network != "default"
    network = build_network(spec, pretrained=from_scratch)
    if isinstance(network, DarknetNetwork):
        _start_gently(network.layers)
    if from_scratch:
        return network, "ImageNet weights" if spec.backbone else "random weights"
    if init and is_darknet_file(init):
        if not isinstance(network, DarknetNetwork) or network.backbone:
            raise YoloError(f"{init}: Darknet weights do not fit a timm backbone")
        read_weights(Path(init), network.layers, whole=False)
        return network, init
    remark = _carry_over(find_model(init, trainable=True), network)
    return network, (init or "the bundled model") + remark


@torch.no_grad()
def _start_gently(layers: nn.Sequential) -> None:
    """Outputs start near 0, as nearly all targets are.

    And the last batch norm starts small: a connected layer on thousands of inputs of unit variance
    oscillates at the paper's learning rate.
    """
    for weight in layers[-1].parameters():
        weight.mul_(0.05)
    for norm in [layer for layer in layers.modules() if isinstance(layer, BatchNorm)][-1:]:
        norm.scale.mul_(0.25)


def is_darknet_file(init: str) -> bool:
    """Backbone files have names such as extraction.conv.weights and darknet.conv.13."""
    return init.lower().endswith(".weights") or ".conv." in Path(init).name


@torch.no_grad()
def _carry_over(path: Path, network: Network) -> str:
    """Copy every tensor that fits. Returns a remark on what was kept."""
    start, tensors = read_model(path)
    spec, own = network.spec, network.state_dict()
    body = "backbone." if spec.backbone else "layers."
    fitting = {n: t for n, t in tensors.items() if n in own and own[n].shape == t.shape}
    first_layer = next(name for name in own if name.startswith(body) and name.endswith("weight"))
    if start.backbone != spec.backbone or first_layer not in fitting:
        raise YoloError(f"{path}: a '{start.network}' network cannot start a '{spec.network}'")

    old_ids = torch.from_numpy(match_classes(spec.class_names, start.class_names))
    new_ids = (old_ids >= 0).nonzero().flatten()
    same_outputs = _output_layout(spec) == _output_layout(start)
    new_rows, old_rows = _output_rows(spec, new_ids), _output_rows(start, old_ids[new_ids])
    last_layer = list(own)[-1].rpartition(".")[0]
    # The outputs mean nothing after a Darknet layer that starts anew, as for another input size.
    same_outputs &= not spec.cfg or all(n in fitting for n in own if not n.startswith(last_layer))
    for name in (f"{last_layer}.weight", f"{last_layer}.bias"):
        fitting.pop(name, None)
        same_outputs &= name in tensors and tensors[name].shape[1:] == own[name].shape[1:]
        if same_outputs:
            own[name][new_rows] = tensors[name][old_rows].float()
    network.load_state_dict(fitting, strict=False)

    if not same_outputs:
        return ", for the first layers"
    if spec.boxes_per_cell != start.boxes_per_cell:
        return ", with new box predictors"
    return (
        f", which knows {count_of(len(new_ids), 'class', 'classes')} of these"
        if len(new_ids)
        else ""
    )


def _output_layout(spec: ModelSpec) -> object:
    """Equal for two networks whose last layers differ at most in their classes."""
    return spec.cfg and (spec.grid, spec.boxes_per_cell, spec.encoding, spec.classifier)


def _output_rows(spec: ModelSpec, class_ids: Tensor) -> Tensor:
    """The last layer's outputs for these classes and, in a Darknet vector, for all boxes."""
    if not spec.cfg:
        return class_ids
    cells, classes = spec.grid[0] * spec.grid[1], len(spec.class_names)
    class_rows = torch.arange(cells)[:, None] * classes + class_ids
    box_rows = cells * classes + torch.arange(cells * 5 * spec.boxes_per_cell)
    return torch.cat([class_rows.flatten(), box_rows])
