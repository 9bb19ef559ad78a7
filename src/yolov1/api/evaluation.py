"""`evaluate`, `compare` and `combine`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from yolov1.core.arrays import Flags
from yolov1.core.classes import VOC_CLASSES, match_classes
from yolov1.core.detections import Detections
from yolov1.core.errors import YoloError, skip
from yolov1.core.files import PathLike, as_path, read_json, write_file
from yolov1.core.model_paths import RUN_SETTINGS, find_model
from yolov1.core.terminal import progress_bar, say
from yolov1.datasets.dataset import Dataset, Sample
from yolov1.datasets.reading import folder_of, read_for_evaluation
from yolov1.evaluation import guards, results_file
from yolov1.evaluation.combining import DEFAULT_WEIGHT, rescore
from yolov1.evaluation.mistakes import similarity
from yolov1.evaluation.predictions import read_predictions
from yolov1.evaluation.scores import EVALUATION_CONF, Scores, score
from yolov1.evaluation.tables import Found, Truth
from yolov1.evaluation.voc import Matching, match
from yolov1.inference.detector import Detector

type Groups = Sequence[Sequence[str]]


def evaluate(
    data: PathLike,
    *,
    model: PathLike | None = None,
    split: str | None = None,
    predictions: PathLike | None = None,
    report: PathLike | None = None,
    similar: Groups | None = None,
    tile: bool = False,
    device: str | None = None,
    save_predictions: PathLike | None = None,
    voc_results: PathLike | None = None,
) -> Scores:
    """Score a model, or any detector's `predictions` in COCO's results JSON.

    The arguments are the options of `yolov1 eval`.
    """
    if model is not None and predictions is not None:
        raise YoloError("give a model or predictions, not both")
    source = (
        Detector(model, conf=EVALUATION_CONF, tile=tile, device=device)
        if predictions is None
        else as_path(predictions, "one results file (compare takes several)")
    )
    guards.guard_results(save_predictions, predictions)
    guards.guard_report(report)
    dataset, split = read_for_evaluation(data, split, need_images=predictions is None)
    guards.guard_voc_results(voc_results, split, dataset.class_names)
    samples = dataset.splits[split]
    alike = similarity(dataset.class_names, similar)
    if isinstance(source, Detector):
        name = "bundled model" if model is None else str(model)
        _warn_if_learned(model, dataset, split)
        found, names = _detect(source, dataset, samples, name), source.class_names
    else:
        name = source.name
        found, names = read_predictions(source, dataset, split)
    scores, matching = _score(name, found, names, dataset, samples, alike)
    if save_predictions is not None:
        results_file.write_results(Path(save_predictions), matching.found, dataset, samples)
    if voc_results is not None:
        results_file.write_voc_results(
            Path(voc_results), matching.found, dataset.class_names, samples, split
        )
    if report is not None:
        _write_report(Path(report), [(scores, matching)], dataset, split, alike)
    return scores


def compare(
    data: PathLike,
    predictions: Sequence[PathLike],
    *,
    split: str | None = None,
    report: PathLike | None = None,
    similar: Groups | None = None,
) -> list[Scores]:
    """Score several detectors' results; a report sets them side by side."""
    if isinstance(predictions, str | os.PathLike) or not predictions:
        raise YoloError("expected a list of one or more results files")
    guards.guard_report(report)
    dataset, split = read_for_evaluation(data, split, need_images=False)
    samples, paths = dataset.splits[split], [Path(file) for file in predictions]
    distinct = len({path.name for path in paths}) == len(paths)
    alike = similarity(dataset.class_names, similar)
    evaluations = [
        _score(
            path.name if distinct else str(path),
            *read_predictions(path, dataset, split),
            dataset,
            samples,
            alike,
        )
        for path in paths
    ]
    if report is not None:
        _write_report(Path(report), evaluations, dataset, split, alike)
    return [scores for scores, _ in evaluations]


def combine(
    other: PathLike, yolo: PathLike, out: PathLike, *, weight: float = DEFAULT_WEIGHT
) -> Path:
    """Write `other`'s results with higher scores where `yolo`'s agree."""
    inputs, out = [Path(other), Path(yolo)], Path(out)
    records = rescore(
        results_file.read_results(inputs[0]), results_file.read_results(inputs[1]), weight
    )
    guards.guard_combined(out, *inputs)
    results_file.write_records(out, records)
    return out


def _warn_if_learned(model: PathLike | None, dataset: Dataset, split: str) -> None:
    if split == "test":
        return
    if model is None and set(dataset.class_names) == set(VOC_CLASSES):
        say("warning: the bundled model has learned VOC's train and val: score it on 'test'")
    elif (file := find_model(model).with_name(RUN_SETTINGS)).is_file():
        name = folder_of(dataset.path).name
        match read_json(file):
            case {"data_set": learned, "settings": {"split": "trainval"}} if learned == name:
                say(f"warning: {model} has learned train and val of {name}: score it on 'test'")


def _detect(detector: Detector, dataset: Dataset, samples: Sequence[Sample], name: str) -> Found:
    known = match_classes(dataset.class_names, detector.class_names) >= 0
    if not known.any():
        raise YoloError(
            f"{name}: knows none of this data set's classes, such as '{dataset.class_names[0]}'"
        )
    if not known.all():
        unknown = ", ".join(np.array(dataset.class_names)[~known])
        say(f"warning: classes that the model lacks score 0: {unknown}")

    results: dict[str, Detections] = {}
    with progress_bar("detecting") as show:
        images = [sample.image for sample in samples]
        for frame, found in detector.stream(images, lambda error: skip(error, "counted as missed")):
            results[frame.source] = found
            show(len(results) / len(samples), "")
    nothing = Detections(np.empty((0, 4)), np.empty(0), np.empty(0, int), detector.class_names)
    return Found.of([results.get(str(image), nothing) for image in images])


def _score(
    name: str,
    found: Found,
    names: Sequence[str],
    dataset: Dataset,
    samples: Sequence[Sample],
    similar: Flags,
) -> tuple[Scores, Matching]:
    """`found` counts its classes in `names`."""
    new_ids = match_classes(names, dataset.class_names)
    left_out = tuple(name for name, new_id in zip(names, new_ids, strict=True) if new_id < 0)
    found = replace(found, class_ids=new_ids[found.class_ids])
    matching = match(found[found.class_ids >= 0], Truth.of(samples), len(dataset.class_names))
    return score(name, matching, samples, dataset.class_names, similar, left_out), matching


def _write_report(
    folder: Path,
    evaluations: Sequence[tuple[Scores, Matching]],
    dataset: Dataset,
    split: str,
    similar: Flags,
) -> None:
    from yolov1.evaluation.report.page import render_report

    title, names = f"{dataset.path.resolve().name}, {split}", dataset.class_names
    page = render_report(title, evaluations, dataset.splits[split], names, similar)
    write_file(folder / "index.html", page.lstrip())
