"""Filling in the report's template."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np

from yolov1.core.arrays import Flags, Ints
from yolov1.datasets.dataset import Sample
from yolov1.evaluation.mistakes import confusion, false_detections
from yolov1.evaluation.report.galleries import galleries
from yolov1.evaluation.scores import Scores
from yolov1.evaluation.voc import Curve, Matching

_CLASSES_PICTURED = 40


def render_report(
    title: str,
    evaluations: Sequence[tuple[Scores, Matching]],
    samples: Sequence[Sample],
    class_names: Sequence[str],
    similar: Flags,
) -> str:
    """Several evaluations of the same samples stand side by side."""
    pictured = _weakest_classes(evaluations, class_names)
    detectors = [
        {
            "scores": scores,
            "curve": _points(matching.overall_curve()),
            "curves": [_points(matching.curves[class_id]) for class_id in pictured],
            "confusion": _shaded(confusion(matching, scores.best_conf), pictured),
            "galleries": galleries(matching, samples, scores.best_conf, similar, pictured),
        }
        for scores, matching in evaluations
    ]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["percent"] = lambda value: "-" if value is None else f"{100 * value:.1f}"
    return templates.get_template("report.html").render(
        title=title, detectors=detectors, pictured=[class_names[class_id] for class_id in pictured]
    )


def _weakest_classes(
    evaluations: Sequence[tuple[Scores, Matching]], class_names: Sequence[str]
) -> Ints:
    """A class without objects has no AP, but it may have false detections and get a place."""
    per_class = evaluations[0][0].per_class
    aps = {n: per_class[name].voc_ap for n, name in enumerate(class_names) if name in per_class}
    false = Counter(
        class_id
        for scores, matching in evaluations
        for class_id in matching.found.class_ids[false_detections(matching, scores.best_conf)]
        if class_id not in aps
    )
    room = max(_CLASSES_PICTURED - len(aps), _CLASSES_PICTURED // 4)
    without_objects = [class_id for class_id, _ in false.most_common(room)]
    return np.sort([*without_objects, *sorted(aps, key=aps.__getitem__)][:_CLASSES_PICTURED])


def _points(curve: Curve) -> str:
    """The precision envelope as SVG points in a square of 100."""
    reached = float(curve.recall.max(initial=0))
    recalls = np.linspace(0, reached, 60)
    corners = [*zip(recalls, curve.precision_at(recalls), strict=True), (reached, 0)]
    return " ".join(f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in corners)


def _shaded(matrix: Ints, class_ids: Ints) -> list[list[tuple[int, float]]]:
    """Each count with its share of its row: these classes, any others as one, the background."""
    counted = matrix.any(axis=0) | matrix.any(axis=1)
    others = np.setdiff1d(np.flatnonzero(counted[:-1]), class_ids)
    groups = [*class_ids[:, None], *([others] if len(others) else []), [-1]]
    rows = np.stack([matrix[group].sum(axis=0) for group in groups])
    counts = np.column_stack([rows[:, group].sum(axis=1) for group in groups])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return [list(zip(*row, strict=True)) for row in zip(counts.tolist(), shares, strict=True)]
