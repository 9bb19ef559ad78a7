import numpy as np
import pytest

from yolov1 import Detections
from yolov1.media.drawing import class_colour, draw


def painted(size, box, name="cat"):
    found = Detections(np.array([box], np.float32), np.array([0.9]), np.array([1]), ("", name))
    canvas = np.zeros((size[1], size[0], 3), np.uint8)
    drawn = np.asarray(draw(canvas, found))
    assert not canvas.any(), "the caller's picture must stay as it was"
    return (drawn == class_colour(1)).all(axis=2)


def test_a_label_in_the_corner_stays_whole():
    middle, corner = (
        painted((400, 400), box).sum() for box in ([200, 200, 204, 204], [396, 0, 400, 4])
    )
    assert corner == pytest.approx(middle, rel=0.05)


def test_lines_follow_the_size_of_the_picture():
    small, large = (
        painted((n, n), [n / 4, n / 4, n / 2, n / 2])[round(0.4 * n)].sum() for n in (500, 3000)
    )
    assert large >= 5 * small


def test_any_name_can_be_drawn_on_any_picture():
    assert painted((1, 1), [0, 0, 1, 1], "кошка\n<b>" * 50).shape == (1, 1)


def test_vocs_classes_have_distinct_colours():
    colours = np.array([class_colour(class_id) for class_id in range(20)])
    distances = np.abs(colours[:, None] - colours).sum(axis=2) + 999 * np.eye(20)
    assert distances.min() > 40
