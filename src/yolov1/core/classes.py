"""Class names, and matching them between models and data sets."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from yolov1.core.arrays import Ints
from yolov1.core.errors import YoloError

VOC_CLASSES = (
    "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow",
    "diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train",
    "tvmonitor",
)  # fmt: skip


def class_key(name: str) -> str:
    """Names that differ only in case, outer spaces or the storing of accents have one key."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def match_classes(names: Sequence[str], among: Sequence[str]) -> Ints:
    """The index of each name in `among`, or -1. An exact match wins over one by key."""
    for name in names:
        if not isinstance(name, str):
            raise YoloError(f"expected a class's name, such as '{among[0]}', not {name!r}")
    exact = {name: index for index, name in enumerate(among)}
    by_key = {class_key(name): index for name, index in reversed(exact.items())}
    return np.array([exact.get(name, by_key.get(class_key(name), -1)) for name in names], dtype=int)


def class_ids_called(names: Sequence[str], among: Sequence[str]) -> list[int]:
    """The indices that any of these names match. A model may have one name twice."""
    indices = match_classes(names, among).tolist()
    if -1 in indices:
        unknown = names[indices.index(-1)]
        raise YoloError(f"the model has no class '{unknown}', only {', '.join(among)}")
    matched = {among[index] for index in indices}
    return [index for index, name in enumerate(among) if name in matched]


def merge_classes(*lists: Sequence[str]) -> tuple[str, ...]:
    """The first list, then whatever each later list adds."""
    merged: list[str] = []
    for names in lists:
        known = match_classes(names, merged)
        merged += dict.fromkeys(name for name, at in zip(names, known, strict=True) if at < 0)
    return tuple(merged)
