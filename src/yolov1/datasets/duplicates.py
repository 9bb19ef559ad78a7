"""Pictures that stand in two splits, which makes a score too good."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from yolov1.datasets.dataset import Problem, Sample

_DISJOINT_SPLITS = ("train", "val", "test")


def repeated_across_splits(splits: Mapping[str, Sequence[Sample]]) -> list[Problem]:
    places = [(name, s.image) for name in _DISJOINT_SPLITS for s in splits.get(name, [])]
    first: dict[object, tuple[str, Path]] = {}
    problems = []
    for (split, image), key in zip(places, _content_keys([p for _, p in places]), strict=True):
        other_split, other = first.setdefault(key, (split, image))
        if other_split != split:
            message = f"is in '{split}' and, as {other.name}, also in '{other_split}'"
            problems.append(Problem("warning", image, None, message))
    return problems


def copies_among(files: Sequence[Path], others: Sequence[Path]) -> set[Path]:
    """Those of `files` whose content one of `others` has too."""
    lengths = {file.stat().st_size for file in files}
    keys = _content_keys([*files, *(file for file in others if file.stat().st_size in lengths)])
    known = set(keys[len(files) :])
    return {file for file, key in zip(files, keys, strict=False) if key in known}


def _content_keys(files: Sequence[Path]) -> list[object]:
    """Equal keys for equal files. A file whose length is unique need not be read."""
    lengths = [file.stat().st_size for file in files]
    counts = Counter(lengths)
    return [
        hashlib.sha256(file.read_bytes()).digest() if counts[length] > 1 else length
        for file, length in zip(files, lengths, strict=True)
    ]
