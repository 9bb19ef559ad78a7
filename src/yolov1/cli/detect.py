import os
import sys
from pathlib import Path
from typing import Any

from click import Choice, UsageError, argument, command, option

import yolov1
from yolov1.cli import options


@command()
@argument(
    "sources",
    nargs=-1,
    required=True,
    metavar="SOURCE...",
    help="Pictures, videos, folders, patterns, a camera's number or a stream's address.",
)
@options.model
@options.conf
@option(
    "--iou",
    type=options.SHARE,
    metavar="F",
    help="Of boxes that overlap more than this, keep the best. By default the model "
    "decides, and may lower a score instead.",
)
@option("--classes", multiple=True, metavar="A,B", help="Keep only these classes.")
@options.tile
@option("--out", type=Path, metavar="DIR", help="Write results here. No file is ever replaced.")
@option(
    "--format",
    "formats",
    type=Choice(["pictures", "coco", "voc", "yolo"]),
    multiple=True,
    metavar="NAME",
    help="What --out gets: pictures (the default), coco, voc or yolo. May be repeated.",
)
@option("--show", is_flag=True, help="Show a live view. Q closes it.")
@options.device
@options.as_json
def detect(
    sources: tuple[str, ...],
    classes: tuple[str, ...],
    out: Path | None,
    formats: tuple[str, ...],
    show: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Find objects in pictures, videos, cameras and streams.

    Example: yolov1 detect photos/ clip.mp4 --classes person,dog --out found
    """
    if formats and out is None:
        raise UsageError("--format needs --out")
    names = options.comma_separated(",".join(classes)) if classes else None
    if names == []:
        raise UsageError("--classes names no class")
    # OpenVINO then leaves out its model converter, whose import takes a sixth of a short job.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads spin at the start
    from yolov1.inference.job import run_job

    detector = yolov1.Detector(classes=names, **settings)
    if not run_job(detector, sources, out, formats or ["pictures"], show, as_json):
        sys.exit(1)
