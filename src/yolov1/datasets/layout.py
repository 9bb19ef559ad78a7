"""What a format's reader returns: where the pictures are, and how to read each one's labels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from yolov1.datasets.dataset import Problem


class Label(NamedTuple):
    """One object, as its file states it."""

    name: str
    xyxy: tuple[float, float, float, float]
    line: int | None = None
    difficult: bool = False
    crowd: bool = False
    area: float | None = None


def turned(label: Label, rotation: object) -> Label:
    """Its bounds once rotated about its centre. CVAT states a box unrotated, beside the angle."""
    if not (degrees := to_number(rotation or 0, "'rotation'", label.line)):
        return label
    x0, y0, x1, y1 = label.xyxy
    cos, sin = (abs(part(math.radians(degrees))) for part in (math.cos, math.sin))
    x, y, half_width, half_height = (x0 + x1) / 2, (y0 + y1) / 2, (x1 - x0) / 2, (y1 - y0) / 2
    across, down = half_width * cos + half_height * sin, half_width * sin + half_height * cos
    return label._replace(xyxy=(x - across, y - down, x + across, y + down))


class Annotation(NamedTuple):
    labels: Sequence[Label] = ()
    stated_size: tuple[float, float] | None = None
    normalised: bool = False
    """Whether boxes are fractions of the picture."""


class LabelError(Exception):
    """A label file that cannot be understood."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class Entry(NamedTuple):
    """A picture whose labels have not been read yet."""

    image: Path
    label_file: Path | None
    read: Callable[[Path], Annotation]
    image_id: int | str | None = None
    categories: dict[int, str] | None = None

    @property
    def key(self) -> tuple[Path, int | str | None]:
        """The same in every split that lists the picture."""
        return self.image, self.image_id


@dataclass
class Layout:
    format: str
    splits: dict[str, list[Entry]]
    """Pictures that the data set puts in no split are under `splits.UNSPLIT`."""
    class_names: tuple[str, ...] = ()
    """The declared classes. Further ones are learned from the labels."""
    problems: list[Problem] = field(default_factory=list)
    val_is_held_out: bool = False
    """Whether `val` was taken from `train`, for want of one."""

    @property
    def entries(self) -> list[Entry]:
        """Those of all splits. A picture that is in two is listed twice."""
        return [entry for split in self.splits.values() for entry in split]


type FolderReader = Callable[[Path, Sequence[Path], bool], Layout | None]
"""Takes a folder, its files and whether to skip `test`. None means another format."""


def to_number(value: object, what: str, line: int | None = None) -> float:
    try:
        number = float(value)  # type: ignore[arg-type]
    except TypeError, ValueError, OverflowError:
        number = math.nan
    if not abs(number) < 1e15:
        raise LabelError(f"{what} should be a number, not {value!r:.40}", line)
    return number
