"""Learning from a more accurate detector, which looks at every batch as the student sees it."""

import torch
from torch import Tensor
from torch.nn import functional

from yolov1.core.classes import match_classes
from yolov1.core.errors import YoloError
from yolov1.core.model_paths import find_model
from yolov1.core.spec import ModelSpec
from yolov1.networks.devices import fast_at_bf16
from yolov1.networks.prediction import RawGrid, decode_boxes
from yolov1.networks.storage import load_network
from yolov1.training.augment import Batch
from yolov1.training.overlap import generalised_iou, iou
from yolov1.training.probes import Probes, distance

_BOX_WEIGHT = 3.0
_TEMPERATURE = 2.0
_FEATURE_WEIGHT = 6.0


class Imitation:
    def __init__(self, model: str, student: ModelSpec, device: torch.device) -> None:
        self._network = load_network(find_model(model, trainable=True))
        if not self._network.any_input_size or self._network.spec.encoding != "bounded":
            raise YoloError(f"{model}: a teacher needs the default design, for any input size")
        class_ids = match_classes(student.class_names, self._network.spec.class_names)
        if (class_ids < 0).any():
            unknown = student.class_names[class_ids.argmin()]
            raise YoloError(f"{model}: this teacher has no class '{unknown}'")
        self._class_ids = torch.from_numpy(class_ids).to(device)
        # Not autocast, whose normalisations in float32 would take much of the time.
        self._precision = torch.bfloat16 if fast_at_bf16(device) else torch.float32
        self._network.to(device, self._precision, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def losses(self, raw: RawGrid, batch: Batch, probes: Probes) -> dict[str, Tensor]:
        with torch.no_grad():
            taught = self._network(batch.images.to(self._precision))
        distances = [
            distance(own, _directions(seen), probes, f"imitation{level}")
            for level, (own, seen) in enumerate(zip(raw.hidden, taught.hidden, strict=True))
        ]
        return {
            "imitation": imitation_loss(raw, taught, self._class_ids),
            "features": _FEATURE_WEIGHT * torch.stack(distances).mean(),
        }


def _directions(maps: Tensor) -> Tensor:
    return functional.normalize(maps.float() - maps.mean((0, 2, 3), keepdim=True))


def imitation_loss(raw: RawGrid, taught: RawGrid, class_ids: Tensor) -> Tensor:
    """The default loss's three terms in every cell, with the teacher's best box for a label.

    `class_ids` are the teacher's for the student's classes. What it takes for others is background.
    """
    confidence, slot = taught.confidences.sigmoid().max(-1)
    confidence = confidence * taught.classes.softmax(-1)[..., class_ids].sum(-1)
    truth = decode_boxes(taught, "bounded").take_along_dim(slot[..., None, None], dim=2)
    boxes, total = decode_boxes(raw, "bounded"), confidence.sum().clamp(min=1)

    aim = confidence[..., None] * iou(boxes.detach(), truth)
    doubt = functional.binary_cross_entropy_with_logits(raw.confidences, aim, reduction="none")
    misfit = 1 - generalised_iou(boxes, truth).amax(-1)
    own, known = (
        (logits / _TEMPERATURE).log_softmax(-1)
        for logits in (raw.classes, taught.classes[..., class_ids])
    )
    confusion = functional.kl_div(own, known, reduction="none", log_target=True).sum(-1)
    interest = confidence.sqrt()  # what a cell is mistaken for also says much
    return (
        _BOX_WEIGHT * (misfit * confidence).sum() / total
        + doubt.mean(-1).sum() / total
        + _TEMPERATURE**2 * (confusion * interest).sum() / interest.sum().clamp(min=1)
    )
