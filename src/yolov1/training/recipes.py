"""Recipes: everything about how a network is trained, as data for the one loop."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor, nn
from torch.nn import functional
from torch.optim import SGD, AdamW, Optimizer

from yolov1.core.spec import Encoding
from yolov1.training.augment import Objects
from yolov1.training.default_loss import CELLS_PER_OBJECT, default_loss
from yolov1.training.muon import Muon
from yolov1.training.paper_loss import PaperLoss
from yolov1.training.placing import Augmentation

SIZE_STEP_PX = 32

_MOSAIC_UNTIL = 0.85  # the run ends on pictures like those that the model will meet
_FULL_SIZE_FROM = 0.7
_OUTPUT_LAYERS = ("neck.boxes.", "neck.confidences.", "neck.classes.")


@dataclass(frozen=True)
class Recipe:
    encoding: Encoding
    loss: Callable[[Any, Objects], dict[str, Tensor]]
    augmentation: Augmentation
    optimisers: Callable[[nn.Module], list[Optimizer]]
    learning_rate: float
    rate_at: Callable[[float], float]
    """The share of the learning rate to use when a share of the run is done."""
    backbone_share: Callable[[float], float] = lambda steps: 1.0
    """The share of that rate for the groups marked "backbone", in a run of so many steps."""
    batch_size: int | None = None
    """None leaves it to the size of the data set; likewise `epochs`."""
    epochs: int | None = None
    trains_on_difficult: bool = False
    spares_backbone: bool = False
    """Its slow layers are frozen, and its batch norm keeps the statistics that it came with."""
    first_size: float = 1.0
    """Pictures start at this share of the input size, where steps are cheaper, and grow."""
    full_vote: int = 0
    soft_iou: float | None = None
    voting_rules: int = 1
    """These as in `ModelSpec`. The paper's loss gives an object one box, with none to vote with."""

    def augmentation_at(self, done: float) -> Augmentation:
        return self.augmentation if done < _MOSAIC_UNTIL else replace(self.augmentation, mosaic=0)

    def input_size(self, full_px: tuple[int, int], done: float) -> tuple[int, int]:
        share = self.first_size + (1 - self.first_size) * min(1, done / _FULL_SIZE_FROM)
        width, height = (math.ceil(side * share / SIZE_STEP_PX - 0.5) or 1 for side in full_px)
        return width * SIZE_STEP_PX, height * SIZE_STEP_PX


def _muon_and_adamw(network: nn.Module) -> list[Optimizer]:
    """Muon for the hidden convolutions, and AdamW for all else."""
    hidden, others = dict[str, Tensor](), dict[str, Tensor]()
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            mixes_channels = weight.ndim == 4 and weight.shape[1] > 1
            group = hidden if mixes_channels and not name.startswith(_OUTPUT_LAYERS) else others
            group[name] = weight
    return [Muon(_groups(hidden)), AdamW(_groups(others), fused=True)]


def _groups(weights: dict[str, Tensor]) -> list[dict[str, Any]]:
    """Biases and scales do not decay."""
    groups = defaultdict(list)
    for name, weight in weights.items():
        groups[name.startswith("backbone."), 0.05 if weight.ndim > 1 else 0.0].append(weight)
    return [
        {"params": members, "backbone": backbone, "weight_decay": decay}
        for (backbone, decay), members in groups.items()
    ]


def _sgd(network: nn.Module) -> list[Optimizer]:
    """Section 2.2. A pretrained backbone with batch norm is stepped and clipped apart.

    Its gradients are a hundred times the head's: at the paper's rate it forgets all that it knew.
    """
    weights = dict[str, Tensor](network.named_parameters())
    if not any(isinstance(layer, nn.BatchNorm2d) for layer in network.modules()):
        return [_momentum(weights)]
    backbone = {name: weights.pop(name) for name in list(weights) if name.startswith("backbone.")}
    return [_momentum(weights), _momentum(backbone, backbone=True)]


def _momentum(weights: dict[str, Tensor], backbone: bool = False) -> Optimizer:
    """As in Darknet, biases and batch-norm scales do not decay."""
    decaying, others = list[Tensor](), list[Tensor]()
    for name, weight in weights.items():
        (decaying if weight.ndim > 1 and name.endswith("weight") else others).append(weight)
    groups: list[dict[str, Any]] = [
        {"params": decaying, "backbone": backbone, "weight_decay": 0.0005},
        {"params": others, "backbone": backbone},
    ]
    return SGD(groups, momentum=0.9, fused=True)


def _warm_up_then_linear(done: float) -> float:
    return min(0.01 + done / 0.03, 1 - done)


def _slower_in_long_runs(steps: float) -> float:
    """Weights wander by the root of the steps, and a backbone that wanders far forgets ImageNet."""
    return 0.15 * math.sqrt(1000 / min(max(steps, 1000), 9000))


def _paper_schedule(done: float) -> float:
    """75, 30 and 30 epochs of 135. The warm-up from a tenth takes Darknet's share of the run."""
    if done < 75 / 135:
        return min(1, 0.1 + 0.9 * done / (600 / 40_000))
    return 0.1 if done < 105 / 135 else 0.01


def _classification_loss(logits: Tensor, objects: Objects) -> dict[str, Tensor]:
    return {"class": functional.cross_entropy(logits[objects.image], objects.class_ids)}


DEFAULT = Recipe(
    "bounded",
    default_loss,
    Augmentation(
        zoom=(0.65, 1.5),
        stretch=1.3,
        mosaic=0.5,
        flip=0.5,
        saturation=1.5,
        exposure=1.4,
        fill=114,
        least_visible=0.25,
    ),
    _muon_and_adamw,
    learning_rate=2e-3,
    rate_at=_warm_up_then_linear,
    backbone_share=_slower_in_long_runs,
    trains_on_difficult=True,
    spares_backbone=True,
    first_size=0.6,
    full_vote=CELLS_PER_OBJECT,
    soft_iou=0.7,
    voting_rules=2,
)
PAPER = Recipe(
    "linear",
    PaperLoss(),
    Augmentation(edge_jitter=0.2, flip=0.5, saturation=1.5, exposure=1.5),
    _sgd,
    learning_rate=1e-2,
    rate_at=_paper_schedule,
    backbone_share=lambda steps: 0.02,
    batch_size=64,
    epochs=135,
)
# The paper gives no recipe for its classifier. This is the default one with Darknet's crops.
CLASSIFIER = Recipe(
    "linear",
    _classification_loss,
    Augmentation(zoom=(1, 256 / 224), flip=0.5),
    _muon_and_adamw,
    learning_rate=1e-3,
    rate_at=_warm_up_then_linear,
)
RECIPES = {"default": DEFAULT, "paper": PAPER}
