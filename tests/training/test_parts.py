import colorsys
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from tests.support import exif_turned, picture
from yolov1 import YoloError
from yolov1.core import limits
from yolov1.networks.network import build_network
from yolov1.networks.prediction import RawGrid, decode_boxes
from yolov1.networks.storage import save_network
from yolov1.training.augment import Objects, make_batch, recolour
from yolov1.training.default_loss import assign
from yolov1.training.examples import Examples, Source
from yolov1.training.muon import Muon
from yolov1.training.network_choice import choose_network
from yolov1.training.placing import Augmentation
from yolov1.training.recipes import DEFAULT, PAPER, RECIPES
from yolov1.training.settings import Settings
from yolov1.training.starting_weights import starting_network

CPU = torch.device("cpu")


def empty_grid(side=8, classes=3):
    shapes = ((2, side**2, 2, 4), (2, side**2, 2), (2, side**2, classes))
    return RawGrid(*(torch.zeros(shape, requires_grad=True) for shape in shapes), (side, side))


def objects_of(*xyxy):
    zeros = torch.zeros(len(xyxy), dtype=torch.long)
    return Objects(zeros, torch.tensor(xyxy, dtype=torch.float32).reshape(-1, 4), zeros)


@pytest.fixture
def red_block(tmp_path):
    pixels = np.zeros((100, 200, 3), np.uint8)
    pixels[20:70, 30:110, 0] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    return Source(tmp_path / "a.png", np.array([[0.15, 0.2, 0.55, 0.7]]), np.array([0]))


@pytest.mark.parametrize("how", [DEFAULT.augmentation, PAPER.augmentation, Augmentation()])
def test_boxes_follow_their_pixels(red_block, tmp_path, how):
    how = Augmentation(**{**vars(how), "least_visible": 0})
    examples = Examples([red_block], (128, 96), CPU, tmp_path)
    images, objects, _ = make_batch(examples, [0] * 40, (128, 96), how, np.random.default_rng(0))
    boxed = torch.zeros(40, 96, 128, dtype=torch.bool)
    for image, box in zip(objects.image, objects.xyxy * torch.tensor([128, 96] * 2), strict=True):
        x0, y0, x1, y1 = box.round().int().tolist()
        boxed[image, y0:y1, x0:x1] = True
    red = images[:, 0] - images[:, 1] > 70
    assert (boxed & red).sum() / (boxed | red).sum() > 0.96


def test_recolouring_scales_saturation_and_value_in_hsv():
    images = torch.randint(256, (2, 3, 50, 1), dtype=torch.uint8, generator=torch.manual_seed(0))
    factors = torch.tensor([1.5, 0.7]), torch.tensor([0.8, 1.5])
    for before, after, more_s, more_v in zip(
        images, recolour(images, *factors), *factors, strict=True
    ):
        hsv = [colorsys.rgb_to_hsv(*rgb) for rgb in before[..., 0].T.tolist()]
        expected = [
            colorsys.hsv_to_rgb(h, min(s * more_s, 1), min(v * more_v, 255)) for h, s, v in hsv
        ]
        np.testing.assert_allclose(after[..., 0].T, expected, atol=0.01)


def test_black_that_was_rounded_below_zero_stays_black():
    nearly_black = torch.full((1, 3, 1, 1), -0.125, dtype=torch.float16)
    assert not recolour(nearly_black, torch.ones(1), torch.ones(1)).any()


def test_pictures_are_shrunk_and_past_the_bound_wait_on_disk(red_block, tmp_path, monkeypatch):
    large = red_block._replace(image=picture(tmp_path / "large.jpg", (4000, 3000)))
    in_memory = Examples([large, red_block, large], (64, 64), CPU, tmp_path)
    monkeypatch.setattr(limits, "TRAINING_IMAGE_BYTES", 20_000)
    on_disk = Examples([large, red_block, large], (64, 64), CPU, tmp_path)
    assert on_disk.pixels[0] is on_disk.pixels[0]
    assert on_disk.pixels[1] is not on_disk.pixels[1]
    assert on_disk.pixels[0].shape == (80, 80, 3)
    assert all(on_disk.pixels[n].equal(in_memory.pixels[n]) for n in (2, 1, 0))
    on_disk.close()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_stops_a_run_and_drops_no_picture(red_block, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TRAINING_IMAGE_BYTES", 0)
    with open("/dev/full", "wb", buffering=0) as full:
        monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: full)
        with pytest.raises(YoloError, match="free some space"):
            Examples([red_block], (64, 64), CPU, tmp_path)


@pytest.mark.parametrize("recipe", [DEFAULT, PAPER])
@pytest.mark.parametrize("boxes", [[], [(1, 1, 1, 1)], [(0.5, 0.5, 0.501, 0.501)] * 2])
def test_the_loss_is_finite_without_objects_and_at_the_edge(recipe, boxes):
    raw = empty_grid()
    loss = sum(recipe.loss(raw, objects_of(*boxes)).values())
    loss.backward()
    assert loss.isfinite()
    assert all(part.grad.isfinite().all() for part in raw[:3])


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_step_never_asks_the_device_for_a_value(red_block, tmp_path, recipe):
    """The meta device has no values to give, and does not mix with the host's tensors."""
    meta, recipe, settings = torch.device("meta"), RECIPES[recipe], Settings(recipe=recipe, size=64)
    network = build_network(choose_network(settings, ("a",), 0)[0]).to(meta)
    examples, rng = Examples([red_block], (64, 64), meta, tmp_path), np.random.default_rng(0)
    images, objects, _ = make_batch(examples, [0] * 4, (64, 64), recipe.augmentation, rng)
    sum(recipe.loss(network(images), objects).values()).backward()
    assert all(weight.grad.is_meta for weight in network.parameters())


def test_pictures_of_a_single_pixel_make_a_batch(red_block, tmp_path):
    dot = red_block._replace(image=picture(tmp_path / "dot.png", (1, 1), "red"))
    examples, rng = Examples([dot], (64, 64), CPU, tmp_path), np.random.default_rng(0)
    images = make_batch(examples, [0] * 200, (64, 64), DEFAULT.augmentation, rng).images
    assert (images[:, 0] - images[:, 1] > 70).flatten(1).any(1).all()


def test_a_cell_learns_one_object_and_even_a_tiny_one_has_a_cell():
    raw, objects = (
        empty_grid(),
        objects_of((0, 0, 0.5, 0.5), (0, 0, 0.5, 0.5), (0.9, 0.9, 0.905, 0.905)),
    )
    cells, weights = assign(raw, decode_boxes(raw, "bounded"), objects)
    taken = cells[weights > 0].tolist()
    assert len(taken) == len(set(taken))
    assert 63 in cells[2][weights[2] > 0]


def test_the_papers_schedule_and_optimiser():
    rates = [PAPER.learning_rate * PAPER.rate_at(epoch / 135) for epoch in (0, 3, 74, 76, 104, 106)]
    assert rates == pytest.approx([1e-3, 1e-2, 1e-2, 1e-3, 1e-3, 1e-4])
    layer = torch.nn.Linear(2, 2)
    weights, biases = PAPER.optimisers(layer)[0].param_groups
    assert (weights["params"], weights["weight_decay"], weights["momentum"]) == (
        [layer.weight],
        0.0005,
        0.9,
    )
    assert (biases["params"], biases["weight_decay"]) == ([layer.bias], 0)


def test_what_the_bundled_model_knows_of_a_class_is_kept():
    def start(*names):
        return starting_network(choose_network(Settings(), names, 64)[0], None)[
            0
        ].neck.classes.weight

    first, second = start("unicorn", "Dog"), start("dog", "unicorn")
    assert first[1].equal(second[0])
    assert not first[0].equal(second[1])


def test_a_chained_run_keeps_its_models_shape_and_weights(tmp_path):
    first = build_network(choose_network(Settings(size=96, boxes=3), ("a", "b"), 0)[0])
    save_network(first, tmp_path / "model.safetensors")
    spec, recipe = choose_network(Settings(init=str(tmp_path)), ("a", "b"), 320)
    assert (spec, recipe) == (first.spec, "default")
    torch.testing.assert_close(
        starting_network(spec, str(tmp_path))[0].state_dict(), first.state_dict()
    )


def test_a_turned_photo_is_learned_upright(red_block, tmp_path):
    turned = Image.open(red_block.image).transpose(Image.Transpose.ROTATE_90)
    turned.save(tmp_path / "b.png", exif=exif_turned())
    sources = [red_block, red_block._replace(image=tmp_path / "b.png")]
    examples = Examples(sources, (64, 64), CPU, tmp_path)
    assert examples.pixels[1].equal(examples.pixels[0])


def test_a_centre_on_the_far_edge_belongs_to_the_last_cell():
    raw = empty_grid()
    PAPER.loss(raw, objects_of((0.9, 0.9, 1.1, 1.1)))["class"].backward()
    assert raw.classes.grad.any(dim=2).nonzero().tolist() == [[0, 63]]


def test_muon_steps_each_layer_along_its_own_gradient_made_orthogonal():
    torch.manual_seed(0)
    shapes = [(8, 4, 3, 3), (40, 8, 1, 1), (8, 4, 3, 3)]
    weights = [torch.zeros(shape).to(memory_format=torch.channels_last) for shape in shapes]
    for scale, weight in enumerate(weights):
        weight.grad = torch.randn_like(weight) * 100**scale
    Muon([{"params": weights, "lr": 1.0}]).step()
    for weight in weights:
        left, _, right = torch.linalg.svd(weight.grad.flatten(1), full_matrices=False)
        assert torch.cosine_similarity(-weight.flatten(), (left @ right).flatten(), dim=0) > 0.97
        assert weight.square().mean().sqrt().item() == pytest.approx(0.2, rel=0.25)
