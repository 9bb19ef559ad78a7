from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import yolov1
from yolov1.cli import options
from yolov1.core.terminal import say


def import_darknet(
    cfg: Annotated[Path, Argument(metavar="CFG", help="A YOLOv1 .cfg file.")],
    weights: Annotated[Path, Argument(metavar="WEIGHTS", help="Its .weights file.")],
    out: Annotated[Path, Option(metavar="DIR", help="The new model's folder.")],
    names: Annotated[
        Path | None,
        Option(metavar="FILE", help="A class name a line. [default: VOC's 20, or numbers]"),
    ] = None,
    int8: options.Int8 = None,
) -> None:
    """Make a model from Darknet's .cfg and .weights files.

    Example: yolov1 import-darknet yolov1.cfg yolov1.weights --out models/yolov1
    """
    say(f"Wrote {yolov1.import_darknet(cfg, weights, out, names=names, int8=int8)}")
