"""A classification data set as ImageNet lays it out: a folder of pictures for each class."""

from pathlib import Path

from yolov1.core.classes import match_classes
from yolov1.core.errors import YoloError
from yolov1.core.files import walk_files
from yolov1.datasets.dataset import Problem, warn_of
from yolov1.datasets.layout import Annotation, Entry, Layout
from yolov1.datasets.splits import complete_splits, split_of_folder
from yolov1.media.images import is_image


def read_class_folders(root: Path) -> tuple[tuple[str, ...], dict[str, list[tuple[Path, int]]]]:
    """The class names, and the pictures of `train` and `val` with their class ids."""
    paths = [file.parts[len(root.parts) :] for file in walk_files(root) if is_image(file)]
    # "train" may also be a class: it is a split only if it holds folders.
    has_splits = any(len(parts) > 2 and split_of_folder(parts[0]) == "train" for parts in paths)
    layout, class_of = Layout("folders", {}), dict[Path, str]()
    for parts in paths:
        split, inner = (split_of_folder(parts[0]), parts[1:]) if has_splits else ("train", parts)
        if split in ("train", "val"):
            class_of[image := root.joinpath(*parts)] = inner[0] if len(inner) > 1 else ""
            layout.splits.setdefault(split, []).append(Entry(image, None, lambda _: Annotation()))
    names = sorted({class_of[entry.image] for entry in layout.splits.get("train", [])} - {""})
    if len(names) < 2:
        raise YoloError(f"{root}: expected a folder of pictures for each of two or more classes")
    ids = match_classes(list(class_of.values()), names).tolist()
    class_ids = dict(zip(class_of, ids, strict=True))
    if strays := [image for image, class_id in class_ids.items() if class_id < 0]:
        message = f"not in a folder of one of the classes: left out ({len(strays):,} such pictures)"
        warn_of([Problem("warning", strays[0], None, message)])
    for entries in layout.splits.values():
        entries[:] = [entry for entry in entries if class_ids[entry.image] >= 0]
    complete_splits(layout)
    return tuple(names), {
        split: [(entry.image, class_ids[entry.image]) for entry in entries]
        for split, entries in layout.splits.items()
    }
