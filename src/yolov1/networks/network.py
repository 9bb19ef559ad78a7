"""The two kinds of network. Both take RGB from 0 to 255, (N, 3, H, W), and give a `RawGrid`."""

import torch
from torch import Tensor, nn

from yolov1.core.spec import CELL_PX, ModelSpec
from yolov1.networks.backbone import Backbone
from yolov1.networks.darknet.builder import build_layers
from yolov1.networks.darknet.cfg import parse_cfg
from yolov1.networks.neck import Neck
from yolov1.networks.prediction import RawGrid, decode, split_darknet_vector


class Network(nn.Module):
    backbone: Backbone | None
    any_input_size = False

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec


class GridNetwork(Network):
    """The default design: a timm backbone, and convolutions that predict each cell."""

    backbone: Backbone

    def __init__(self, spec: ModelSpec, pretrained: bool = False) -> None:
        super().__init__(spec)
        self.backbone = Backbone(str(spec.backbone), 3, spec.input_size, pretrained)
        self.neck = Neck(self.backbone.channels, spec.boxes_per_cell, len(spec.class_names))
        self.any_input_size = not self.backbone.fixed_size

    def forward(self, images: Tensor) -> RawGrid:
        height, width = map(int, images.shape[2:])
        return self.neck(self.backbone(images), (width // CELL_PX, height // CELL_PX))


class DarknetNetwork(Network):
    """The paper's design: the layers of a `.cfg`, on the picture or on a timm backbone."""

    def __init__(self, spec: ModelSpec, pretrained: bool = False) -> None:
        super().__init__(spec)
        width, height = spec.input_size
        shape = (3, height, width)
        self.backbone = (
            Backbone(spec.backbone, 1, spec.input_size, pretrained) if spec.backbone else None
        )
        if self.backbone:
            with torch.no_grad():
                shape = self.backbone.eval()(torch.zeros(1, *shape))[0].shape[1:]
        self.layers = build_layers(parse_cfg(str(spec.cfg)), shape)

    def vector(self, images: Tensor) -> Tensor:
        features = self.backbone(images)[0] if self.backbone else images * (1 / 255)
        return self.layers(features).flatten(1).float()

    def forward(self, images: Tensor) -> RawGrid | Tensor:
        """A classifier gives its logits."""
        vector = self.vector(images)
        if self.spec.classifier:
            return vector
        return split_darknet_vector(vector, self.spec.grid, self.spec.boxes_per_cell)


def build_network(spec: ModelSpec, pretrained: bool = False) -> Network:
    """With `pretrained`, a timm backbone's ImageNet weights are downloaded."""
    return (DarknetNetwork if spec.cfg else GridNetwork)(spec, pretrained)


class Deployed(nn.Module):
    """A network as it is run and exported: (N, H, W, 3) pixels in, a decoded prediction out."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        raw = self.network(pixels.permute(0, 3, 1, 2).float())
        return decode(raw, self.network.spec.encoding)
