from functools import partial

import numpy as np
import pytest

from yolov1.core.detections import Detections
from yolov1.core.grid import GridPrediction, select
from yolov1.core.voting import RULES, Voting, soften


def detect(boxes, confidences, class_ids, voting, conf=0.01):
    grid = GridPrediction(
        np.array(boxes)[:, None], np.array(confidences)[:, None], np.eye(2)[class_ids]
    )
    return select(grid, (100, 100), ("a", "b"), conf, iou=0.4, voting=voting)


@pytest.mark.parametrize(("rules", "power"), [(1, 0.5), (2, 0.7)])
def test_voting_averages_boxes_that_agree_and_lowers_one_that_stands_alone(rules, power):
    boxes = [[0, 0, 0.4, 0.4]] * 6 + [[0, 0, 0.5, 0.4]] * 2 + [[0.6, 0.6, 1, 1]]
    find = partial(detect, boxes, [0.8] * 8 + [0.9], [0] * 9, Voting(5, (10, 10), RULES[rules]))
    found = find()
    np.testing.assert_allclose(found.xyxy, [[0, 0, 42.5, 40], [60, 60, 100, 100]])
    assert found.scores.tolist() == pytest.approx([0.8, 0.9 / 5**power])
    assert list(find(conf=0.5)) == [found[0]]


@pytest.mark.parametrize(("rules", "score"), [(1, 0.8 * (2 / 10) ** 0.5), (2, 0.8)])
def test_a_box_of_one_cell_needs_few_votes(rules, score):
    found = detect([[0, 0, 0.1, 0.1]] * 2, [0.8] * 2, [0] * 2, Voting(10, (10, 10), RULES[rules]))
    assert found.scores.tolist() == pytest.approx([score])


@pytest.mark.parametrize(
    ("rules", "side", "score", "expected"),
    [
        (2, 0.05, 0.2, 0.2 * (1 - 0.5 * 0.8 * 9 / 9.2)),
        (2, 0.05, 1.0, 1.0),  # no doubt
        (2, 0.02, 0.2, 0.2),  # of another size than the crowd
        (1, 0.05, 0.2, 0.2),
    ],
)
def test_only_a_doubtful_box_is_lowered_by_a_crowd_of_its_size(rules, side, score, expected):
    crowd = [[number / 10, 0.5, number / 10 + 0.05, 0.55] for number in range(10)]
    voting = Voting(1, (10, 10), RULES[rules])
    found = detect([*crowd, [0, 0, side, side]], [0.9] * 10 + [score], [0] * 10 + [1], voting)
    assert found.scores[found.class_ids == 1].tolist() == pytest.approx([expected])
    assert found.scores.tolist() == sorted(found.scores, reverse=True)


@pytest.mark.parametrize("others", [0, 300])
@pytest.mark.parametrize(("rules", "far_iou", "rise"), [(1, 0, 1.3), (2, 0.4, 1.7)])
def test_a_box_fades_by_its_overlap_with_a_better_one_of_its_class(others, rules, far_iou, rise):
    best, near, far = [0, 0, 10, 10], [0, 0, 6, 10], [6, 0, 10, 10]
    apart = [[20 + number, 0, 21 + number, 1] for number in range(others)]
    scores = np.array([0.9, *[0.85] * others, 0.8, 0.7, 0.6])
    class_ids = np.array([0] * (3 + others) + [1])
    xyxy = np.array([best, *apart, near, far, near], float)
    faded = soften(Detections(xyxy, scores, class_ids, ("a", "b")), RULES[rules])
    overlaps = np.array([*[0] * (1 + others), 0.6, far_iou, 0])
    np.testing.assert_allclose(
        faded.scores, 1 - (1 - scores * np.exp(-(overlaps**2) / 0.3)) ** rise
    )
    assert faded[1 + others] == ("a", 0, faded.scores[1 + others], tuple(near))


@pytest.mark.parametrize("rules", RULES.values())
def test_a_higher_threshold_only_leaves_out_the_lower_scores(rules):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 0.5, (200, 2, 2))
    boxes = np.concatenate([corners, corners + 0.3], axis=-1)
    grid = GridPrediction(boxes, rng.random((200, 2)), rng.dirichlet([0.2] * 3, 200))
    voting = Voting(2, (20, 10), rules, soft=True)
    find = partial(select, grid, (9, 9), ("a", "b", "c"), iou=0.7, voting=voting)
    everything = find(conf=0.01)
    for conf in (0.1, 0.4, 0.7, 0.8):
        assert list(find(conf=conf)) == list(everything[everything.scores > conf]) != []
