"""A data set's health: what it holds, and all that is wrong with it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from yolov1.core.detections import Detections
from yolov1.core.errors import YoloError
from yolov1.core.files import PathLike
from yolov1.core.machine import map_in_threads
from yolov1.core.spec import CELL_PX
from yolov1.datasets import statistics
from yolov1.datasets.advice import hard_to_learn
from yolov1.datasets.dataset import Problem, Sample, spread
from yolov1.datasets.duplicates import repeated_across_splits
from yolov1.datasets.reading import read_dataset
from yolov1.media.drawing import contact_sheet, save_picture
from yolov1.media.images import read_image

_SHEET_PICTURES = 24


@dataclass(frozen=True)
class SplitSummary:
    images: int
    boxes: int
    difficult: int
    """Among the boxes: difficult objects and crowds."""
    background: int
    """Pictures whose labels list no object."""
    unlabelled: int
    """Pictures without a label file, which count as background too."""
    per_class: dict[str, int]


@dataclass(frozen=True)
class Health:
    format: str
    classes: tuple[str, ...]
    splits: dict[str, SplitSummary]
    problems: list[Problem]
    object_sides: dict[str, float]
    """Percentiles of an object's side, as a fraction of its picture's."""
    input_size: int
    grid: int
    sharing_a_cell: int
    val_is_held_out: bool


def check(data: PathLike, *, grid: int | None = None, sheet: PathLike | None = None) -> Health:
    """Read every split. `grid` defaults to the one that `train` would choose.

    With `sheet`, a contact sheet of some pictures and their labels is saved there.
    """
    dataset = read_dataset(data)
    samples = list({s.image: s for split in dataset.splits.values() for s in split}.values())
    damaged = [problem for problem in map_in_threads(_damage, samples) if problem]
    input_size = statistics.suitable_input_side(dataset.splits.get("train", samples))
    grid = grid or input_size // CELL_PX
    sides = statistics.object_sides(samples)
    if sheet is not None:
        unreadable = {problem.file for problem in damaged}
        shown = spread([s for s in samples if s.image not in unreadable], _SHEET_PICTURES)
        _save_sheet(shown, dataset.class_names, Path(sheet))
    train, val = (dataset.splits.get(name, []) for name in ("train", "val"))
    advice = hard_to_learn(dataset.path, train, val, dataset.class_names, input_size)
    return Health(
        dataset.format,
        dataset.class_names,
        {name: _summarise(split, dataset.class_names) for name, split in dataset.splits.items()},
        [*dataset.problems, *damaged, *repeated_across_splits(dataset.splits), *advice],
        {f"p{p}": float(np.percentile(sides, p)) for p in (10, 50, 90) if len(sides)},
        input_size,
        grid,
        statistics.objects_sharing_a_cell(samples, grid),
        dataset.val_is_held_out,
    )


def _damage(sample: Sample) -> Problem | None:
    """Only decoding shows a truncated picture; a small decoding will do."""
    try:
        read_image(sample.image, at_least_px=1)
    except YoloError as error:
        return Problem.from_error("warning", sample.image, f"{error}: left out")
    return None


def _summarise(samples: list[Sample], class_names: tuple[str, ...]) -> SplitSummary:
    per_class = statistics.boxes_per_class(samples, len(class_names)).tolist()
    return SplitSummary(
        len(samples),
        sum(per_class),
        sum(int(sample.ignored.sum()) for sample in samples),
        sum(sample.labelled and not len(sample.xyxy) for sample in samples),
        sum(not sample.labelled for sample in samples),
        dict(zip(class_names, per_class, strict=True)),
    )


def _save_sheet(samples: list[Sample], class_names: tuple[str, ...], path: Path) -> None:
    if path.exists():
        raise YoloError(f"{path}: exists already; choose another name")
    tiles = [
        (s.image, Detections(s.xyxy, np.ones(len(s.xyxy)), s.class_ids, class_names))
        for s in samples
    ]
    save_picture(contact_sheet(tiles, scores=False), path)
