"""Quantising a model on a data set, and saying what that cost."""

from onnx import ModelProto

from yolov1.core.classes import match_classes
from yolov1.core.errors import YoloError
from yolov1.core.files import PathLike
from yolov1.core.spec import ModelSpec
from yolov1.core.terminal import count_of, say
from yolov1.datasets.dataset import UnreadablePicture, spread, warn_of
from yolov1.datasets.reading import find_layout, load_splits
from yolov1.networks.int8.quantise import quantise
from yolov1.training.finish import try_onnx
from yolov1.training.validation import network_inputs

_IMAGES = {"train": 128, "val": 200}


def quantise_on(data: PathLike, model: ModelProto, spec: ModelSpec) -> ModelProto:
    layout = find_layout(data, skip_test=True)
    layout.splits = {name: spread(layout.splits.get(name, []), n) for name, n in _IMAGES.items()}
    dataset = load_splits(data, layout, list(_IMAGES))
    warn_of(
        [p for p in dataset.problems if p.severity == "error" or isinstance(p, UnreadablePicture)]
    )
    calibration = network_inputs(dataset.splits["train"] or dataset.splits["val"], spec)
    if not calibration:
        raise YoloError(f"{data}: has no training pictures; int8 is never calibrated on test")
    quantised = quantise(model, list(calibration.values()))

    new_ids = match_classes(dataset.class_names, spec.class_names)
    if (new_ids < 0).any():
        unknown = dataset.class_names[new_ids.argmin()]
        say(f"warning: the cost of int8 is not measured: the model has no class '{unknown}'")
    elif readable := network_inputs(dataset.splits["val"], spec):
        checked = [sample.with_class_ids(new_ids) for sample in readable]
        exact, fast = (100 * try_onnx(m, spec, checked).score for m in (model, quantised))
        pictures = count_of(len(checked), "validation picture")
        say(f"mAP on {pictures}: {exact:.1f} in float32, {fast:.1f} in int8")
    return quantised
