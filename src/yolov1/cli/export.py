from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import yolov1
from yolov1.cli import options
from yolov1.core.terminal import say


def export(
    model: Annotated[Path, Argument(metavar="M", help="A model's folder or .safetensors file.")],
    out: Annotated[
        Path,
        Option(metavar="FILE", help="An .onnx, .safetensors (half precision) or .weights file."),
    ],
    int8: options.Int8 = None,
) -> None:
    """Write a model as ONNX, in half precision, or for Darknet.

    Example: yolov1 export runs/cells --out cells.onnx --int8 cells/
    """
    path = yolov1.export(model, out, int8=int8)
    say(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB)")
