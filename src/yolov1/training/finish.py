"""The end of a run: both model files, a threshold for them, and their score."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from onnx import ModelProto

from yolov1.core.arrays import Pixels
from yolov1.core.detections import Detections
from yolov1.core.errors import YoloError, raise_error
from yolov1.core.model_paths import DEPLOYABLE, TRAINABLE
from yolov1.core.spec import ModelSpec
from yolov1.core.terminal import say
from yolov1.datasets.dataset import Sample
from yolov1.evaluation.scores import EVALUATION_CONF, mean_aps
from yolov1.evaluation.tables import Found, Truth
from yolov1.evaluation.voc import Matching, match
from yolov1.inference.detector import Detector
from yolov1.inference.openvino_model import has_openvino
from yolov1.networks.int8.quantise import quantise
from yolov1.networks.network import Network
from yolov1.networks.onnx_export import save_onnx, to_onnx
from yolov1.networks.storage import save_network

_INT8_MAY_COST = 0.01
_CONF_RANGE = (0.05, 0.8)  # a small validation set can put the best F1 anywhere


@dataclass(frozen=True)
class Trial:
    """How a saved model did."""

    detections: Sequence[Detections]
    matching: Matching

    @property
    def score(self) -> float:
        return mean_aps(self.matching)["voc_map"]


def finish(
    network: Network,
    folder: Path,
    samples: Sequence[Sample],
    calibration: Sequence[Pixels],
    held_out: bool,
) -> tuple[Trial, str]:
    """Write the model files, and return the deployable one's trial and precision.

    The threshold is only tuned on `samples` if they were `held_out`.
    """
    save_network(network, folder / TRAINABLE)  # each as soon as it can be
    save_onnx(model := to_onnx(network), network.spec, folder / DEPLOYABLE)
    trial, precision = _try(folder, samples), "float32"
    try:
        if not has_openvino():
            raise YoloError("checking int8 needs OpenVINO")
        quantised = quantise(model, calibration)
        fast = try_onnx(quantised, network.spec, samples)
        if fast.score >= trial.score - _INT8_MAY_COST:
            model, trial, precision = quantised, fast, "int8"
    except YoloError as error:
        say(f"warning: {error}: {DEPLOYABLE} stays in float32")
    best = trial.matching.overall_curve().best_f1()
    if held_out and best.f1:
        conf = round(min(max(best.conf, _CONF_RANGE[0]), _CONF_RANGE[1]), 3)
        network.spec = replace(network.spec, conf=conf)
        save_network(network, folder / TRAINABLE)
    save_onnx(model, network.spec, folder / DEPLOYABLE)
    return trial, precision


def try_onnx(model: ModelProto, spec: ModelSpec, samples: Sequence[Sample]) -> Trial:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        save_onnx(model, spec, Path(scratch, DEPLOYABLE))
        return _try(Path(scratch), samples)


def _try(folder: Path, samples: Sequence[Sample]) -> Trial:
    detector = Detector(folder, conf=EVALUATION_CONF, device="cpu")
    images = [sample.image for sample in samples]
    detections = [found for _, found in detector.stream(images, on_error=raise_error)]
    classes = len(detector.class_names)
    return Trial(detections, match(Found.of(detections), Truth.of(samples), classes))
