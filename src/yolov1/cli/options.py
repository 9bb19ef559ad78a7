"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

Data = Annotated[
    Path, Argument(metavar="DATA", help="A data set's folder, data.yaml, .data or COCO .json file.")
]
Model = Annotated[
    Path | None,
    Option(
        metavar="M",
        help="A model's folder, .onnx or .safetensors file. [default: the bundled model]",
    ),
]
Conf = Annotated[
    float | None,
    Option(min=0, max=1, metavar="F", help="Keep scores above this. [default: the model's]"),
]
Device = Annotated[
    str | None, Option(metavar="D", help="cpu, cuda or cuda:N. [default: a card, if there is one]")
]
Tile = Annotated[
    bool,
    Option("--tile", help="Also look at overlapping tiles, for small objects in large pictures."),
]
Json = Annotated[bool, Option("--json", help="Write only JSON to standard output.")]
Int8 = Annotated[
    Path | None,
    Option(
        metavar="DATA", help="Quantise to int8, calibrated on this data set's training pictures."
    ),
]

Minutes = Annotated[float | None, Option(metavar="M", help="Fit the whole run into this time.")]
Epochs = Annotated[
    int | None, Option(min=1, metavar="N", help="Pass over the data this many times.")
]
Seed = Annotated[
    int | None,
    Option(
        min=0, metavar="N", help="With --epochs on a CPU, a seed gives the same model. [default: 0]"
    ),
]
Size = Annotated[int | None, Option(min=1, metavar="PX", help="The side of the network's input.")]
Batch = Annotated[int | None, Option(min=1, metavar="N", help="Pictures in a step.")]
LearningRate = Annotated[float | None, Option(metavar="F", help="The highest learning rate.")]
Resume = Annotated[bool, Option("--resume", help="Go on from the run's last checkpoint.")]


def at_most_one(**options: object) -> None:
    given = [f"--{name.replace('_', '-')}" for name, value in options.items() if value]
    if len(given) > 1:
        raise BadParameter(f"{' and '.join(given)} cannot be used together")


def comma_separated(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]
