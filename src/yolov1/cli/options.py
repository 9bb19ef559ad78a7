"""The arguments and options that several commands share."""

from pathlib import Path

from click import FloatRange, IntRange, UsageError, argument, option

COUNT = IntRange(min=1)
SHARE = FloatRange(0, 1)

data = argument("data", type=Path, help="A data set's folder, data.yaml, .data or COCO .json file.")
model = option(
    "--model",
    type=Path,
    metavar="M",
    help="A model's folder, .onnx or .safetensors file. [default: the bundled model]",
)
conf = option(
    "--conf", type=SHARE, metavar="F", help="Keep scores above this. [default: the model's]"
)
device = option(
    "--device", metavar="D", help="cpu, cuda or cuda:N. [default: a card, if there is one]"
)
tile = option(
    "--tile",
    is_flag=True,
    help="Also look at overlapping tiles, for small objects in large pictures.",
)
as_json = option("--json", "as_json", is_flag=True, help="Write only JSON to standard output.")
int8 = option(
    "--int8",
    type=Path,
    metavar="DATA",
    help="Quantise to int8, calibrated on this data set's training pictures.",
)

minutes = option("--minutes", type=float, metavar="M", help="Fit the whole run into this time.")
epochs = option("--epochs", type=COUNT, metavar="N", help="Pass over the data this many times.")
seed = option(
    "--seed",
    type=IntRange(min=0),
    metavar="N",
    help="With --epochs on a CPU, a seed gives the same model. [default: 0]",
)
size = option("--size", type=COUNT, metavar="PX", help="The side of the network's input.")
batch = option("--batch", type=COUNT, metavar="N", help="Pictures in a step.")
lr = option("--lr", type=float, metavar="F", help="The highest learning rate.")
resume = option("--resume", is_flag=True, help="Go on from the run's last checkpoint.")


def at_most_one(**options: object) -> None:
    given = [f"--{name.replace('_', '-')}" for name, value in options.items() if value]
    if len(given) > 1:
        raise UsageError(f"{' and '.join(given)} cannot be used together")


def comma_separated(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]
