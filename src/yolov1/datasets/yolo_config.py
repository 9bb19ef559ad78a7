"""The files that describe a YOLO data set: `data.yaml`, Darknet's `.data`, and lists of names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from yolov1.core.classes import class_key, match_classes
from yolov1.core.errors import YoloError
from yolov1.core.files import read_lines, read_text
from yolov1.datasets.dataset import Problem
from yolov1.datasets.pairing import locate
from yolov1.datasets.splits import STANDARD, split_name

CONFIG_SUFFIXES = (".yaml", ".yml", ".data")


class Config(NamedTuple):
    names: tuple[str, ...]
    splits: dict[str, list[str]]
    """Folders of pictures or lists of them, as stated."""
    base: str = ""
    keypoints: bool = False


def read_config(path: Path) -> Config:
    fields = _read_data_file(path) if path.suffix.lower() == ".data" else _read_yaml(path)
    splits = dict[str, list[str]]()
    for key, value in fields.items():
        places = value if isinstance(value, list) else [value]
        is_cvat_subset = path.suffix == ".data" and key != "names" and str(value).endswith(".txt")
        if (split_name(key) in STANDARD or is_cvat_subset) and value not in ("", "null", "~", []):
            if not all(isinstance(place, str) for place in places):
                raise YoloError(f"{path}: '{key}' should be a path or a list of paths")
            name = split_name(key)  # CVAT may write both Train and train
            splits[name] = list(dict.fromkeys([*splits.get(name, []), *places]))
    base = fields.get("path")
    names = _names(fields.get("names", []), path)
    return Config(names, splits, base if isinstance(base, str) else "", "kpt_shape" in fields)


def homes_of(config: Path) -> list[Path]:
    """The folders that its paths may start from."""
    in_own_folder = config.parent.name in ("cfg", "config", "configs")
    return [config.parent, config.parent.parent] if in_own_folder else [config.parent]


def read_names(path: Path) -> tuple[str, ...]:
    names = [line.strip() for line in read_text(path).strip().splitlines()]
    if not names:
        raise YoloError(f"{path}: lists no class names")
    if "" in names:  # tools disagree on whether such a line takes an id
        raise YoloError(f"{path}: a blank line between class names makes their ids unclear")
    return tuple(names)


def contradiction(file: Path, names: tuple[str, ...], config: Path) -> Iterator[Problem]:
    """A labelling tool's own list may show that its ids mean other classes than `config` says."""
    try:
        listed = read_lines(file)[: len(names)]
    except YoloError as error:
        yield Problem.from_error("warning", file, f"{error}: not compared with {config}")
        return
    ids = match_classes(listed, names)
    clashes = [n for n, name in enumerate(listed) if class_key(name) != class_key(names[n])]
    moved = [n for n in clashes if ids[n] >= 0]
    for n in (moved or clashes)[:1]:
        clash = f"class {n} is '{listed[n]}' here, and '{names[n]}' in {config}"
        if moved:
            yield Problem("error", file, None, f"{clash}; mend the one that is wrong")
        else:
            yield Problem("warning", file, None, f"{clash}: taken as the latter")


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        # BaseLoader keeps every value as text: a class called "no" or "007" stays that.
        fields = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}:{mark.line + 1}" if mark else path
        raise YoloError(
            f"{place}: not valid YAML ({getattr(error, 'problem', 'unreadable')})"
        ) from error
    if not isinstance(fields, dict) or "names" not in fields:
        raise YoloError(f"{path}: has no 'names', the list of classes")
    return fields


def _read_data_file(path: Path) -> dict[str, Any]:
    pairs = (line.partition("=") for line in read_text(path).splitlines())
    return {
        key.strip(): value.strip() for key, _, value in pairs if not key.lstrip().startswith("#")
    }


def _names(names: object, path: Path) -> tuple[str, ...]:
    if isinstance(names, str):
        file = locate(names, homes_of(path))
        if file is None or not file.is_file():
            raise YoloError(f"{path}: 'names' is not a list, and there is no file {names}")
        return read_names(file)
    if isinstance(names, dict):
        if set(names) != {str(index) for index in range(len(names))}:
            raise YoloError(f"{path}: the ids in 'names' must run from 0 without gaps")
        names = [names[str(index)] for index in range(len(names))]
    if not isinstance(names, list) or not all(isinstance(n, str) and n.strip() for n in names):
        raise YoloError(f"{path}: 'names' should be a list of class names")
    return tuple(name.strip() for name in names)
