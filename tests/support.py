"""Data that the tests make for themselves."""

import json
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pytest
from PIL import Image, ImageDraw

from yolov1.core.model_paths import ASSETS

SHARED = Path(__file__).parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")

CAT = ASSETS / "photos" / "cat.jpg"
ASTRONAUT = ASSETS / "photos" / "astronaut.jpg"
PORTRAIT = np.asarray(Image.open(ASTRONAUT))[:, :451]  # one clear person; not square
SHAPES = ("disc", "square", "wedge")


def picture(path, size=(100, 80), colour="grey", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path, **options)
    return path


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def exif_turned(orientation=6):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def shapes_scene(rng, names=SHAPES):
    """A picture of one to three shapes that do not touch, and its (name, xyxy) objects."""
    image = Image.fromarray(rng.integers(0, 70, (120, 160, 3), dtype=np.uint8))
    pen, objects = ImageDraw.Draw(image), []
    for quarter in rng.permutation(4)[: rng.integers(1, 4)].tolist():
        width, height = rng.integers(28, 54, 2).tolist()
        x0 = quarter % 2 * 80 + int(rng.integers(80 - width))
        y0 = quarter // 2 * 60 + int(rng.integers(60 - height))
        x1, y1, colour = x0 + width - 1, y0 + height - 1, tuple(rng.integers(120, 256, 3).tolist())
        kind = int(rng.integers(len(names)))
        if kind % 3 == 2:
            pen.polygon([(x0, y1), (x1, y1), ((x0 + x1) // 2, y0)], colour)
        else:
            (pen.ellipse, pen.rectangle)[kind % 3]((x0, y0, x1, y1), colour)
        objects.append((names[kind], (x0, y0, x1 + 1, y1 + 1)))
    return image, objects


def voc_xml(objects, size=(100, 80)):
    boxes = "".join(
        f"<object><name>{escape(name)}</name><bndbox><xmin>{x0 + 1}</xmin><ymin>{y0 + 1}</ymin>"
        f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>\n"
        for name, (x0, y0, x1, y1) in objects
    )
    stated = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>{stated}\n{boxes}</annotation>"


def shapes_dataset(root, form="voc", names=SHAPES, **counts):
    """The same pictures and boxes in any of the three formats, with so many in each split."""
    rng, number = np.random.default_rng(0), 0
    for split, count in counts.items():
        (root / split).mkdir(parents=True)
        images, annotations = [], []
        for _ in range(count):
            number += 1
            image, objects = shapes_scene(rng, names)
            path = root / split / f"{number}.png"
            image.save(path)
            images.append({"id": number, "file_name": path.name, "width": 160, "height": 120})
            lines = []
            for name, (x0, y0, x1, y1) in objects:
                width, height, class_id = x1 - x0, y1 - y0, names.index(name)
                box = (x0 + x1) / 320, (y0 + y1) / 240, width / 160, height / 120
                lines.append(" ".join(map(str, (class_id, *box))))
                ids = {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": 10 + 5 * class_id,
                }
                annotations.append({**ids, "bbox": [x0, y0, width, height]})
            if form == "voc":
                write(path.with_suffix(".xml"), voc_xml(objects, image.size))
            if form == "yolo":
                write(path.with_suffix(".txt"), "\n".join(lines))
        if form == "coco":
            categories = [{"id": 10 + 5 * n, "name": name} for n, name in enumerate(names)]
            content = {"images": images, "annotations": annotations, "categories": categories}
            write(root / split / "_annotations.coco.json", json.dumps(content))
    if form == "yolo":
        splits = "".join(f"{split}: {split}\n" for split in counts)
        write(root / "data.yaml", f"{splits}names: {json.dumps(list(names))}\n")
    return root


def perfect_results(samples, class_names):
    return [
        {
            "image_id": sample.image_id,
            "category_name": class_names[class_id],
            "bbox": [x0, y0, x1 - x0, y1 - y0],
            "score": 0.9,
        }
        for sample in samples
        for class_id, (x0, y0, x1, y1) in zip(sample.class_ids, sample.xyxy.tolist(), strict=True)
    ]


TINY_CFG = """
[net]
width=32
height=32
channels=3
[convolutional]
batch_normalize=1
filters=8
size=3
stride=2
pad=1
activation=leaky
[maxpool]
size=2
stride=2
[dropout]
probability=0.1
[connected]
output=117
activation=linear
[detection]
classes=3
coords=4
side=3
num=2
sqrt=1
"""
