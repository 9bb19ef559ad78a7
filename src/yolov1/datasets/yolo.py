"""YOLO data sets in the layouts of Ultralytics, Roboflow, Darknet, CVAT and labelImg."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from yolov1.core.errors import YoloError
from yolov1.core.files import read_text, walk_files
from yolov1.datasets.dataset import Problem
from yolov1.datasets.layout import Layout
from yolov1.datasets.pairing import locate, pair_files
from yolov1.datasets.splits import STANDARD, group_by_folder, split_name
from yolov1.datasets.yolo_config import CONFIG_SUFFIXES, read_config, read_names
from yolov1.datasets.yolo_text import read_label_text
from yolov1.media.images import is_image

_NAME_LISTS = ("classes.txt", "_darknet.labels", "labels.txt")


def read_configured(root: Path, files: Sequence[Path], skip_test: bool) -> Layout | None:
    """A folder with a `data.yaml` or `.data` file."""
    configs = [
        file
        for file in files
        if file.suffix.lower() in CONFIG_SUFFIXES
        and len(file.parts) <= len(root.parts) + 2
        and (file.stem == "data" or b"names" in file.read_bytes())
    ]
    configs = [file for file in configs if file.parent == root] or configs
    configs = [file for file in configs if file.stem == "data"] or configs
    if len(configs) > 1:
        raise YoloError(f"{root}: holds both {configs[0]} and {configs[1]}; name the one to read")
    return read_config_file(configs[0], skip_test) if configs else None


def read_config_file(path: Path, skip_test: bool) -> Layout:
    config, problems = read_config(path), list[Problem]()
    if not config.splits:
        return _read_folder(path.parent, list(walk_files(path.parent)), config.names)
    bases = [path.parent]
    if config.base and (base := locate(config.base, bases)):
        bases.insert(0, base)
    read = partial(read_label_text, names=config.names, keypoints=config.keypoints)

    layout = Layout("yolo", {}, config.names, problems)
    for split, places in config.splits.items():
        for stated in [] if skip_test and split == "test" else places:
            place = _locate_split(stated, bases)
            if place is None:  # exports name all three splits, even those that they leave out
                message = f"'{split}' is {stated}, which was not found"
                problems.append(
                    Problem("error" if split == "train" else "warning", path, None, message)
                )
                continue
            if place.is_dir():
                images = [file for file in walk_files(place) if is_image(file)]
            else:
                images = _read_list(place, bases, problems)
            label_files = _label_files(images, whole_folders=place.is_dir())
            entries = pair_files(images, label_files, Path(), read, problems)
            layout.splits.setdefault(split, []).extend(entries)
    return layout


def read_unconfigured(root: Path, files: Sequence[Path], skip_test: bool) -> Layout | None:
    """Pictures and label texts, with at most a list of names."""
    lists = [file for file in files if file.name in _NAME_LISTS or file.suffix == ".names"]
    names = {read_names(file) for file in lists}
    if len(names) > 1:
        raise YoloError(f"{root}: its lists of class names, such as {lists[0]}, differ")
    layout = _read_folder(root, files, names.pop() if names else ())
    labelled = any(entry.label_file for entries in layout.splits.values() for entry in entries)
    return layout if labelled else None


def _read_folder(root: Path, files: Sequence[Path], names: tuple[str, ...]) -> Layout:
    problems: list[Problem] = []
    images = [file for file in files if is_image(file)]
    label_files = [file for file in files if _is_label_file(file)]
    entries = pair_files(images, label_files, root, partial(read_label_text, names=names), problems)
    return Layout("yolo", group_by_folder(entries, root), names, problems)


def _is_label_file(file: Path) -> bool:
    if file.suffix.lower() != ".txt" or file.name in _NAME_LISTS:
        return False
    is_split_list = file.stem.isalpha() and split_name(file.stem) in STANDARD
    return not is_split_list and not file.name.upper().startswith(("README", "LICENSE"))


def _locate_split(stated: str, bases: Sequence[Path]) -> Path | None:
    # Roboflow writes ../train/images for a folder that lies beside the file.
    place = locate(stated.removeprefix("../"), bases) or locate(stated, bases)
    # Of /elsewhere/images/val or /elsewhere/val/images, a bare "images" is another split's too.
    lost_its_split = place and {*map(split_name, Path(stated).parts[-2:])} & {*STANDARD} - {
        *map(split_name, place.parts[-2:])
    }
    return Path(os.path.abspath(place)) if place and not lost_its_split else None


def _read_list(file: Path, bases: Sequence[Path], problems: list[Problem]) -> list[Path]:
    images: dict[Path, None] = {}
    for number, line in enumerate(read_text(file).splitlines(), start=1):
        if image := locate(line, [file.parent, *bases], picture=True):
            images[Path(os.path.abspath(image))] = None
        elif line.strip():
            problems.append(
                Problem("warning", file, number, f"no picture {line.strip()}: left out")
            )
    return list(images)


def _label_files(images: Sequence[Path], whole_folders: bool) -> list[Path]:
    """The label texts beside the pictures, or in the `labels` twin of their `images` folder."""
    folders = dict.fromkeys(image.parent for image in images)
    for folder in list(folders):
        for depth, name in enumerate(folder.parts):
            if name.lower() in ("images", "jpegimages"):
                for twin in ("labels", "Labels"):
                    path = Path(*folder.parts[:depth], twin, *folder.parts[depth + 1 :])
                    if path.is_dir():
                        folders[path] = None
                        break
    names = {name for image in images for name in (image.stem, image.name)}
    return [
        file
        for folder in folders
        for file in sorted(folder.iterdir(), key=str)
        if _is_label_file(file) and not file.name.startswith(".")
        if whole_folders or file.stem in names
    ]
