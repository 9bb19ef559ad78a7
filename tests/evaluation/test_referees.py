"""Our figures against pycocotools and against the VOC devkit's rules, written naively."""

import copy
import json
from fractions import Fraction

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import yolov1
from tests.support import SHARED, needs_shared, picture, voc_xml, write
from yolov1.datasets.reading import read_dataset

COCO_FIGURES = (
    "coco_ap",
    "coco_ap50",
    "coco_ap75",
    "coco_ap_small",
    "coco_ap_medium",
    "coco_ap_large",
)


def random_case(seed, crowd_share):
    """Boxes on a coarse lattice and scores in tenths, so that overlaps and scores often tie."""
    rng = np.random.default_rng(seed)

    def box():
        return (
            8 * np.array([*rng.integers(0, 6, 2), *rng.choice([2, 3, 4, 8, 12, 14], 2)])
        ).tolist()

    images = [{"id": int(n), "width": 200, "height": 200} for n in rng.permutation(30)[:8]]
    objects, results = [], []
    for number, image in enumerate(images):
        for _ in range(rng.integers(0, 7) if number else 3):
            ids = {
                "id": len(objects) + 1,
                "image_id": image["id"],
                "category_id": int(rng.choice([0, 3, 7])),
            }
            bbox, crowd = box(), int(number and rng.random() < crowd_share)
            objects.append(
                {
                    **ids,
                    "bbox": bbox,
                    "iscrowd": crowd,
                    "area": bbox[2] * bbox[3] * rng.choice([1, 0.6]),
                }
            )
            for _ in range(rng.integers(0, 4)):
                results.append({**ids, "bbox": (bbox + 4 * rng.integers(0, 2, 4)).tolist()})
        many = 400 if seed % 5 == number == 0 else 4  # past COCO's 100 a class
        for _ in range(rng.integers(many // 2, many)):
            results.append(
                {
                    "image_id": image["id"],
                    "category_id": int(rng.choice([0, 3, 7, 9])),
                    "bbox": box(),
                }
            )
    results = [
        {**results[n], "score": rng.integers(1, 10) / 10} for n in rng.permutation(len(results))
    ]
    categories = [{"id": n, "name": f"c{n}"} for n in (0, 3, 7, 9)]
    return {"images": images, "annotations": objects, "categories": categories}, results


def assert_equals_pycocotools(scores, labels, results):
    truth = COCO()
    truth.dataset = {"info": {}, **copy.deepcopy(labels)}
    truth.createIndex()
    referee = COCOeval(truth, truth.loadRes(copy.deepcopy(results)), "bbox")
    referee.evaluate()
    referee.accumulate()
    referee.summarize()
    ours = [-1 if getattr(scores, name) is None else getattr(scores, name) for name in COCO_FIGURES]
    assert ours == pytest.approx(referee.stats[:6].tolist(), abs=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_coco_figures_equal_pycocotools(tmp_path, seed):
    labels, results = random_case(seed, crowd_share=0.2)
    files = [
        write(tmp_path / name, json.dumps(content))
        for name, content in (("a.json", labels), ("b.json", results))
    ]
    assert_equals_pycocotools(yolov1.evaluate(files[0], predictions=files[1]), labels, results)


@needs_shared
def test_coco_figures_equal_pycocotools_on_real_predictions(tmp_path):
    data = SHARED / "data" / "voc-sample"
    yolov1.evaluate(data, save_predictions=tmp_path / "found.json")
    dataset, objects = read_dataset(data), []
    for sample in dataset.splits["test"]:
        for (x0, y0, x1, y1), class_id, hard in zip(
            sample.xyxy.tolist(), sample.class_ids.tolist(), sample.ignored, strict=True
        ):
            ids = {"id": len(objects) + 1, "image_id": sample.image_id, "category_id": class_id}
            width, height = x1 - x0, y1 - y0
            objects.append(
                {
                    **ids,
                    "bbox": [x0, y0, width, height],
                    "area": width * height,
                    "iscrowd": int(hard),
                }
            )
    labels = {
        "images": [{"id": sample.image_id} for sample in dataset.splits["test"]],
        "categories": [{"id": n} for n in range(len(dataset.class_names))],
        "annotations": objects,
    }
    scores = yolov1.evaluate(data, predictions=tmp_path / "found.json")
    assert_equals_pycocotools(scores, labels, json.loads((tmp_path / "found.json").read_text()))


def devkit_aps(objects, results):
    """One class's 11-point and all-point AP, in 1-based inclusive pixels and exact fractions."""

    def overlap(first, second):
        a, b = ((x + 1, y + 1, x + w, y + h) for x, y, w, h in (first, second))
        width, height = (min(a[n + 2], b[n + 2]) - max(a[n], b[n]) + 1 for n in (0, 1))
        shared = max(width, 0) * max(height, 0)
        return Fraction(shared, sum((c[2] - c[0] + 1) * (c[3] - c[1] + 1) for c in (a, b)) - shared)

    positives, used, points, true = sum(not o["iscrowd"] for o in objects), set(), [], 0
    for result in sorted(results, key=lambda result: -result["score"]):
        here = [o for o in objects if o["image_id"] == result["image_id"]]
        best = max(here, key=lambda o: overlap(o["bbox"], result["bbox"]), default=None)
        if best and overlap(best["bbox"], result["bbox"]) >= 0.5:
            if best["iscrowd"]:
                continue
            true += best["id"] not in used
            used.add(best["id"])
        points.append((Fraction(true, positives), Fraction(true, len(points) + 1)))

    def precision_from(recall):
        return max((p for r, p in points if r >= recall), default=0)

    eleven = sum(precision_from(Fraction(n, 10)) for n in range(11)) / 11
    return eleven, sum(
        precision_from(Fraction(n + 1, positives)) for n in range(positives)
    ) / positives


@pytest.mark.parametrize("seed", range(25))
def test_voc_figures_equal_the_devkits(tmp_path, seed):
    labels, results = random_case(seed, crowd_share=0.25)  # the crowds stand for difficult objects
    for image in labels["images"]:
        here = [o for o in labels["annotations"] if o["image_id"] == image["id"]]
        boxes = [
            (f"c{o['category_id']}", np.cumsum(np.reshape(o["bbox"], (2, 2)), 0).ravel())
            for o in here
        ]
        text = voc_xml(boxes, (200, 200)).replace("</name>", "</name><difficult>{}</difficult>")
        write(tmp_path / "test" / f"{image['id']}.xml", text.format(*(o["iscrowd"] for o in here)))
        picture(tmp_path / "test" / f"{image['id']}.png", (200, 200))
    named = [{**result, "category_name": f"c{result['category_id']}"} for result in results]
    scores = yolov1.evaluate(
        tmp_path, predictions=write(tmp_path / "found.json", json.dumps(named))
    )

    expected = {}
    for category in {o["category_id"] for o in labels["annotations"] if not o["iscrowd"]}:
        own = (
            [x for x in table if x["category_id"] == category]
            for table in (labels["annotations"], results)
        )
        expected[f"c{category}"] = pytest.approx(tuple(map(float, devkit_aps(*own))))
    assert {name: (c.voc07_ap, c.voc_ap) for name, c in scores.per_class.items()} == expected
    assert scores.voc07_map == pytest.approx(
        np.mean([c.voc07_ap for c in scores.per_class.values()])
    )
