from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import yolov1
from yolov1.core.terminal import say


def combine(
    other: Annotated[Path, Argument(metavar="OTHER.json", help="Another detector's COCO results.")],
    yolo: Annotated[
        Path, Argument(metavar="YOLO.json", help="YOLO's, from 'eval --save-predictions'.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The rescored results.")],
) -> None:
    """Raise another detector's scores where YOLO agrees.

    Example: yolov1 combine detr.json yolo.json --out combined.json
    """
    say(f"Wrote {yolov1.combine(other, yolo, out)}")
