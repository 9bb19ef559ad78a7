import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

import yolov1
from yolov1.cli import options


class Format(StrEnum):
    PICTURES = "pictures"
    COCO = "coco"
    VOC = "voc"
    YOLO = "yolo"


def detect(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE",
            help="Pictures, videos, folders, patterns, a camera's number or a stream's address.",
        ),
    ],
    model: options.Model = None,
    conf: options.Conf = None,
    iou: Annotated[
        float | None,
        Option(
            min=0,
            max=1,
            metavar="F",
            help="Of boxes that overlap more than this, keep the best. By default the model "
            "decides, and may lower a score instead.",
        ),
    ] = None,
    classes: Annotated[
        list[str] | None, Option(metavar="A,B", help="Keep only these classes.")
    ] = None,
    tile: options.Tile = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write results here. No file is ever replaced.")
    ] = None,
    formats: Annotated[
        list[Format] | None,
        Option(
            "--format",
            metavar="NAME",
            help="What --out gets: pictures (the default), coco, voc or yolo. May be repeated.",
        ),
    ] = None,
    show: Annotated[bool, Option("--show", help="Show a live view. Q closes it.")] = False,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Find objects in pictures, videos, cameras and streams.

    Example: yolov1 detect photos/ clip.mp4 --classes person,dog --out found
    """
    if formats and out is None:
        raise BadParameter("--format needs --out")
    names = options.comma_separated(",".join(classes)) if classes else None
    if names == []:
        raise BadParameter("--classes names no class")
    # OpenVINO then leaves out its model converter, whose import takes a sixth of a short job.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    from yolov1.inference.job import run_job

    detector = yolov1.Detector(model, conf=conf, iou=iou, classes=names, tile=tile, device=device)
    if not run_job(detector, sources, out, formats or [Format.PICTURES], show, as_json):
        raise Exit(1)
