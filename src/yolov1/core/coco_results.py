"""Records of COCO's results JSON."""

from pathlib import Path
from typing import Any

from yolov1.core.detections import Detection


def image_id_of(image: Path) -> int | str:
    """The usual id of a picture: its name, as a number if it is one."""
    return int(image.stem) if image.stem.isascii() and image.stem.isdigit() else image.stem


def coco_record(
    item: Detection, image_id: int | str, category_id: int, file_name: str
) -> dict[str, Any]:
    """With names beside the ids, which mean little away from the data set that gave them."""
    x0, y0, x1, y1 = item.xyxy
    return {
        "image_id": image_id,
        "category_id": category_id,
        "bbox": [round(value, 3) for value in (x0, y0, x1 - x0, y1 - y0)],
        "score": round(item.score, 7),
        "file_name": file_name,
        "category_name": item.name,
    }
