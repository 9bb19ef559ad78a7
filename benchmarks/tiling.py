"""What --tile recovers: VOC pictures one by one, and as mosaics of 4 x 4 at full size.

python benchmarks/tiling.py VOC2007 test 800
"""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import yolov1
from yolov1.core.arrays import Pixels
from yolov1.datasets.dataset import Sample
from yolov1.datasets.reading import read_for_evaluation
from yolov1.evaluation.scores import EVALUATION_CONF, mean_aps
from yolov1.evaluation.tables import Found, Truth
from yolov1.evaluation.voc import match
from yolov1.media.images import read_image

SIDE = 4
SLOT_PX = 500  # VOC's longest side


def corner(index: int) -> tuple[int, int]:
    return index % SIDE * SLOT_PX, index // SIDE % SIDE * SLOT_PX


def mosaic(samples: Sequence[Sample]) -> Pixels:
    canvas = np.full((SIDE * SLOT_PX, SIDE * SLOT_PX, 3), 114, np.uint8)
    for index, sample in enumerate(samples):
        (left, top), (width, height) = corner(index), sample.size_px
        canvas[top : top + height, left : left + width] = read_image(sample.image).pixels
    return canvas


def main() -> None:
    dataset, split = read_for_evaluation(sys.argv[1], sys.argv[2], need_images=True)
    samples = dataset.splits[split][: int(sys.argv[3])]
    groups = [samples[start : start + SIDE**2] for start in range(0, len(samples), SIDE**2)]
    moved = Truth.of([replace(s, xyxy=s.xyxy + corner(n) * 2) for n, s in enumerate(samples)])
    in_mosaics = replace(moved, image=moved.image // SIDE**2)
    cases = {
        "one by one": (False, (sample.image for sample in samples), Truth.of(samples)),
        "mosaics": (False, map(mosaic, groups), in_mosaics),
        "mosaics with --tile": (True, map(mosaic, groups), in_mosaics),
    }
    for name, (tile, pictures, truth) in cases.items():
        detector = yolov1.Detector(conf=EVALUATION_CONF, tile=tile, device="cpu")
        found = Found.of([replace(detector(picture), image=None) for picture in pictures])
        scores = mean_aps(match(found, truth, len(dataset.class_names)))
        print(f"{name}: {100 * scores['voc07_map']:.1f} mAP")


if __name__ == "__main__":
    main()
