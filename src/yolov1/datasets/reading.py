"""Recognising a data set's format, and reading the splits that are asked for."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from yolov1.core import limits
from yolov1.core.classes import class_key, match_classes, merge_classes
from yolov1.core.errors import YoloError
from yolov1.core.files import PathLike, as_path, walk_files
from yolov1.core.model_paths import RUN_SETTINGS
from yolov1.core.terminal import say
from yolov1.datasets import unread_labels
from yolov1.datasets.coco import read_coco_file, read_coco_folder
from yolov1.datasets.dataset import Dataset, Problem, Sample, warn_of
from yolov1.datasets.duplicates import copies_among
from yolov1.datasets.layout import Layout
from yolov1.datasets.samples import read_sample
from yolov1.datasets.splits import complete_splits, named_split, split_given_alone
from yolov1.datasets.voc import read_voc
from yolov1.datasets.yolo import read_config_file, read_configured, read_unconfigured
from yolov1.datasets.yolo_config import CONFIG_SUFFIXES

# The first to find labels reads a folder.
_FOLDER_READERS = (read_configured, read_voc, read_coco_folder, read_unconfigured)


def read_dataset(data: PathLike) -> Dataset:
    """Read all splits of a folder, `data.yaml`, `.data` or COCO file."""
    layout = find_layout(data)
    return load_splits(data, layout, list(layout.splits))


def read_for_evaluation(
    data: PathLike, split: str | None, need_images: bool
) -> tuple[Dataset, str]:
    """One split, or `all`, and its name."""
    layout = find_layout(data)
    split = named_split(layout, split or _usual_split(Path(os.path.abspath(data)), layout))
    if split == "all":
        entries = {entry.key: entry for entry in layout.entries}
        layout.splits.setdefault("all", list(entries.values()))
    if split == "val" and layout.val_is_held_out:
        say(f"{data} has no validation split: scoring the fifth that training holds out")
    dataset = load_splits(data, layout, [split], need_images, all_classes=True)
    dataset.raise_on_errors()
    warn_of(dataset.problems)
    if need_images and split in ("val", "test"):
        _warn_of_repeats(dataset.splits[split], split, layout)
    if all(sample.ignored.all() for sample in dataset.splits[split]):
        raise YoloError(f"{data}: the split '{split}' has no labelled object to find")
    return dataset, split


def _warn_of_repeats(samples: list[Sample], split: str, layout: Layout) -> None:
    trained_on = [entry.image for entry in layout.splits.get("train", []) if entry.image.is_file()]
    if repeats := copies_among([sample.image for sample in samples], trained_on):
        say(
            f"warning: {len(repeats):,} of the {len(samples):,} pictures of '{split}', such as "
            f"{min(repeats).name}, are also in 'train': a model trained there scores too well"
        )


def _usual_split(path: Path, layout: Layout) -> str:
    is_one_split = layout.val_is_held_out and split_given_alone(path) in ("val", "test")
    if (is_one_split and "test" not in layout.splits) or (
        path.is_file() and layout.format == "coco"
    ):
        return "all"
    return next((name for name in ("val", "test", *layout.splits) if name in layout.splits), "val")


def find_layout(data: PathLike, skip_test: bool = False) -> Layout:
    path = Path(os.path.abspath(as_path(data, "a data set's folder or file")))
    if path.is_dir():
        layout = _recognise(path, skip_test)
    elif not path.exists():
        raise YoloError(f"{data}: no such file or folder")
    elif path.suffix.lower() == ".json":
        layout = read_coco_file(path)
    elif path.suffix.lower() in CONFIG_SUFFIXES:
        layout = read_config_file(path, skip_test)
        layout.problems += _unread_labels_beside(path, layout)
    else:
        raise YoloError(f"{data}: not a data set; expected a folder, data.yaml, .data or .json")
    complete_splits(layout)
    return layout


def folder_of(data: PathLike) -> Path:
    """The data set's folder, which names its runs."""
    path = Path(os.path.abspath(data))
    if path.is_dir():
        return path
    return path.parents[1 if path.parent.name.lower() == "annotations" else 0]


def load_splits(
    data: PathLike,
    layout: Layout,
    names: list[str],
    need_images: bool = True,
    all_classes: bool = False,
) -> Dataset:
    """With `all_classes`, those that only other splits have are known too."""
    for name in names:
        if name not in layout.splits:
            raise YoloError(f"{data}: has no split '{name}', only {', '.join(layout.splits)}")
    entries = {entry.key: entry for name in names for entry in layout.splits[name]}
    problems, class_ids = list(layout.problems), dict[str, int]()
    samples: dict[object, Sample] = {}
    for key, entry in entries.items():
        if sample := read_sample(entry, class_ids, problems, need_images):
            samples[key] = sample
    if all_classes and not layout.class_names:
        for entry in {e.key: e for e in layout.entries if e.key not in entries}.values():
            read_sample(entry, class_ids, [], need_image=False)

    class_names = _class_names(layout.class_names, class_ids)
    if len(class_names) > limits.CLASSES:
        raise YoloError(f"{data}: more classes than the limit of {limits.CLASSES:,}")
    problems += _near_duplicates([*layout.class_names, *class_ids], class_names, Path(data))
    problems += [
        Problem("warning", Path(data), None, f"{count} ids are called '{name}': taken as one class")
        for name, count in Counter(layout.class_names).items()
        if count > 1
    ]
    new_ids = match_classes(list(class_ids), class_names)
    samples = {key: sample.with_class_ids(new_ids) for key, sample in samples.items()}
    splits = {
        name: [samples[entry.key] for entry in layout.splits[name] if entry.key in samples]
        for name in names
    }
    categories = next((entry.categories for entry in entries.values()), None) or {}
    return Dataset(
        Path(data),
        layout.format,
        class_names,
        splits,
        problems,
        categories,
        layout.val_is_held_out,
        has_only_ids=layout.format == "yolo" and bool(class_names) and not layout.class_names,
    )


def _recognise(root: Path, skip_test: bool) -> Layout:
    files, problems = _files_of(root), list[Problem]()
    for reader in _FOLDER_READERS:
        if not (layout := reader(root, files, skip_test)):
            continue
        is_configured = reader is read_configured
        may_all_be_test = skip_test and "test" in layout.splits and not is_configured
        if may_all_be_test or any(entry.label_file for entry in layout.entries):
            layout.problems += unread_labels.of_bare_pictures(layout, root, files)
            layout.problems += unread_labels.in_coco_files(layout, root, files, skip_test)
            layout.problems += unread_labels.behind_model_labels(layout, root, files, skip_test)
            if is_configured or layout.format == "coco":
                layout.problems += unread_labels.outside_the_splits(layout, root, files, skip_test)
            elif layout.format == "yolo":
                layout.problems += _failures_of_config(problems)
            return layout
        problems += layout.problems
    if errors := [problem for problem in problems if problem.severity == "error"]:
        raise YoloError(str(errors[0]))
    hint = f" ({problems[0]})" if problems else ""
    raise YoloError(f"{root}: found no pictures with VOC XML, YOLO text or COCO JSON labels{hint}")


def _failures_of_config(problems: list[Problem]) -> list[Problem]:
    return [
        replace(problem, severity="warning", message=f"{problem.message}: its paths are not used")
        for problem in problems
        if problem.severity == "error" and problem.file.suffix.lower() in CONFIG_SUFFIXES
    ]


def _unread_labels_beside(config: Path, layout: Layout) -> list[Problem]:
    """Only warnings: naming the file is how users pick one data set out of a mixed folder."""
    root = config.parent
    bare = [entry.image for entry in layout.entries if not entry.label_file]
    if not any(image.is_relative_to(root) for image in bare):
        return []
    problems = unread_labels.of_bare_pictures(layout, root, _files_of(root))
    return [replace(problem, severity="warning") for problem in problems]


def _files_of(root: Path) -> list[Path]:
    """A run's pictures are not part of the data set, even where its folder is."""
    files = list(walk_files(root))
    runs = {file.parent for file in files if file.name == RUN_SETTINGS}
    return [file for file in files if file.parent not in runs] if runs else files


def _class_names(declared: tuple[str, ...], seen: Iterable[str]) -> tuple[str, ...]:
    """The declared classes, then the others in order: numbers by value, names by alphabet."""

    def order(name: str) -> str:
        return name.zfill(20) if name.isdecimal() else class_key(name)

    first_spellings = {class_key(name): name for name in reversed(list(seen))}
    return merge_classes(declared, sorted(first_spellings.values(), key=order))


def _near_duplicates(spellings: list[str], classes: tuple[str, ...], path: Path) -> list[Problem]:
    first: dict[str, str] = {}
    problems = []
    for name in dict.fromkeys(spellings):
        letters = "".join(filter(str.isalnum, class_key(name))).removesuffix("s") or name
        if (other := first.setdefault(letters, name)) != name:
            outcome = "kept apart" if name in classes and other in classes else "taken as one"
            message = f"the classes '{other}' and '{name}' look alike: {outcome}"
            problems.append(Problem("warning", path, None, message))
    return problems
