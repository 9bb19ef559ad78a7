import numpy as np
import pytest
import torch

from tests.support import CAT
from yolov1.training.augment import make_batch
from yolov1.training.examples import Examples, Source
from yolov1.training.pasting import paste_at_once, paste_one_by_one
from yolov1.training.placing import plan_pastes
from yolov1.training.recipes import DEFAULT, PAPER


def cat_on(device, folder):
    source = Source(CAT, np.array([[0.1, 0.1, 0.8, 0.9]]), np.array([0]))
    return Examples([source], (400, 400), torch.device(device), folder)


@pytest.mark.parametrize("how", [DEFAULT.augmentation, PAPER.augmentation])
@pytest.mark.parametrize("size_px", [(96, 64), (512, 480)])
def test_matrix_products_paste_as_pytorchs_resizing_does(tmp_path, how, size_px):
    examples, rng = cat_on("cpu", tmp_path), np.random.default_rng(0)
    pastes = plan_pastes(np.zeros(6, int), examples.sizes_px, size_px, how, rng)
    arguments = [examples.pixels[0]] * len(pastes.source), pastes, size_px, how.fill
    errors = (paste_at_once(*arguments) - paste_one_by_one(*arguments)).abs()
    assert errors.mean() < 0.4  # rounding
    assert (errors > 2).float().mean() < 0.02  # at a crop's edge, one also sees what lies beyond


@pytest.mark.usefixtures("card")
def test_a_card_makes_the_cpus_batch(tmp_path):
    cpu, card = (
        make_batch(
            cat_on(device, tmp_path),
            [0] * 8,
            (320, 320),
            DEFAULT.augmentation,
            np.random.default_rng(0),
        )
        for device in ("cpu", "cuda")
    )
    assert (card.images.cpu() - cpu.images).abs().mean() < 0.5
    torch.testing.assert_close(card.objects.xyxy.cpu(), cpu.objects.xyxy)
