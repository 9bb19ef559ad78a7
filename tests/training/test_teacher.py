from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional

import yolov1
from tests.support import TINY_CFG, shapes_dataset, write
from tests.training.test_runs import metrics
from yolov1 import YoloError
from yolov1.networks.backbone import Backbone
from yolov1.networks.storage import read_tensors
from yolov1.training.augment import make_batch
from yolov1.training.checkpoint import CHECKPOINT
from yolov1.training.examples import Examples, Source
from yolov1.training.loop import Trainer
from yolov1.training.placing import Augmentation
from yolov1.training.probes import distance
from yolov1.training.teacher import Teacher


class Colours(torch.nn.Module):
    """A teacher that sees only the colour of each patch."""

    def forward(self, images):
        return [functional.avg_pool2d(images, 8)]


def test_features_follow_their_pixels(tmp_path):
    ramp = np.linspace(0, 255, 200)
    pixels = np.stack(np.broadcast_arrays(ramp, ramp[:150, None], 200), axis=-1)
    Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / "a.png")
    source = Source(tmp_path / "a.png", np.empty((0, 4)), np.empty(0, int))
    examples = Examples([source], (256, 192), torch.device("cpu"), tmp_path)
    teacher = Teacher(Colours(), examples, tmp_path, shown=False)
    how, rng = Augmentation(zoom=(0.7, 1.5), mosaic=0.5, flip=0.5), np.random.default_rng(0)
    batch = make_batch(examples, [0] * 16, (256, 192), how, rng)
    colours = functional.normalize(batch.images[..., 8::16, 8::16])
    seen = teacher.features_of(batch, (12, 16))
    shown = seen.norm(dim=1) > 0
    assert (shown == (colours[:, 2] > 0)).float().mean() > 0.99

    # One affine map turns every cell's colour into the direction of its features.
    own = functional.pad(colours.permute(0, 2, 3, 1)[shown], (0, 1), value=1)
    seen = seen.permute(0, 2, 3, 1)[shown]
    predicted = own @ torch.linalg.lstsq(own, seen).solution
    assert functional.cosine_similarity(predicted, seen).mean() > 0.97


def test_a_probe_rewards_only_what_holds_from_batch_to_batch():
    torch.manual_seed(0)
    for related, expected in ((True, 0), (False, 1)):
        probes = {}
        for own in torch.randn(40, 4, 32, 3, 3):  # so few places that any one batch can be fitted
            seen = own[:, :8] if related else torch.randn(4, 8, 3, 3)
            last = distance(own, functional.normalize(seen), probes, "a")
        assert last.item() == pytest.approx(expected, abs=0.15)


@pytest.fixture
def untrained_teacher(monkeypatch):
    def load(name):
        torch.manual_seed(0)
        return Backbone(name, 1, (336, 336), pretrained=False)

    monkeypatch.setattr("yolov1.training.train.load_teacher", load)
    return "test_resnet"


def test_a_run_comes_nearer_to_its_teacher(tmp_path, monkeypatch, untrained_teacher):
    monkeypatch.setattr("yolov1.training.train._deliver", lambda *_: None)
    data = shapes_dataset(tmp_path / "data", train=48, val=2)
    run = yolov1.train(data, out=tmp_path / "run", teacher=untrained_teacher, epochs=4, size=128)
    first, *_, last = metrics(run)
    assert float(last["loss_teacher"]) < float(first["loss_teacher"])


def test_a_taught_run_resumes_as_an_unbroken_one(tmp_path, monkeypatch, untrained_teacher):
    def step_or_interrupt(trainer, done):
        if trainer.progress.step == 2:
            raise KeyboardInterrupt
        step(trainer, done)

    data, step = shapes_dataset(tmp_path / "data", train=8, val=2), Trainer.step
    train = partial(yolov1.train, data, teacher=untrained_teacher, epochs=4, size=64)
    monkeypatch.setattr("yolov1.training.train._deliver", lambda *_: None)
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", step_or_interrupt)
        with pytest.raises(KeyboardInterrupt):
            train(out=tmp_path / "broken")
    runs = train(out=tmp_path / "broken", resume=True), train(out=tmp_path / "unbroken")
    torch.testing.assert_close(*(read_tensors(run / CHECKPOINT)[1] for run in runs), rtol=0, atol=0)


def test_a_teacher_that_cannot_teach_leaves_no_run(shapes, tmp_path):
    tiny = write(tmp_path / "tiny.cfg", TINY_CFG)
    with pytest.raises(YoloError, match="needs the default design"):
        yolov1.train(shapes, out=tmp_path / "run", network=tiny, teacher="resnet18")
    with pytest.raises(YoloError, match="no such backbone"):
        yolov1.train(shapes, out=tmp_path / "run", teacher="nobody")
    assert not (tmp_path / "run").exists()
