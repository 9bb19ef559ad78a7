from pathlib import Path
from typing import Any

from click import argument, command, option

import yolov1
from yolov1.cli import options


@command()
@argument("folder", type=Path, help="A folder for each class, or train/ and val/ of such.")
@option("--network", required=True, metavar="NAME", help="yolo, fast-yolo, yolov1 or yolov1-tiny.")
@option("--out", type=Path, required=True, metavar="DIR", help="The run's folder.")
@options.minutes
@options.epochs
@options.seed
@options.size
@options.batch
@options.lr
@options.device
@options.resume
def pretrain(**settings: Any) -> None:
    """Train a paper network's first layers as a classifier.

    'yolov1 train --init DIR' then carries them into the detector.

    Example: yolov1 pretrain imagenet/ --network yolo --out runs/classifier
    """
    options.at_most_one(minutes=settings["minutes"], epochs=settings["epochs"])
    yolov1.pretrain(**settings)
