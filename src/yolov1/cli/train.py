from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import yolov1
from yolov1.cli import options


class Recipe(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


def train(
    data: Annotated[
        list[Path], Argument(metavar="DATA", help="Data sets in VOC, YOLO or COCO form.")
    ],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder. [default: runs/<data set>]")
    ] = None,
    minutes: options.Minutes = None,
    epochs: options.Epochs = None,
    network: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="default, large, yolo, fast-yolo, yolo-vgg16, yolov1, yolov1-tiny, "
            "a timm backbone or a .cfg file.",
        ),
    ] = None,
    recipe: Annotated[
        Recipe | None, Option(help="[default: paper for Darknet's networks, else default]")
    ] = None,
    init: Annotated[
        Path | None,
        Option(metavar="M", help="Start from this model, pretrained classifier or .weights file."),
    ] = None,
    teacher: Annotated[
        str | None,
        Option(metavar="NAME", help="Also learn this timm network's features. For long runs."),
    ] = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="The split to train on. [default: train]")
    ] = None,
    seed: options.Seed = None,
    size: options.Size = None,
    grid: Annotated[int | None, Option(min=1, metavar="S", help="Cells along each side.")] = None,
    boxes: Annotated[int | None, Option(min=1, metavar="B", help="Boxes in each cell.")] = None,
    batch: options.Batch = None,
    lr: options.LearningRate = None,
    no_augment: Annotated[
        bool, Option("--no-augment", help="Show the pictures just as they are.")
    ] = False,
    device: options.Device = None,
    resume: options.Resume = False,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Also log for TensorBoard.")] = False,
) -> None:
    """Train a detector on your own labelled pictures.

    What you leave out is chosen from the data and the machine.

    Example: yolov1 train cells/ --minutes 3
    """
    options.at_most_one(minutes=minutes, epochs=epochs)
    yolov1.train(
        data,
        out=out,
        minutes=minutes,
        epochs=epochs,
        network=network,
        recipe=recipe and recipe.value,
        init=init,
        teacher=teacher,
        split=split,
        seed=seed,
        size=size,
        grid=grid,
        boxes=boxes,
        batch=batch,
        lr=lr,
        augment=False if no_augment else None,
        device=device,
        resume=resume,
        tensorboard=tensorboard,
    )
