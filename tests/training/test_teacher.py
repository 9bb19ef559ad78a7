import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional

import yolov1
from tests.support import TINY_CFG, write
from tests.training.test_runs import metrics
from yolov1 import YoloError
from yolov1.networks.backbone import Backbone
from yolov1.training.augment import make_batch
from yolov1.training.examples import Examples, Source
from yolov1.training.placing import Augmentation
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


def test_a_run_comes_nearer_to_its_teacher(shapes, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "yolov1.training.train.load_teacher", lambda name: Backbone(name, 1, (336, 336), False)
    )
    run = yolov1.train(shapes, out=tmp_path / "run", teacher="test_resnet", epochs=4, size=128)
    first, *_, last = metrics(run)
    assert float(last["loss_teacher"]) < float(first["loss_teacher"])


def test_a_teacher_that_cannot_teach_leaves_no_run(shapes, tmp_path):
    tiny = write(tmp_path / "tiny.cfg", TINY_CFG)
    with pytest.raises(YoloError, match="needs the default design"):
        yolov1.train(shapes, out=tmp_path / "run", network=tiny, teacher="resnet18")
    with pytest.raises(YoloError, match="no such backbone"):
        yolov1.train(shapes, out=tmp_path / "run", teacher="nobody")
    assert not (tmp_path / "run").exists()
