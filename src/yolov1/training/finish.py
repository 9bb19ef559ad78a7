"""The end of a run: both model files, a threshold for them, and their score."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from onnx import ModelProto

from yolov1.core.arrays import Pixels
from yolov1.core.detections import Detections
from yolov1.core.model_paths import DEPLOYABLE, TRAINABLE
from yolov1.core.spec import ModelSpec
from yolov1.datasets.dataset import Sample
from yolov1.evaluation.scores import EVALUATION_CONF, mean_aps
from yolov1.evaluation.tables import Found, Truth
from yolov1.evaluation.voc import Matching, match
from yolov1.inference.detector import Detector
from yolov1.networks.network import Network
from yolov1.networks.onnx_export import quantise, save_onnx, to_onnx
from yolov1.networks.storage import save_network

_INT8_MAY_COST = 0.01
_CONF_RANGE = (0.05, 0.8)  # a small validation set can put the best F1 anywhere


@dataclass(frozen=True)
class Trial:
    """An exported model, and how it did."""

    model: ModelProto
    precision: str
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
) -> Trial:
    """Write the model files, and return the trial of the deployable one.

    The threshold is only tuned on `samples` if they were `held_out`.
    """
    save_network(network, folder / TRAINABLE)  # each as soon as it can be
    exact = try_model(to_onnx(network), "float32", network.spec, samples)
    save_onnx(exact.model, network.spec, folder / DEPLOYABLE)
    fast = try_model(quantise(exact.model, calibration), "int8", network.spec, samples)
    chosen = fast if fast.score >= exact.score - _INT8_MAY_COST else exact
    best = chosen.matching.overall_curve().best_f1()
    if held_out and best.f1:
        conf = round(min(max(best.conf, _CONF_RANGE[0]), _CONF_RANGE[1]), 3)
        network.spec = replace(network.spec, conf=conf)
        save_network(network, folder / TRAINABLE)
    save_onnx(chosen.model, network.spec, folder / DEPLOYABLE)
    return chosen


def try_model(
    model: ModelProto, precision: str, spec: ModelSpec, samples: Sequence[Sample]
) -> Trial:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        save_onnx(model, spec, Path(scratch, DEPLOYABLE))
        detector = Detector(scratch, conf=EVALUATION_CONF)
        detections = [found for _, found in detector.stream([sample.image for sample in samples])]
    matching = match(Found.of(detections), Truth.of(samples), len(spec.class_names))
    return Trial(model, precision, detections, matching)
