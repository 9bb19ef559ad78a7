from pathlib import Path
from typing import Any

from click import Choice, argument, command, option

import yolov1
from yolov1.cli import options


@command()
@argument("data", type=Path, nargs=-1, required=True, help="Data sets in VOC, YOLO or COCO form.")
@option("--out", type=Path, metavar="DIR", help="The run's folder. [default: runs/<data set>]")
@options.minutes
@options.epochs
@option(
    "--network",
    metavar="NAME",
    help="default, large, yolo, fast-yolo, yolo-vgg16, yolov1, yolov1-tiny, "
    "a timm backbone or a .cfg file.",
)
@option(
    "--recipe",
    type=Choice(["default", "paper"]),
    help="[default: paper for Darknet's networks, else default]",
)
@option(
    "--init",
    type=Path,
    metavar="M",
    help="Start from this model, pretrained classifier or .weights file.",
)
@option("--teacher", metavar="NAME", help="Also learn this timm network's features. For long runs.")
@option("--split", metavar="NAME", help="The split to train on. [default: train]")
@options.seed
@options.size
@option("--grid", type=options.COUNT, metavar="S", help="Cells along each side.")
@option("--boxes", type=options.COUNT, metavar="B", help="Boxes in each cell.")
@options.batch
@options.lr
@option("--no-augment", is_flag=True, help="Show the pictures just as they are.")
@options.device
@options.resume
@option("--tensorboard", is_flag=True, help="Also log for TensorBoard.")
def train(no_augment: bool, **settings: Any) -> None:
    """Train a detector on your own labelled pictures.

    What you leave out is chosen from the data and the machine.

    Example: yolov1 train cells/ --minutes 3
    """
    options.at_most_one(minutes=settings["minutes"], epochs=settings["epochs"])
    yolov1.train(augment=False if no_augment else None, **settings)
