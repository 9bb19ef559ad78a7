"""The pictures that a run trains and validates on, from one data set or several."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from yolov1.core.classes import match_classes, merge_classes
from yolov1.core.errors import YoloError
from yolov1.core.files import PathLike
from yolov1.datasets.dataset import Dataset, Problem, Sample
from yolov1.datasets.duplicates import copies_among, repeated_across_splits
from yolov1.datasets.reading import find_layout, load_splits
from yolov1.datasets.splits import named_split, split_given_alone, split_name
from yolov1.training.examples import Source


@dataclass(frozen=True)
class TrainingData:
    path: PathLike
    """The first data set's."""
    class_names: tuple[str, ...]
    train: list[Sample]
    val: list[Sample]
    """Empty if the run trains on all of it, as on VOC's trainval."""
    problems: list[Problem]

    def sources(self, with_difficult: bool) -> list[Source]:
        kept = (~(sample.crowd if with_difficult else sample.ignored) for sample in self.train)
        return [
            Source(sample.image, sample.xyxy_fractions[rows], sample.class_ids[rows])
            for sample, rows in zip(self.train, kept, strict=True)
        ]


def read_training_data(paths: Sequence[PathLike], split: str) -> TrainingData:
    if split_name(split) == "test":
        raise YoloError("training never reads the test split; choose another")
    _refuse_held_out_folders(paths)
    datasets, splits = zip(*(_read(path, split) for path in paths), strict=True)
    _refuse_unnamed_among_named(datasets)
    class_names = merge_classes(*(dataset.class_names for dataset in datasets))
    train: list[Sample] = []
    val: list[Sample] = []
    for dataset, own_split in zip(datasets, splits, strict=True):
        new_ids = match_classes(dataset.class_names, class_names)
        train += (sample.with_class_ids(new_ids) for sample in dataset.splits[own_split])
        val += (sample.with_class_ids(new_ids) for sample in dataset.splits.get("val", []))
    problems = [problem for dataset in datasets for problem in dataset.problems]
    if all(sample.crowd.all() for sample in train):
        hint = f" ({problems[0]})" if problems else ""
        raise YoloError(
            f"{paths[0]}: the split '{split}' has no labelled object{hint}; see 'yolov1 check'"
        )

    if set(splits) == {"train"}:
        problems += repeated_across_splits({"train": train, "val": val})
    trained_on = copies_among([s.image for s in val], [s.image for s in train])
    val = [sample for sample in val if sample.image not in trained_on]
    return TrainingData(
        paths[0], class_names, train, val if any((~s.ignored).any() for s in val) else [], problems
    )


def _refuse_held_out_folders(paths: Sequence[PathLike]) -> None:
    """Each path is a data set to train on, so cells/* would put every split into training."""
    folders = [Path(os.path.abspath(path)) for path in paths]
    for path, folder in zip(paths, folders, strict=True):
        if (split := split_given_alone(folder)) in ("val", "test") and any(
            split_given_alone(other) == "train" or other in folder.parents for other in folders
        ):
            raise YoloError(
                f"{path}: is a '{split}' split, and would be trained on; "
                "give the folder that holds all the splits"
            )


def _refuse_unnamed_among_named(datasets: Sequence[Dataset]) -> None:
    """Class 0 of one may be the other's first class, or any other."""
    has_names = any(not name.isdecimal() for dataset in datasets for name in dataset.class_names)
    for dataset in datasets:
        if has_names and dataset.has_only_ids:
            raise YoloError(
                f"{dataset.path}: its classes are numbers, and the other data's have names; "
                "list its names in a classes.txt there"
            )


def _read(path: PathLike, split: str) -> tuple[Dataset, str]:
    layout = find_layout(path, skip_test=True)
    split = named_split(layout, split)
    dataset = load_splits(path, layout, [split, "val"] if "val" in layout.splits else [split])
    dataset.raise_on_errors()
    return dataset, split
