"""A picture's detections as text, for people and for other tools."""

import json
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from yolov1.core.arrays import Ints
from yolov1.core.marks import MODEL_LABELLED
from yolov1.core.terminal import printable
from yolov1.inference.result import Result
from yolov1.media.frames import Frame


def summary(frame: Frame, found: Result) -> str:
    where = frame.source if frame.time is None else f"{frame.source} at {frame.time:.2f} s"
    if len(found) <= 6:
        objects = [f"{item.name} {item.score:.2f}" for item in found]
    else:
        objects = [f"{name} x {count}" for name, count in Counter(found.names).most_common()]
    return printable(f"{where}: {', '.join(objects) or 'nothing found'}")


def json_line(frame: Frame, found: Result) -> str:
    record: dict[str, Any] = {
        "source": frame.source,
        "width": found.size_px[0],
        "height": found.size_px[1],
    }
    if frame.time is not None:
        record |= {"frame": frame.index, "time": round(frame.time, 6)}
    record["detections"] = [
        {
            "name": name,
            "class_id": class_id,
            "score": round(score, 5),
            "xyxy": [round(x, 2) for x in xyxy],
        }
        for name, class_id, score, xyxy in found
    ]
    return json.dumps(record)


def yolo_text(found: Result, listed_ids: Ints) -> str:
    lines = []
    for class_id, (x0, y0, x1, y1) in zip(
        listed_ids[found.class_ids], found.xyxy / (found.size_px * 2), strict=True
    ):
        lines.append(
            f"{class_id} {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} {x1 - x0:.6f} {y1 - y0:.6f}\n"
        )
    return "".join(lines)


def voc_xml(found: Result, picture: Path) -> str:
    root = ElementTree.Element("annotation")
    _add(root, filename=picture.name)
    _add(ElementTree.SubElement(root, "source"), annotation=MODEL_LABELLED)
    _add(
        ElementTree.SubElement(root, "size"),
        width=found.size_px[0],
        height=found.size_px[1],
        depth=3,
    )
    for name, _, _, xyxy in found:
        x0, y0, x1, y1 = map(round, xyxy)
        element = ElementTree.SubElement(root, "object")
        _add(element, name=name, pose="Unspecified", truncated=0, difficult=0)
        _add(ElementTree.SubElement(element, "bndbox"), xmin=x0 + 1, ymin=y0 + 1, xmax=x1, ymax=y1)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _add(parent: ElementTree.Element, **children: object) -> None:
    for tag, value in children.items():
        ElementTree.SubElement(parent, tag).text = printable(value)  # XML has no control characters
