"""Text files that list each split's pictures, by name or by path."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from yolov1.core.errors import YoloError
from yolov1.core.files import read_text
from yolov1.core.path_index import PathIndex
from yolov1.datasets.dataset import Problem
from yolov1.datasets.layout import Entry
from yolov1.datasets.splits import (
    STANDARD,
    group_by_folder,
    split_among,
    split_name,
    split_of_export,
    splits_by_contrast,
)

_AFTER_PICTURE = re.compile(r"\s+(-?[01]|\S+\.xml)$")  # a class's flag, or PaddleX's label file
_LIST_DECORATION = re.compile(r"^autosplit_|_(list|split)$")
_USUAL_OVERLAP = 0.1  # at the most; `check` names each such picture


def split_entries(
    entries: Sequence[Entry],
    root: Path,
    files: Sequence[Path],
    skip_test: bool,
    problems: list[Problem],
) -> dict[str, list[Entry]]:
    """By the data set's lists if it has any, and otherwise by its folders' names."""
    label_files = {entry.label_file for entry in entries}
    texts = [file for file in files if file.suffix == ".txt" and file not in label_files]
    if not (lists := _find_lists(root, texts)):
        by_folder = group_by_folder(entries, root)
        if len(by_folder) > 1 or not (lists := _lists_by_contrast(root, texts, entries, problems)):
            return by_folder
        # The YOLO reader has taken them for labels without pictures.
        list_files = {file for _, file in lists}
        problems[:] = [problem for problem in problems if problem.file not in list_files]

    @cache
    def entries_below(home: tuple[str, ...]) -> tuple[list[Entry], PathIndex]:
        own = [entry for entry in entries if entry.image.parts[: len(home)] == home]
        return own, PathIndex([entry.image for entry in own])

    per_home = Counter(_home(file, root) for _, file in lists)
    for place, (name, file) in enumerate(lists):
        if per_home[home := _home(file, root)] == 1:
            lists[place] = split_of_export(name, home.relative_to(root)), file
    splits: dict[str, list[Entry]] = {name: [] for name, _ in lists}
    listed = set[Path]()
    for name, file in lists:
        own, index = entries_below(_home(file, root).parts)
        if skip_test and split_name(name) == "test":  # only so that its pictures are not missed
            with suppress(YoloError):
                listed.update(own[place].image for place in _read_list(file, index, problems=[]))
        else:
            splits[name] += (own[place] for place in _read_list(file, index, problems))
    listed.update(entry.image for split in splits.values() for entry in split)
    unlisted = [entry.image for entry in entries if entry.label_file and entry.image not in listed]
    if unlisted:
        message = f"labelled, but in no split's list: left out ({len(unlisted)} such pictures)"
        problems.append(Problem("warning", unlisted[0], None, message))
    return {name: list(dict.fromkeys(split)) for name, split in splits.items()}


def _home(file: Path, root: Path) -> Path:
    """The folder whose pictures a list names. VOCdevkit has one for each year."""
    above = file.relative_to(root).parts[: -3 if file.parent.name == "Main" else -2]
    return root.joinpath(*above)


def split_of_list(file: Path) -> str:
    """Also for longer names, such as test_list.txt."""
    return split_among([_LIST_DECORATION.sub("", file.stem)])


def _find_lists(root: Path, texts: Sequence[Path]) -> list[tuple[str, Path]]:
    """ImageSets/Main/<split>.txt; or, as in People-Art, <class>_<split>.txt; or <split>.txt."""
    plain, by_class, at_root = [], {}, []
    for file in texts:
        prefix, _, last = file.stem.rpartition("_")
        if file.parent.name in ("Main", "Annotations") and prefix and last in STANDARD:
            by_class[last] = file
        elif file.parent.name in ("Main", "ImageSets"):
            plain.append(file)
        elif file.parent == root and split_name(file.stem) in STANDARD:
            at_root.append(file)
    # CVAT adds a list for each class to a list of any name.
    endings = tuple(f"_{file.stem}" for file in plain)
    plain = [file for file in plain if not file.stem.endswith(endings)]
    longer = [(name, f) for f in texts if f.parent == root and (name := split_of_list(f))]
    longer = longer if {name for name, _ in longer} > {"train"} else []
    return list(_named(plain)) or list(by_class.items()) or list(_named(at_root)) or longer


def _lists_by_contrast(
    root: Path, texts: Sequence[Path], entries: Sequence[Entry], problems: list[Problem]
) -> list[tuple[str, Path]]:
    """Such as cells_train.txt beside cells_test.txt, or splits/train.txt beside splits/test.txt.

    Logs and notes have such names too, so these must share out most of the labelled pictures.
    """
    near = [file for file in texts if file.parent == root]
    if not (split_of := splits_by_contrast(file.stem for file in near)):
        near = [file for file in texts if file.parent.parent == root]
        split_of = splits_by_contrast(file.stem for file in near)
    if not split_of:
        return []
    index, lists = PathIndex([entry.image for entry in entries]), []
    places = defaultdict[str, set[int]](set)
    for file in (file for file in near if file.stem in split_of):
        try:
            if named := _read_list(file, index, problems=[]):
                lists.append((split_of[file.stem], file))
                places[split_of[file.stem]].update(named)
        except YoloError as error:
            problems.append(Problem.from_error("warning", file, f"{error}: not used as a list"))
    listed = len(set().union(*places.values()))
    if len(places) < 2 or listed < sum(bool(entry.label_file) for entry in entries) / 2:
        return []
    if len(places["train"] & (places["val"] | places["test"])) > _USUAL_OVERLAP * listed:
        message = "overlaps other lists, as folds do: not used; put one pair in the top folder"
        problems.append(Problem("warning", lists[0][1], None, message))
        return []
    return lists


def _named(lists: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """val1 and val2 are splits of their own, and together `val` unless a list is called that."""
    stems = defaultdict(list)
    for file in lists:
        stems[file.parent, split_name(file.stem)].append(file.stem)
    for file in lists:
        alike = stems[file.parent, name := split_name(file.stem)]
        if file.stem == name or name not in alike:
            yield name, file
        if file.stem != name and len(alike) > 1:
            yield file.stem, file


def _read_list(file: Path, index: PathIndex, problems: list[Problem]) -> list[int]:
    listed: dict[int, None] = {}
    for number, line in enumerate(read_text(file).splitlines(), start=1):
        if name := line.strip():
            matches = index.find(name) or index.find(_AFTER_PICTURE.sub("", name))
            if len(matches) == 1:
                listed[matches[0]] = None
            else:
                message = f"{len(matches) or 'no'} pictures are called {name}: left out"
                problems.append(Problem("warning", file, number, message))
    return list(listed)
