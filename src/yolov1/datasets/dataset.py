"""A data set in memory, whatever its format on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from yolov1.core.arrays import Flags, Floats, Ints
from yolov1.core.errors import YoloError, report_skipped
from yolov1.core.terminal import say


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """One picture and its objects."""

    image: Path
    image_id: int | str
    """What COCO results call this picture."""
    size_px: tuple[int, int]
    xyxy: Floats
    class_ids: Ints
    ignored: Flags
    """Difficult objects and crowd regions: neither found nor missed."""
    crowd: Flags
    areas: Floats
    """COCO sorts objects into sizes by their mask's area; elsewhere this is the box's."""
    labelled: bool = True
    """False without a label file. Such a picture counts as background."""

    @property
    def xyxy_fractions(self) -> Floats:
        return self.xyxy / (self.size_px * 2)

    def with_class_ids(self, new_ids: Ints) -> Self:
        """The same objects in another class list, where old class i is `new_ids[i]`."""
        return replace(self, class_ids=new_ids[self.class_ids])


@dataclass(frozen=True)
class Problem:
    """An error stops training and evaluation. A warning says what was done instead."""

    severity: Literal["error", "warning"]
    file: Path
    line: int | None
    message: str

    @classmethod
    def from_error(cls, severity: Literal["error", "warning"], file: Path, error: object) -> Self:
        return cls(severity, file, None, str(error).removeprefix(f"{file}: "))

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.message}"


class UnreadablePicture(Problem):
    """A job that goes on without it has failed in part."""


@dataclass(frozen=True)
class Dataset:
    path: Path
    format: str
    class_names: tuple[str, ...]
    splits: dict[str, list[Sample]]
    problems: list[Problem]
    categories: dict[int, str]
    """A COCO file's own category ids; empty for the other formats."""
    val_is_held_out: bool = False
    """It has no `val` of its own, and a fifth of `train` stands in."""
    has_only_ids: bool = False
    """Its classes are called by their numbers, for want of names."""

    def raise_on_errors(self) -> None:
        errors = [problem for problem in self.problems if problem.severity == "error"]
        if len(errors) > 1:
            raise YoloError(f"{errors[0]} (and {len(errors) - 1} more: see 'yolov1 check')")
        if errors:
            raise YoloError(str(errors[0]))


def warn_of(problems: Sequence[Problem], most: int = 5) -> None:
    for problem in sorted(problems, key=lambda p: not isinstance(p, UnreadablePicture))[:most]:
        if isinstance(problem, UnreadablePicture):
            report_skipped(problem)
        else:
            say(f"warning: {problem}")
    if len(problems) > most:
        say(f"warning: and {len(problems) - most:,} more, which 'yolov1 check' lists")


def spread[Item](items: Sequence[Item], most: int) -> list[Item]:
    """At most so many, evenly spaced."""
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]
