"""What makes a training step on a CPU several times quicker."""

import ctypes
import platform

import torch
from torch import Tensor, nn

from yolov1.networks.backbone import Backbone

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_PROBE_PX = 64
_FROZEN_STRIDE = 4


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, and every step then faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**30)


def freeze_slow_layers(backbone: Backbone, size_px: tuple[int, int]) -> None:
    """Freeze the pretrained layers that cost much and learn little.

    These are the first ones, which work on the largest maps and find the same edges in any
    picture, and wide depthwise kernels, for whose gradient oneDNN has no fast kernel.
    """
    width, height = size_px if backbone.fixed_size else (_PROBE_PX, _PROBE_PX)

    def note(layer: nn.Module, _inputs: object, output: object) -> None:
        is_map = isinstance(output, Tensor) and output.ndim == 4
        early = is_map and output.shape[2:] in early_shapes  # type: ignore[attr-defined]
        if early or (_is_depthwise(layer) and layer.get_parameter("weight").shape[-1] > 3):
            layer.requires_grad_(False)

    early_shapes = [(height // stride, width // stride) for stride in (1, 2, _FROZEN_STRIDE)]
    kinds = nn.Conv2d | nn.BatchNorm2d
    hooks = [m.register_forward_hook(note) for m in backbone.modules() if isinstance(m, kinds)]
    with torch.no_grad():
        backbone.eval()(torch.zeros(1, 3, height, width))
    for hook in hooks:
        hook.remove()


def run_strided_depthwise_in_float32(network: nn.Module) -> None:
    """Their bf16 gradient on a CPU is 30 times slower, and took half of every step."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and _is_depthwise(layer) and layer.stride[0] > 1:
            _leave_autocast(layer)


def _is_depthwise(layer: nn.Module) -> bool:
    return isinstance(layer, nn.Conv2d) and layer.groups == layer.in_channels > 1


def _leave_autocast(layer: nn.Module) -> None:
    plain_forward = layer.forward

    def forward(x: Tensor) -> Tensor:
        if not (x.requires_grad and x.dtype == torch.bfloat16):
            return plain_forward(x)
        with torch.autocast("cpu", enabled=False):
            return plain_forward(x.float()).bfloat16()

    layer.forward = forward
