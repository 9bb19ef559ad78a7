"""Which network a run trains, and which weights it starts from."""

from pathlib import Path

import torch

from yolov1.core.classes import match_classes
from yolov1.core.errors import YoloError
from yolov1.core.model_paths import find_model
from yolov1.core.spec import CELL_PX, ModelSpec
from yolov1.networks.backbone import is_backbone
from yolov1.networks.darknet import zoo
from yolov1.networks.darknet.builder import Detection, detection_of, input_size
from yolov1.networks.darknet.cfg import Section, parse_cfg, render_cfg
from yolov1.networks.darknet.files import read_cfg
from yolov1.networks.darknet.weights import read_weights
from yolov1.networks.network import DarknetNetwork, Network, build_network
from yolov1.networks.storage import read_tensors
from yolov1.training.recipes import RECIPES, SIZE_STEP_PX
from yolov1.training.settings import Settings

DEFAULT_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"


def choose_network(
    settings: Settings, class_names: tuple[str, ...], suitable_side_px: int
) -> tuple[ModelSpec, str]:
    """The network, and the name of its recipe. Without --network, that of --init."""
    name, backbone, sections = _architecture(settings)
    recipe = settings.recipe or ("paper" if sections else "default")
    if recipe == "paper" and not sections:
        sections = zoo.after_backbone()
    encoding = RECIPES[recipe].encoding
    if sections:
        zoo.set_input_size(
            sections, (settings.size,) * 2 if settings.size else input_size(sections)
        )
        side, boxes, _ = detection_of(sections)
        side, boxes = settings.grid or side, settings.boxes or boxes
        zoo.set_detection(sections, Detection(side, boxes, len(class_names)))
        size_px, cfg = input_size(sections), render_cfg(sections)
        return ModelSpec(
            name, class_names, size_px, (side, side), boxes, backbone, cfg, encoding
        ), recipe

    side_px = settings.size or (settings.grid or 0) * CELL_PX or suitable_side_px
    side = side_px // CELL_PX
    if side_px % SIZE_STEP_PX or side_px < 2 * SIZE_STEP_PX or settings.grid not in (None, side):
        raise YoloError(
            f"this network has a cell every {CELL_PX} pixels, and needs a size that is a multiple "
            f"of {SIZE_STEP_PX} from {2 * SIZE_STEP_PX} up"
        )
    spec = ModelSpec(
        name, class_names, (side_px, side_px), (side, side), settings.boxes or 2, backbone
    )
    return spec, recipe


def _architecture(settings: Settings) -> tuple[str, str | None, list[Section] | None]:
    """The network's name, its timm backbone and its Darknet layers."""
    name = settings.network
    if name is None and settings.init:
        if _is_darknet_file(settings.init):
            raise YoloError(f"{settings.init}: Darknet weights need their network: add --network")
        start, _, _ = read_tensors(find_model(settings.init, trainable=True))
        if not start.classifier:
            return start.network, start.backbone, parse_cfg(start.cfg) if start.cfg else None
        name = start.network
    if name in (None, "default"):
        return "default", DEFAULT_BACKBONE, None
    if name in zoo.NETWORKS:
        return name, zoo.VGG16 if name == "yolo-vgg16" else None, zoo.NETWORKS[name]()
    if name.lower().endswith(".cfg"):
        return Path(name).stem, None, read_cfg(Path(name))
    if is_backbone(name):
        return name, name, None
    raise YoloError(
        f"unknown network '{name}'; expected default, {', '.join(zoo.NETWORKS)}, "
        "a timm backbone's name or a .cfg file"
    )


def starting_network(spec: ModelSpec, init: str | None) -> tuple[Network, str]:
    """The network with its first weights, and where they came from."""
    if init is None and spec.network != "default":
        origin = "ImageNet weights" if spec.backbone else "random weights"
        return build_network(spec, pretrained=True), origin
    network = build_network(spec)
    if init and _is_darknet_file(init):
        if not isinstance(network, DarknetNetwork) or network.backbone:
            raise YoloError(f"{init}: Darknet weights do not fit a timm backbone")
        read_weights(Path(init), network.layers, whole=False)
        return network, init
    kept = _carry_over(find_model(init, trainable=True), network)
    origin = init or "the bundled model"
    return network, f"{origin}, which knows {', '.join(kept)}" if 0 < len(kept) < 6 else origin


def _is_darknet_file(init: str) -> bool:
    """Backbone files have names such as extraction.conv.weights and darknet.conv.13."""
    return init.lower().endswith(".weights") or ".conv." in Path(init).name


@torch.no_grad()
def _carry_over(path: Path, network: Network) -> list[str]:
    """Copy every tensor that fits. Returns the classes whose knowledge is kept."""
    start, tensors, _ = read_tensors(path)
    spec, own = network.spec, network.state_dict()
    body = "backbone." if spec.backbone else "layers."
    fitting = {n: t for n, t in tensors.items() if n in own and own[n].shape == t.shape}
    first_layer = next(name for name in own if name.startswith(body) and name.endswith("weight"))
    if start.backbone != spec.backbone or first_layer not in fitting:
        raise YoloError(f"{path}: a '{start.network}' network cannot start a '{spec.network}'")

    old_ids = torch.from_numpy(match_classes(spec.class_names, start.class_names))
    new_ids = (old_ids >= 0).nonzero().flatten()
    new_rows, old_rows = _output_rows(spec, start, new_ids, old_ids[new_ids])
    last_layer = list(own)[-1].rpartition(".")[0]
    for name in (f"{last_layer}.weight", f"{last_layer}.bias"):
        fitting.pop(name, None)
        if name in tensors and tensors[name].shape[1:] == own[name].shape[1:]:
            own[name][new_rows] = tensors[name][old_rows].float()
    network.load_state_dict(fitting, strict=False)
    return [spec.class_names[index] for index in new_ids] if len(new_rows) else []


def _output_rows(
    spec: ModelSpec, start: ModelSpec, new_ids: torch.Tensor, old_ids: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The outputs of the two networks' last layers that mean the same."""
    if not spec.cfg and not start.cfg:
        return new_ids, old_ids
    meaning = [(s.grid, s.boxes_per_cell, s.encoding, bool(s.cfg)) for s in (spec, start)]
    if start.classifier or meaning[0] != meaning[1]:
        return new_ids[:0], old_ids[:0]
    cells = spec.grid[0] * spec.grid[1]
    new_rows, old_rows = (
        torch.cat(
            [
                (torch.arange(cells)[:, None] * len(s.class_names) + ids).flatten(),
                cells * len(s.class_names) + torch.arange(cells * 5 * s.boxes_per_cell),
            ]
        )
        for s, ids in ((spec, new_ids), (start, old_ids))
    )
    return new_rows, old_rows
