"""Naming splits, and making them where a data set has none."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from yolov1.datasets.dataset import Problem
from yolov1.datasets.layout import Entry, Layout

UNSPLIT = ""
STANDARD = ("train", "val", "test", "trainval")

_VALIDATION_SHARE = 0.2
_ALIASES = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_DECORATION = re.compile(r"^obj_|_data$|\d+$")  # obj_train_data, val2017
_CONTENTS = "images|imgs?|labels|annotations|xmls?|data(set)?|set"
_FOLDER_DECORATION = re.compile(rf"(?i)^({_CONTENTS})[_ -]|[_ -]?({_CONTENTS})$")  # test_images
_ROBOFLOW_COPY = ".rf."  # between the original's name and an augmented copy's hash
_MOST_COPIES = 20


def split_name(name: str) -> str:
    """The standard name for a split's folder, list or key; any other name stays."""
    bare = _DECORATION.sub("", name.lower())
    bare = _ALIASES.get(bare, bare)
    return bare if bare in STANDARD else name


def named_split(layout: Layout, typed: str) -> str:
    return typed if typed in layout.splits else split_name(typed)


def split_among(words: Iterable[str]) -> str:
    """The split that the first telling word names."""
    return next((name for name in map(split_name, words) if name in STANDARD), UNSPLIT)


@lru_cache(maxsize=64)
def split_of_folders(folders: tuple[str, ...]) -> str:
    """A bare name outranks a longer one, as in test_data/train. Of equals, `test` comes first."""
    bare = {_ALIASES.get(folder.lower(), folder.lower()) for folder in folders}
    longer = set(map(split_of_folder, folders))
    order = ("test", "val", "train", "trainval")
    return next((name for named in (bare, longer) for name in order if name in named), UNSPLIT)


def is_bare_split(folder: str) -> bool:
    return folder.lower() in (*STANDARD, *_ALIASES)


def split_of_folder(name: str) -> str:
    return split_among([_FOLDER_DECORATION.sub("", name)])


def split_of_export(stated: str, folder: Path) -> str:
    """For an export of one subset. Its name is often a default, which its folder's outranks."""
    if stated in STANDARD and stated != "train":
        return stated
    by_folder = split_of_folders(folder.parts)
    return stated if not by_folder or (stated, by_folder) == ("train", "trainval") else by_folder


def words_of(name: str) -> list[str]:
    return re.split(r"[_.\- ]", name)


def split_given_alone(folder: Path) -> str:
    """The split of a folder such as cells/val, cells/images/val or cells/val/images."""
    return split_of_folder((folder.parent if folder.name == "images" else folder).name)


def splits_at_end(folder: Path) -> set[str]:
    """Those that a folder such as images/val or val/images is named for."""
    return set(map(split_of_folder, folder.parts[-2:])).intersection(STANDARD)


def group_by_folder(entries: Iterable[Entry], root: Path) -> dict[str, list[Entry]]:
    splits = defaultdict(list)
    for entry in entries:
        splits[split_of_folders(entry.image.parts[len(root.parts) : -1])].append(entry)
    return dict(splits)


def complete_splits(layout: Layout) -> None:
    """See that a data set with pictures to train on has `train` and `val`."""
    splits = layout.splits
    if splits.get(UNSPLIT) and "train" not in splits:
        for name, entries in _group_by_contrast(splits.pop(UNSPLIT)).items():
            splits.setdefault(name, []).extend(entries)
    loose = splits.pop(UNSPLIT, [])
    if loose and "train" in splits:
        message = f"in no split's folder: left out ({len(loose)} such pictures)"
        layout.problems.append(Problem("warning", loose[0].image, None, message))
    elif loose:
        splits["train"] = loose
    elif not splits.keys() & STANDARD:  # such as the one list "default" of a CVAT export
        splits["train"] = list({entry.image: entry for entry in layout.entries}.values())
    elif "train" not in splits and "trainval" in splits:
        held_out = {entry.image for entry in splits.get("val", [])}
        splits["train"] = [entry for entry in splits["trainval"] if entry.image not in held_out]
    if "train" in splits and not splits.get("val"):
        splits["train"], splits["val"] = _hold_out(splits["train"])
        layout.val_is_held_out = True


def splits_by_contrast(names: Iterable[str]) -> dict[str, str]:
    """It takes a pair, such as cells_train and cells_test, for such names to mean splits."""
    families = defaultdict[tuple[str, ...], dict[str, str]](dict)
    for name in names:
        parts = words_of(name.lower().replace("train_val", "trainval"))
        words = [split_name(word) for word in parts if not word.isdecimal()]
        if split := split_among(words):
            families[tuple("*" if word == split else word for word in words)][name] = split
    if not any({*family.values()} > {"train"} for family in families.values()):
        return {}
    return {name: split for family in families.values() for name, split in family.items()}


def _group_by_contrast(entries: list[Entry]) -> dict[str, list[Entry]]:
    paths = [set(folder.parts) for folder in {entry.image.parent for entry in entries}]
    if not (split_of := splits_by_contrast(set.union(*paths) - set.intersection(*paths))):
        return {UNSPLIT: entries}
    groups = defaultdict(list)
    for entry in entries:
        named = tuple(split_of[name] for name in entry.image.parts[:-1] if name in split_of)
        groups[split_of_folders(named)].append(entry)
    return groups


def _hold_out(entries: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """By a hash of the name, so that the format, the place and later additions hardly matter.

    Copies of one picture stay together, unless they are so many that they only share a name.
    """

    def rank(entry: Entry) -> bytes:
        return hashlib.sha256(entry.image.stem.encode(errors="replace")).digest()

    count = max(round(len(entries) * _VALIDATION_SHARE), min(1, len(entries) - 1), 0)
    copies = defaultdict[str | Path, list[Path]](list)
    for entry in sorted(entries, key=rank):
        original, is_copy, _ = entry.image.stem.partition(_ROBOFLOW_COPY)
        copies[original if is_copy else entry.image].append(entry.image)
    held_out = set[Path]()
    for images in copies.values():
        if (missing := count - len(held_out)) > 0:
            are_copies = len(images) <= min(_MOST_COPIES, len(entries) / 2)
            held_out.update(images if are_copies else images[:missing])
    return (
        [entry for entry in entries if entry.image not in held_out],
        [entry for entry in entries if entry.image in held_out],
    )
