"""YOLO data sets in the layouts of Ultralytics, Roboflow, Darknet, CVAT and labelImg."""

import os
import re
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from yolov1.core import limits
from yolov1.core.errors import YoloError
from yolov1.core.files import read_bytes, read_text, walk_files
from yolov1.core.path_index import comparable
from yolov1.datasets.dataset import Problem
from yolov1.datasets.layout import Layout
from yolov1.datasets.pairing import locate, pair_files
from yolov1.datasets.split_lists import split_entries, split_of_list
from yolov1.datasets.splits import (
    is_bare_split,
    split_given_alone,
    splits_at_end,
)
from yolov1.datasets.yolo_config import (
    CONFIG_SUFFIXES,
    contradiction,
    homes_of,
    read_config,
    read_names,
)
from yolov1.datasets.yolo_text import read_label_text
from yolov1.media.images import is_image

_NAMES_KEY = re.compile(rb"""\bnames["']? *[:=]""")
_NAME_LISTS = ("classes.txt", "_darknet.labels", "labels.txt")
_LABEL_FOLDERS = ("labels", "Labels", "annotations", "Annotations")


def read_configured(root: Path, files: Sequence[Path], skip_test: bool) -> Layout | None:
    """A folder with a `data.yaml` or `.data` file."""
    configs = _configs(root, [file for file in files if len(file.parts) <= len(root.parts) + 2])
    if len(configs) > 1 and all(is_bare_split(file.parent.name) for file in configs):
        return None  # one for each split, of which only the names count
    if len(configs) > 1:
        raise YoloError(f"{root}: holds both {configs[0]} and {configs[1]}; name the one to read")
    return read_config_file(configs[0], skip_test) if configs else None


def _configs(root: Path, files: Sequence[Path]) -> list[Path]:
    configs = [
        file
        for file in files
        if file.suffix.lower() in CONFIG_SUFFIXES and (file.stem == "data" or _mentions_names(file))
    ]
    configs = [file for file in configs if file.parent == root] or configs
    return [file for file in configs if file.stem == "data"] or configs


def _mentions_names(file: Path) -> bool:
    small = file.stat().st_size <= limits.LABEL_FILE_BYTES
    return small and bool(_NAMES_KEY.search(read_bytes(file)))


def read_config_file(path: Path, skip_test: bool) -> Layout:
    config, problems = read_config(path), list[Problem]()
    read = partial(read_label_text, names=config.names, keypoints=config.keypoints)
    if not config.splits:
        return _read_folder(
            path.parent, list(walk_files(path.parent)), config.names, skip_test, config.keypoints
        )
    bases = homes_of(path)
    if config.base and (base := locate(config.base, bases)):
        bases.insert(0, base)

    layout = Layout("yolo", {}, config.names, problems)
    name_lists = list(path.parent.glob("classes.txt"))
    for split, places in config.splits.items():
        stated_as: dict[Path, str] = {}
        if skip_test and split == "test":
            layout.splits[split] = []
            continue
        for stated in places:
            place = _locate_split(stated, bases)
            if place is None:  # exports name all three splits, even those that they leave out
                message = f"'{split}' is {stated}, which was not found"
                problems.append(
                    Problem("error" if split == "train" else "warning", path, None, message)
                )
                continue
            if (other := stated_as.setdefault(place, stated)) != stated:
                message = f"'{split}' has {other} and {stated}, but only {place} was found"
                problems.append(Problem("error", path, None, message))
            if doubt := _doubt(stated, place, path.parent):
                problems.append(Problem("warning", path, None, f"'{split}' {doubt}"))
            if place.is_dir():
                images = [file for file in walk_files(place) if is_image(file)]
            else:
                images = _listed_images(place, bases, problems)
            texts = _texts_near(images)
            name_lists += _name_lists(texts, images)
            label_files = _label_files(texts, images, with_orphans=place.is_dir())
            entries = pair_files(images, label_files, Path(), read, problems)
            layout.splits.setdefault(split, []).extend(entries)
    for file in dict.fromkeys(name_lists):
        problems += contradiction(file, config.names, path)
    return layout


def read_unconfigured(root: Path, files: Sequence[Path], skip_test: bool) -> Layout | None:
    """Pictures and label texts. Of a `data.yaml` that does not lead to them, the names count."""
    images = list(filter(is_image, files))
    if lists := _name_lists(files, images):
        return _read_folder(root, files, _agreed({f: read_names(f) for f in lists}), skip_test)
    labels = _label_files(files, images, with_orphans=False)
    homes = {home for folder in {f.parent for f in labels} for home in (folder, *folder.parents)}
    paths = _configs(root, [file for file in files if file.parent in homes])
    if not paths and split_given_alone(root):
        above = root.parent.parent if "images" in root.parts[-2:] else root.parent
        nearby = [*root.parent.glob("data*.yaml"), *above.glob("data*.yaml")]
        paths = _configs(root.parent, nearby)[:1]
        if paths and not labels:
            files = [*files, *_texts_near(images)]
    configs = {path: read_config(path) for path in paths}
    names = _agreed({path: config.names for path, config in configs.items()})
    keypoints = any(config.keypoints for config in configs.values())
    return _read_folder(root, files, names, skip_test, keypoints)


def _agreed(names_by_file: dict[Path, tuple[str, ...]]) -> tuple[str, ...]:
    one_file_each = {names: file for file, names in names_by_file.items()}
    if len(one_file_each) > 1:
        first, second, *_ = one_file_each.values()
        raise YoloError(f"{first}: its class names differ from those of {second}")
    return next(iter(one_file_each), ())


def _name_lists(files: Sequence[Path], images: Sequence[Path]) -> list[Path]:
    stems = {image.stem for image in images}
    return [
        f for f in files if f.suffix == ".names" or (f.name in _NAME_LISTS and f.stem not in stems)
    ]


def _read_folder(
    root: Path,
    files: Sequence[Path],
    names: tuple[str, ...],
    skip_test: bool,
    keypoints: bool = False,
) -> Layout:
    images, problems = [file for file in files if is_image(file)], list[Problem]()
    read = partial(read_label_text, names=names, keypoints=keypoints)
    entries = pair_files(images, _label_files(files, images), root, read, problems)
    return Layout("yolo", split_entries(entries, root, files, skip_test, problems), names, problems)


def _label_files(
    files: Sequence[Path], images: Sequence[Path], with_orphans: bool = True
) -> list[Path]:
    """The texts that are named after a picture and, `with_orphans`, those that may have been."""
    names = {comparable(name) for image in images for name in (image.stem, image.name)}
    return [
        file
        for file in files
        if file.suffix.lower() == ".txt"
        and (comparable(file.stem) in names or (with_orphans and not _has_another_job(file)))
    ]


def _has_another_job(file: Path) -> bool:
    is_list = bool(split_of_list(file)) or file.name in (*_NAME_LISTS, "images.txt")
    return is_list or file.name.upper().startswith(("README", "LICENSE.", "."))


def _locate_split(stated: str, bases: Sequence[Path]) -> Path | None:
    # Roboflow writes ../train/images for a folder that lies beside the file.
    beside = stated.removeprefix("../")
    is_beside = any(os.path.exists(base / beside) for base in bases)
    place = locate(beside if is_beside else stated, bases)
    # Of /elsewhere/images/val or /elsewhere/val/images, a bare "images" is another split's too.
    if place is None or splits_at_end(Path(comparable(stated))) - splits_at_end(place):
        return None
    return Path(os.path.abspath(place))


def _doubt(stated: str, place: Path, home: Path) -> str | None:
    """A data set's file may have been copied or moved since it named another's folder."""
    named = stated.lstrip("./")
    if (beside := _locate_split(named, [home])) and not beside.samefile(place):
        return f"is read from {place}, as stated, and not from {beside}"
    folders = Path(named).parts
    is_elsewhere = stated.startswith("../") and home.name not in folders
    if is_elsewhere and folders and place.parts[-len(folders) :] != folders:
        return f"is {stated}, which was not found: read from {place} instead"
    return None


def _listed_images(file: Path, bases: Sequence[Path], problems: list[Problem]) -> list[Path]:
    images: dict[Path, None] = {}
    for number, line in enumerate(read_text(file).splitlines(), start=1):
        if image := locate(line, [file.parent, *bases], picture=True):
            images[Path(os.path.abspath(image))] = None
        elif line.strip():
            problems.append(
                Problem("warning", file, number, f"no picture {line.strip()}: left out")
            )
    return list(images)


def _texts_near(images: Sequence[Path]) -> list[Path]:
    """The texts beside the pictures, and in the `labels` twin of their `images` folder."""
    folders = dict.fromkeys(image.parent for image in images)
    for parts in [folder.parts for folder in folders]:
        for depth, name in enumerate(parts):
            if name.lower() in ("images", "jpegimages"):
                twins = (Path(*parts[:depth], twin, *parts[depth + 1 :]) for twin in _LABEL_FOLDERS)
                folders |= dict.fromkeys(islice(filter(Path.is_dir, twins), 1))
    return [file for folder in folders for file in sorted(folder.glob("*.[tT][xX][tT]"), key=str)]
