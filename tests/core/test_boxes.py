from dataclasses import replace

import numpy as np
import pytest
import torch
import torchvision

from yolov1 import Detections, YoloError
from yolov1.core.boxes import iou, nms
from yolov1.core.grid import GridPrediction, select


def random_boxes(rng, count):
    corner = rng.uniform(0, 100, (count, 2))
    return np.hstack([corner, corner + rng.uniform(1, 40, (count, 2))])


def test_iou_equals_torchvisions():
    a, b = (random_boxes(np.random.default_rng(seed), 30) for seed in (0, 1))
    expected = torchvision.ops.box_iou(torch.tensor(a), torch.tensor(b))
    np.testing.assert_allclose(iou(a[:, None], b), expected, atol=1e-6)


@pytest.mark.parametrize("count", [0, 1, 40, 2000])
def test_nms_equals_torchvisions(count):
    rng = np.random.default_rng(count)
    boxes, scores, classes = (
        random_boxes(rng, count),
        rng.random(count),
        rng.integers(3, size=count),
    )
    expected = torchvision.ops.batched_nms(*map(torch.tensor, (boxes, scores, classes)), 0.4)
    assert nms(boxes, scores, classes, 0.4).tolist() == expected.tolist()


def test_a_score_is_confidence_times_class_and_boxes_are_clipped_pixels():
    boxes = np.array([[[-0.1, 0, 0.5, 0.5], [0, 0, 0.5, 0.5]]], np.float32)
    grid = GridPrediction(boxes, np.array([[0.8, 0.7]]), np.array([[0.25, 0.75]]))
    found = select(grid, (200, 100), ("a", "b"), conf=0.1, iou=0.5)
    assert found.names == ["b", "a"]
    assert found.scores.tolist() == pytest.approx([0.6, 0.2])
    assert found.xyxy.tolist() == [[0, 0, 100, 50]] * 2
    assert found.xyxy.dtype == np.float32


def test_detections_slice_filter_and_iterate():
    boxes = np.arange(12, dtype=np.float32).reshape(3, 4)
    found = Detections(boxes, np.array([0.9, 0.6, 0.3]), np.array([1, 0, 1]), ("cat", "dog"))
    assert found[1:].names == ["cat", "dog"]
    assert len(found[found.scores > 0.5]) == 2
    assert found.only("Dog").scores.tolist() == [0.9, 0.3]
    with pytest.raises(YoloError, match="no class 'dogs', only cat, dog"):
        found.only("cat", "dogs")
    assert found[-1] == ("dog", 1, 0.3, (8, 9, 10, 11)) == list(found)[2]
    assert not found[:0].only("dog")
    assert len(replace(found, class_names=("crane", "crane")).only("crane")) == 3
