"""What a detector found in one picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self, overload

import numpy as np

from yolov1.core.arrays import Flags, Floats, Ints
from yolov1.core.classes import class_ids_called


class Detection(NamedTuple):
    name: str
    class_id: int
    score: float
    xyxy: tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class Detections:
    """Boxes with their scores and classes, best first.

    An integer index gives one `Detection`. A slice, a mask or a list of indices gives
    `Detections`: `found[found.scores > 0.5]`.
    """

    xyxy: Floats
    """(n, 4), float32, in pixels of the upright original picture."""
    scores: Floats
    class_ids: Ints
    class_names: tuple[str, ...] = field(repr=False)
    """Every class that the model knows, by id."""

    @property
    def names(self) -> list[str]:
        """The class name of each box."""
        return [self.class_names[class_id] for class_id in self.class_ids.tolist()]

    def only(self, *names: str) -> Self:
        """The boxes of these classes."""
        return self[np.isin(self.class_ids, class_ids_called(names, self.class_names))]

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Detection]:
        boxes = map(tuple, self.xyxy.tolist())
        class_ids, scores = self.class_ids.tolist(), self.scores.tolist()
        return map(Detection, self.names, class_ids, scores, boxes, strict=True)

    @overload
    def __getitem__(self, index: int) -> Detection: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | Ints | Flags) -> Self: ...
    def __getitem__(self, index: Any) -> Detection | Self:
        if isinstance(index, int | np.integer):
            return next(iter(self[[int(index)]]))
        return replace(
            self, xyxy=self.xyxy[index], scores=self.scores[index], class_ids=self.class_ids[index]
        )
