"""Scoring 500,000 detections on VOC 2007 test, from files to figures, beside pycocotools.

python benchmarks/scoring.py VOC2007
"""

import io
import json
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import yolov1
from yolov1.datasets.reading import read_for_evaluation

DETECTIONS = 500_000


def write_files(voc: str, labels: Path, results: Path) -> None:
    """The labels as COCO JSON, and detections near them: a fifth with the right class."""
    dataset, split = read_for_evaluation(voc, "test", need_images=True)
    samples, rng = dataset.splits[split], np.random.default_rng(0)
    objects = [
        {"image_id": s.image_id, "category_id": class_id, "bbox": box, "iscrowd": int(ignored)}
        for s in samples
        for class_id, box, ignored in zip(
            s.class_ids.tolist(),
            np.hstack([s.xyxy[:, :2], s.xyxy[:, 2:] - s.xyxy[:, :2]]).tolist(),
            s.ignored,
            strict=True,
        )
    ]
    content = {
        "info": {},
        "images": [
            {"id": s.image_id, "width": s.size_px[0], "height": s.size_px[1]} for s in samples
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(dataset.class_names)],
        "annotations": [
            {**o, "id": n, "area": o["bbox"][2] * o["bbox"][3]}
            for n, o in enumerate(objects, start=1)
        ],
    }
    labels.write_text(json.dumps(content))
    found = []
    for index in rng.integers(len(objects), size=DETECTIONS):
        near = objects[index]
        box = np.abs(near["bbox"] + rng.normal(0, 0.15, 4) * (near["bbox"][2:] * 2)).round(2)
        class_id = near["category_id"] if rng.random() < 0.2 else int(rng.integers(20))
        found.append(
            {
                "image_id": near["image_id"],
                "category_id": class_id,
                "bbox": box.tolist(),
                "score": round(rng.random(), 5),
            }
        )
    results.write_text(json.dumps(found))


def with_yolov1(labels: Path, results: Path) -> float:
    return yolov1.evaluate(labels, predictions=results).coco_ap


def with_pycocotools(labels: Path, results: Path) -> float:
    with redirect_stdout(io.StringIO()):
        truth = COCO(labels)
        referee = COCOeval(truth, truth.loadRes(str(results)), "bbox")
        referee.evaluate()
        referee.accumulate()
        referee.summarize()
    return float(referee.stats[0])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        files, seconds = (Path(folder, "labels.json"), Path(folder, "results.json")), []
        write_files(sys.argv[1], *files)
        for scorer in (with_yolov1, with_pycocotools):
            start = time.perf_counter()
            average_precision = scorer(*files)
            seconds.append(time.perf_counter() - start)
            print(f"{scorer.__name__}: AP {average_precision:.6f} in {seconds[-1]:.1f} s")
    print(f"ratio {seconds[1] / seconds[0]:.1f}")


if __name__ == "__main__":
    main()
