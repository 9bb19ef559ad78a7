"""What decoding small costs in mAP: VOC pictures, enlarged four times, by three routes.

python benchmarks/shortcuts.py VOC2007 2000
"""

import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import av
from PIL import Image

import yolov1
from yolov1.datasets.reading import read_for_evaluation
from yolov1.evaluation.scores import EVALUATION_CONF, mean_aps
from yolov1.evaluation.tables import Found, Truth
from yolov1.evaluation.voc import match
from yolov1.media.images import read_image
from yolov1.media.video_pixels import Decoded

FACTOR = 4


def main() -> None:
    dataset, split = read_for_evaluation(sys.argv[1], "test", need_images=True)
    samples, results = dataset.splits[split][: int(sys.argv[2])], defaultdict(list)
    detector = yolov1.Detector(conf=EVALUATION_CONF, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        for sample in samples:
            size_px, file = tuple(FACTOR * side for side in sample.size_px), Path(folder, "a.jpg")
            Image.open(sample.image).resize(size_px).save(file, quality=92)
            pixels = read_image(file).pixels
            frame = Decoded(av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format="yuv420p"))
            routes = {
                "decoded in full": pixels,
                "JPEG decoded small": file,
                "scaled as a video frame": frame.resized(detector.spec.input_size, "stretch")[0],
            }
            for route, image in routes.items():
                found = detector(image)
                xyxy = found.xyxy / (found.size_px * 2) * (sample.size_px * 2)
                results[route].append(replace(found, xyxy=xyxy, image=None))
    for route, found in results.items():
        scores = mean_aps(match(Found.of(found), Truth.of(samples), len(dataset.class_names)))
        print(f"{route}: {100 * scores['voc_map']:.2f} mAP (all-point)")


if __name__ == "__main__":
    main()
