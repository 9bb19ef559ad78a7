from pathlib import Path

from click import argument, command, option

import yolov1
from yolov1.core.terminal import say


@command()
@argument("other", type=Path, metavar="OTHER.json", help="Another detector's COCO results.")
@argument("yolo", type=Path, metavar="YOLO.json", help="YOLO's, from 'eval --save-predictions'.")
@option("--out", type=Path, required=True, metavar="FILE", help="The rescored results.")
def combine(other: Path, yolo: Path, out: Path) -> None:
    """Raise another detector's scores where YOLO agrees.

    Example: yolov1 combine detr.json yolo.json --out combined.json
    """
    say(f"Wrote {yolov1.combine(other, yolo, out)}")
