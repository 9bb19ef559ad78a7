"""A classification data set as ImageNet lays it out: a folder of pictures for each class."""

from pathlib import Path

from yolov1.core.errors import YoloError
from yolov1.core.files import walk_files
from yolov1.datasets.layout import Annotation, Entry, Layout
from yolov1.datasets.splits import complete_splits, split_name
from yolov1.media.images import is_image


def read_class_folders(root: Path) -> tuple[tuple[str, ...], dict[str, list[tuple[Path, int]]]]:
    """The class names, and the pictures of `train` and `val` with their class ids."""
    paths = [file.parts[len(root.parts) :] for file in walk_files(root) if is_image(file)]
    # "train" may also be a class: it is a split only if it holds folders.
    has_splits = any(len(parts) > 2 and split_name(parts[0]) == "train" for parts in paths)
    layout, class_of = Layout("folders", {}), {}
    for parts in paths:
        split, inner = (split_name(parts[0]), parts[1:]) if has_splits else ("train", parts)
        if len(inner) > 1 and split in ("train", "val"):
            class_of[image := root.joinpath(*parts)] = inner[0]
            layout.splits.setdefault(split, []).append(Entry(image, None, lambda _: Annotation()))
    class_ids = {name: index for index, name in enumerate(sorted(set(class_of.values())))}
    if len(class_ids) < 2:
        raise YoloError(f"{root}: expected a folder of pictures for each of two or more classes")
    complete_splits(layout)
    return tuple(class_ids), {
        split: [(entry.image, class_ids[class_of[entry.image]]) for entry in entries]
        for split, entries in layout.splits.items()
    }
