from pathlib import Path

from click import argument, command, option

import yolov1
from yolov1.cli import options
from yolov1.core.terminal import say


@command()
@argument("cfg", type=Path, help="A YOLOv1 .cfg file.")
@argument("weights", type=Path, help="Its .weights file.")
@option("--out", type=Path, required=True, metavar="DIR", help="The new model's folder.")
@option(
    "--names",
    type=Path,
    metavar="FILE",
    help="A class name a line. [default: the weights' .names file, VOC's 20, or numbers]",
)
@options.int8
def import_darknet(
    cfg: Path, weights: Path, out: Path, names: Path | None, int8: Path | None
) -> None:
    """Make a model from Darknet's .cfg and .weights files.

    Example: yolov1 import-darknet yolov1.cfg yolov1.weights --out models/yolov1
    """
    say(f"Wrote {yolov1.import_darknet(cfg, weights, out, names=names, int8=int8)}")
