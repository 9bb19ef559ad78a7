from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import yolov1
from yolov1.cli import options


def pretrain(
    folder: Annotated[
        Path,
        Argument(metavar="FOLDER", help="A folder for each class, or train/ and val/ of such."),
    ],
    network: Annotated[str, Option(metavar="NAME", help="yolo, fast-yolo, yolov1 or yolov1-tiny.")],
    out: Annotated[Path, Option(metavar="DIR", help="The run's folder.")],
    minutes: options.Minutes = None,
    epochs: options.Epochs = None,
    seed: options.Seed = None,
    size: options.Size = None,
    batch: options.Batch = None,
    lr: options.LearningRate = None,
    device: options.Device = None,
    resume: options.Resume = False,
) -> None:
    """Train a paper network's first layers as a classifier.

    'yolov1 train --init DIR' then carries them into the detector.

    Example: yolov1 pretrain imagenet/ --network yolo --out runs/classifier
    """
    options.at_most_one(minutes=minutes, epochs=epochs)
    yolov1.pretrain(
        folder,
        network=network,
        out=out,
        minutes=minutes,
        epochs=epochs,
        seed=seed,
        size=size,
        batch=batch,
        lr=lr,
        device=device,
        resume=resume,
    )
