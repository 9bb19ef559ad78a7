"""ImageNet backbones, by timm name."""

import logging
from typing import Any

import timm
import torch
from torch import Tensor, nn

from yolov1.core.errors import YoloError, reason


class Backbone(nn.Module):
    """Takes RGB from 0 to 255, and gives the last `levels` feature maps, finest first."""

    mean: Tensor
    scale: Tensor

    def __init__(self, name: str, levels: int, size_px: tuple[int, int], pretrained: bool) -> None:
        super().__init__()
        self.layers, self.fixed_size = _create(name, levels, size_px, pretrained)
        self.channels: list[int] = self.layers.feature_info.channels()
        self._channels_last = getattr(self.layers, "output_fmt", None) == "NHWC"
        mean, std = (torch.tensor(self.layers.pretrained_cfg[key]) for key in ("mean", "std"))
        self.register_buffer("mean", 255 * mean.view(3, 1, 1))
        self.register_buffer("scale", 1 / (255 * std.view(3, 1, 1)))

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.layers((images - self.mean) * self.scale)
        return [level.permute(0, 3, 1, 2) if self._channels_last else level for level in maps]


def is_backbone(name: str) -> bool:
    # A prefix such as "hf-hub:" would let a model file choose what is downloaded.
    return ":" not in name and timm.is_model(name)


def _create(name: str, levels: int, size_px: tuple[int, int], pretrained: bool) -> tuple[Any, bool]:
    if not is_backbone(name):
        raise YoloError(f"{name}: timm has no such backbone")
    # timm warns that the classifier's weights go unused, which is the point of a backbone.
    logging.getLogger("timm").setLevel(logging.ERROR)
    try:
        fixed_size = bool(getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False))
        options: dict[str, Any] = {"img_size": size_px[::-1]} if fixed_size else {}
        indices = tuple(range(-levels, 0))
        model = timm.create_model(
            name, pretrained, features_only=True, out_indices=indices, **options
        )
    except Exception as error:  # timm, the hub and its HTTP client each have their own kinds
        raise YoloError(f"{name}: cannot load this backbone ({reason(error)})") from error
    return model, fixed_size
