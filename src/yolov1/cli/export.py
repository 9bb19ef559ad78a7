from pathlib import Path

from click import argument, command, option

import yolov1
from yolov1.cli import options
from yolov1.core.terminal import say


@command()
@argument("model", type=Path, metavar="M", help="A model's folder or .safetensors file.")
@option(
    "--out",
    type=Path,
    required=True,
    metavar="FILE",
    help="An .onnx, .safetensors (half precision) or .weights file.",
)
@options.int8
def export(model: Path, out: Path, int8: Path | None) -> None:
    """Write a model as ONNX, in half precision, or for Darknet.

    Example: yolov1 export runs/cells --out cells.onnx --int8 cells/
    """
    path = yolov1.export(model, out, int8=int8)
    say(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB)")
