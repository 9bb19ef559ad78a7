import pytest
import torch

import yolov1
from tests.support import TINY_CFG, shapes_dataset, write
from tests.training.test_parts import empty_grid
from tests.training.test_runs import metrics
from yolov1 import YoloError
from yolov1.core.model_paths import ASSETS
from yolov1.networks.prediction import decode_boxes
from yolov1.training.imitation import imitation_loss
from yolov1.training.overlap import iou


def test_the_loss_leads_to_the_teachers_predictions_for_the_students_classes():
    student, teacher = empty_grid(side=2, classes=2), empty_grid(side=2, classes=3)
    with torch.no_grad():
        teacher.confidences.fill_(-9)[0, :2, 1] = 2
        teacher.boxes[0, 0, 1] = torch.tensor([0.5, -0.5, -1, -0.5])
        teacher.classes[0, :2] = torch.tensor([[1.0, -9, 3], [0, 9, 0]])
    optimiser = torch.optim.Adam(student[:3], lr=0.05)
    for _ in range(200):
        optimiser.zero_grad()
        imitation_loss(student, teacher, torch.tensor([2, 0])).backward(inputs=student[:3])
        optimiser.step()

    own, taught = (decode_boxes(raw, "bounded")[0, 0] for raw in (student, teacher))
    assert iou(own, taught[1]).max() > 0.9
    assert (student.classes[0, 0, 0] - student.classes[0, 0, 1]).item() == pytest.approx(
        2, abs=0.05
    )
    # The second cell holds a class that the student does not have.
    confidences = student.confidences[0].sigmoid().amax(-1).tolist()
    assert confidences == pytest.approx([0.88, 0, 0, 0], abs=0.06)


def test_a_run_comes_nearer_to_the_model_that_it_imitates(shapes_model, tmp_path, monkeypatch):
    monkeypatch.setattr("yolov1.training.train._deliver", lambda *_: None)
    data = shapes_dataset(tmp_path / "data", train=32, val=2)
    run = yolov1.train(data, out=tmp_path / "run", imitate=shapes_model, epochs=4, size=96)
    first, *_, last = metrics(run)
    assert float(last["loss_imitation"]) < 0.8 * float(first["loss_imitation"])


def test_a_model_that_cannot_be_imitated_leaves_no_run(shapes, shapes_model, tmp_path):
    tiny, out = write(tmp_path / "tiny.cfg", TINY_CFG), tmp_path / "run"
    with pytest.raises(YoloError, match="needs the default design"):
        yolov1.train(shapes, out=out, network=tiny, imitate=shapes_model)
    with pytest.raises(YoloError, match="has no class 'disc'"):
        yolov1.train(shapes, out=out, imitate=ASSETS)
    with pytest.raises(YoloError, match="trainable form"):
        yolov1.train(shapes, out=out, imitate=shapes_model / "model.onnx")
    assert not out.exists()
