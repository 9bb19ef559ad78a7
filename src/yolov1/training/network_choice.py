"""Which network a run trains."""

from dataclasses import replace
from pathlib import Path

from yolov1.core.errors import YoloError
from yolov1.core.model_paths import find_model
from yolov1.core.spec import CELL_PX, ModelSpec
from yolov1.networks.backbone import is_backbone
from yolov1.networks.darknet import zoo
from yolov1.networks.darknet.builder import Detection, detection_of, input_size
from yolov1.networks.darknet.cfg import Section, parse_cfg, render_cfg
from yolov1.networks.darknet.files import read_cfg
from yolov1.networks.storage import read_model
from yolov1.training.recipes import RECIPES, SIZE_STEP_PX
from yolov1.training.settings import Settings
from yolov1.training.starting_weights import is_darknet_file

_BACKBONES = {
    "default": "mobilenetv4_conv_small.e2400_r224_in1k",
    "large": "convnext_tiny.in12k_ft_in1k",
}


def choose_network(
    settings: Settings, class_names: tuple[str, ...], suitable_side_px: int
) -> tuple[ModelSpec, str]:
    """The network, and the name of its recipe. What is not set is as in the model of --init."""
    start = _initial_model(settings)
    if start and not start.classifier and settings.network in (None, start.network):
        name, backbone = start.network, start.backbone
        sections = parse_cfg(start.cfg) if start.cfg else None
        recipe = settings.recipe or ("paper" if start.encoding == "linear" else "default")
        boxes, side_px = start.boxes_per_cell, start.input_size[0]
    else:
        name = settings.network or (start.network if start else "default")
        name, backbone, sections = _architecture(name)
        recipe = settings.recipe or ("paper" if sections else "default")
        boxes, side_px = 2, suitable_side_px
    if recipe == "paper" and not sections:
        sections = zoo.after_backbone()

    if sections:
        if settings.size:
            zoo.set_input_size(sections, (settings.size, settings.size))
        side, boxes, _ = detection_of(sections)
        side, boxes = settings.grid or side, settings.boxes or boxes
        zoo.set_detection(sections, Detection(side, boxes, len(class_names)))
        size_px, cfg = input_size(sections), render_cfg(sections)
    else:
        side_px = _checked_side(settings, side_px)
        size_px, side, boxes, cfg = (
            (side_px, side_px),
            side_px // CELL_PX,
            settings.boxes or boxes,
            None,
        )
    spec = ModelSpec(name, class_names, size_px, (side, side), boxes, backbone, cfg)
    how = RECIPES[recipe]
    spec = replace(
        spec,
        encoding=how.encoding,
        full_vote=how.full_vote,
        soft_iou=how.soft_iou,
        voting_rules=how.voting_rules,
    )
    return spec, recipe


def _initial_model(settings: Settings) -> ModelSpec | None:
    if settings.init and not is_darknet_file(settings.init):
        return read_model(find_model(settings.init, trainable=True))[0]
    if settings.init and not settings.network:
        raise YoloError(f"{settings.init}: Darknet weights need their network: add --network")
    return None


def _architecture(name: str) -> tuple[str, str | None, list[Section] | None]:
    """The network's name, its timm backbone and its Darknet layers."""
    if name in _BACKBONES:
        return name, _BACKBONES[name], None
    if name in zoo.NETWORKS:
        return name, zoo.VGG16 if name == "yolo-vgg16" else None, zoo.NETWORKS[name]()
    if name.lower().endswith(".cfg"):
        return Path(name).stem, None, read_cfg(Path(name))
    if is_backbone(name):
        return name, name, None
    raise YoloError(
        f"unknown network '{name}'; expected {', '.join([*_BACKBONES, *zoo.NETWORKS])}, "
        "a timm backbone's name or a .cfg file"
    )


def _checked_side(settings: Settings, otherwise_px: int) -> int:
    """In the default design the grid and the input size follow from each other."""
    side_px = settings.size or (settings.grid or 0) * CELL_PX or otherwise_px
    fits_grid = settings.grid in (None, side_px // CELL_PX)
    if side_px % SIZE_STEP_PX or side_px < 2 * SIZE_STEP_PX or not fits_grid:
        raise YoloError(
            f"this network has a cell every {CELL_PX} pixels, and needs a size that is a multiple "
            f"of {SIZE_STEP_PX} from {2 * SIZE_STEP_PX} up"
        )
    return side_px
