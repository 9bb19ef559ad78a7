"""Whole models from and to Darknet's files."""

from pathlib import Path

import torch

from yolov1.core import limits
from yolov1.core.classes import VOC_CLASSES
from yolov1.core.errors import YoloError, naming
from yolov1.core.files import read_text, write_file
from yolov1.core.spec import ModelSpec
from yolov1.networks.darknet.builder import build_layers, detection_of, input_size
from yolov1.networks.darknet.cfg import Section, parse_cfg, render_cfg
from yolov1.networks.darknet.weights import layers_in_file, read_weights, write_weights
from yolov1.networks.network import DarknetNetwork, Network


def read_cfg(path: Path) -> list[Section]:
    text = read_text(path, limits.CFG_BYTES)
    with naming(path), torch.device("meta"):
        sections = parse_cfg(text)
        detection_of(sections)
        width, height = input_size(sections)
        build_layers(sections, (3, height, width))
    return sections


def read_darknet(cfg: Path, weights: Path, names: tuple[str, ...] | None = None) -> DarknetNetwork:
    if weights.suffix.lower() == ".cfg":
        raise YoloError(f"{weights}: the .cfg file comes first, and then its weights")
    sections = read_cfg(cfg)
    side, boxes_per_cell, classes = detection_of(sections)
    with naming(cfg):
        if classes > limits.CLASSES:
            raise YoloError(f"more classes than the limit of {limits.CLASSES:,}")
        if names is None:
            names = VOC_CLASSES if classes == len(VOC_CLASSES) else tuple(map(str, range(classes)))
        if len(names) != classes:
            raise YoloError(f"has {classes} classes, and {len(names)} names were given")
        spec = ModelSpec(
            cfg.stem,
            names,
            input_size(sections),
            (side, side),
            boxes_per_cell,
            cfg=render_cfg(sections),
            encoding="linear",
            resize="stretch-corners",
            conf=0.2,  # Darknet's own thresholds for a single picture
            iou=0.4,
        )
    with torch.device("meta"):
        network = DarknetNetwork(spec)
    layers_in_file(weights, network, whole=True)
    read_weights(weights, network.to_empty(device="cpu"))
    return network.eval()


def write_darknet(network: Network, weights: Path) -> None:
    """Write `weights`, and a `.cfg` and a `.names` file beside it."""
    spec = network.spec
    if spec.cfg is None or spec.backbone or spec.encoding != "linear":
        raise YoloError(
            f"{weights}: Darknet cannot express timm backbones or the default recipe's outputs"
        )
    texts = {
        weights.with_suffix(".cfg"): spec.cfg,
        weights.with_suffix(".names"): "".join(f"{name}\n" for name in spec.class_names),
    }
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise YoloError(f"{path}: exists, and would be replaced; choose another name")
    write_weights(weights, network)
    for path, text in texts.items():
        write_file(path, text)
