import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from click import IntRange, command, option

import yolov1
from yolov1.cli import options
from yolov1.core.terminal import count_of, printable, table

if TYPE_CHECKING:
    from yolov1.datasets.check import Health


@command()
@options.data
@option(
    "--grid",
    type=IntRange(1, 4096),
    metavar="S",
    help="Count shared cells on this grid. [default: train's]",
)
@option("--sheet", type=Path, metavar="FILE", help="Save a contact sheet of the labels.")
@options.as_json
def check(data: Path, grid: int | None, sheet: Path | None, as_json: bool) -> None:
    """Describe a data set and list its problems.

    The exit status is 1 if any of them would stop training.

    Example: yolov1 check cells/ --sheet labels.jpg
    """
    health = yolov1.check(data, grid=grid, sheet=sheet)
    print(json.dumps(asdict(health), default=str) if as_json else "\n".join(_describe(health)))
    if any(problem.severity == "error" for problem in health.problems):
        sys.exit(1)


def _describe(health: Health) -> list[str]:
    splits = health.splits.values()
    rows: list[list[object]] = [
        ["", *health.splits],
        ["pictures", *(split.images for split in splits)],
        ["  with no object", *(split.background for split in splits)],
        ["  with no label file", *(split.unlabelled for split in splits)],
        ["boxes", *(split.boxes for split in splits)],
        ["  difficult or crowd", *(split.difficult for split in splits)],
        *([f"  {name}", *(split.per_class[name] for split in splits)] for name in health.classes),
    ]
    lines = [
        f"{health.format.upper()} labels, {count_of(len(health.classes), 'class', 'classes')}",
        "",
        *table(rows),
        "",
    ]
    if health.val_is_held_out:
        lines.append("It has no validation split, so a fifth of its pictures is held out as val.")
    if health.object_sides:
        small, median, large = health.object_sides.values()
        lines.append(
            f"Most objects span {small:.0%} to {large:.0%} of a side (median {median:.0%})."
        )
    return [
        *lines,
        f"Training would use an input of {health.input_size} pixels.",
        f"On a grid of {health.grid} x {health.grid}, "
        f"{count_of(health.sharing_a_cell, 'object')} would share a cell.",
        "",
        *(printable(f"{problem.severity}: {problem}") for problem in health.problems),
        count_of(len(health.problems), "problem") if health.problems else "No problems.",
    ]
