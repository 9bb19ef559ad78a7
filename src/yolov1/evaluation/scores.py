"""All the figures of one evaluation, each named for its protocol."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from yolov1.core.arrays import Flags, Floats
from yolov1.datasets.dataset import Sample
from yolov1.evaluation.coco import coco_average_precisions
from yolov1.evaluation.mistakes import error_shares
from yolov1.evaluation.voc import Matching

EVALUATION_CONF = 0.001  # Darknet's. AP counts even unlikely detections


@dataclass(frozen=True)
class ClassScores:
    objects: int
    voc07_ap: float
    voc_ap: float
    coco_ap: float
    coco_ap50: float
    best_f1: float


@dataclass(frozen=True)
class Scores:
    """Fractions of 1. Means leave out classes without objects; None is a size without any."""

    name: str
    images: int
    voc07_map: float
    voc_map: float
    coco_ap: float
    coco_ap50: float
    coco_ap75: float
    coco_ap_small: float | None
    coco_ap_medium: float | None
    coco_ap_large: float | None
    best_conf: float
    """The threshold with the best F1 over all classes; then that F1, its precision and recall."""
    best_f1: float
    precision: float
    recall: float
    errors: dict[str, float]
    """The paper's Figure 4."""
    per_class: dict[str, ClassScores] = field(repr=False)
    classes_left_out: tuple[str, ...] = ()
    """Predicted classes that the data set lacks."""


def mean_aps(matching: Matching) -> dict[str, float]:
    curves = [matching.curves[c] for c in np.flatnonzero(matching.truth.counts(matching.classes))]
    return {
        "voc07_map": sum(curve.eleven_point_ap() for curve in curves) / max(len(curves), 1),
        "voc_map": sum(curve.all_point_ap() for curve in curves) / max(len(curves), 1),
    }


def score(
    name: str,
    matching: Matching,
    samples: Sequence[Sample],
    class_names: Sequence[str],
    similar: Flags,
    classes_left_out: tuple[str, ...],
) -> Scores:
    """The samples must hold an object that is not ignored."""
    ids = [sample.image_id for sample in samples]
    coco = coco_average_precisions(matching.found, matching.truth, len(class_names), ids)
    objects = matching.truth.counts(len(class_names))
    per_class = {
        class_names[c]: ClassScores(
            int(objects[c]),
            matching.curves[c].eleven_point_ap(),
            matching.curves[c].all_point_ap(),
            float(coco["all"][:, c].mean()),
            float(coco["all"][0, c]),
            matching.curves[c].best_f1().f1,
        )
        for c in np.flatnonzero(objects).tolist()
    }
    voc = mean_aps(matching)
    best = matching.overall_curve().best_f1()
    return Scores(
        name,
        len(samples),
        voc07_map=voc["voc07_map"],
        voc_map=voc["voc_map"],
        coco_ap=_mean(coco["all"]) or 0.0,
        coco_ap50=_mean(coco["all"][0]) or 0.0,
        coco_ap75=_mean(coco["all"][5]) or 0.0,
        coco_ap_small=_mean(coco["small"]),
        coco_ap_medium=_mean(coco["medium"]),
        coco_ap_large=_mean(coco["large"]),
        best_conf=best.conf,
        best_f1=best.f1,
        precision=best.precision,
        recall=best.recall,
        errors=error_shares(matching, similar),
        per_class=per_class,
        classes_left_out=classes_left_out,
    )


def _mean(values: Floats) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))
