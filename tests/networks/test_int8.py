import io
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import nn
from torch.nn import functional

from tests.support import CAT, PORTRAIT
from yolov1 import YoloError
from yolov1.core.model_paths import ASSETS
from yolov1.media.images import read_image
from yolov1.media.resize import resize
from yolov1.networks.int8.balancing import balance_channels
from yolov1.networks.int8.pixel_input import fold_normalisation
from yolov1.networks.int8.quantise import _calibrate, quantise
from yolov1.networks.onnx_export import to_onnx
from yolov1.networks.storage import load_network

UPRIGHT = [resize(read_image(image).pixels, (448, 448)) for image in (CAT, PORTRAIT)]
PICTURES = [np.rot90(pixels, turns).copy() for pixels in UPRIGHT for turns in range(4)]
SMALL = resize(PORTRAIT, (16, 16))


@pytest.fixture(scope="module")
def exact():
    return to_onnx(load_network(ASSETS / "model.safetensors"))


def outputs(model, pixels):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, {"image": pixels[None].copy()})


def class_error(exact):
    unseen = UPRIGHT[1][:, ::-1]
    quantised = quantise(exact, PICTURES)
    return np.square(outputs(quantised, unseen)[2] - outputs(exact, unseen)[2]).mean()


def test_joint_rounding_brings_int8_nearer_to_float(exact, monkeypatch):
    with_it = class_error(exact)
    monkeypatch.setattr("yolov1.networks.int8.quantise.round_jointly", lambda *_: None)
    assert with_it < 0.5 * class_error(exact)


class Tangle(nn.Module):
    """Convolutions of uneven channels, with `between` in the midst of them."""

    def __init__(self, between):
        super().__init__()
        torch.manual_seed(0)
        self.between, self.first = between, nn.Conv2d(3, 8, 3)
        self.plain, self.single = nn.Conv2d(8, 8, 1), nn.Conv2d(8, 1, 1)
        self.grouped, self.depthwise = nn.Conv2d(8, 8, 1, groups=2), nn.Conv2d(8, 8, 1, groups=8)
        self.last = nn.Conv2d(8, 4, 1)
        self.first.weight.data[::3] *= 30

    def forward(self, pixels):
        return self.last(self.between(self, self.first(pixels.permute(0, 3, 1, 2) / 255)))


def exported(network):
    file, example = io.BytesIO(), (torch.tensor(SMALL[None]),)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, example, file, input_names=["image"], dynamo=False)
    return onnx.load_from_string(file.getvalue())


@pytest.mark.parametrize(
    ("between", "is_balanced"),
    [
        (lambda net, x: x + net.plain(x.relu()), True),
        (lambda net, x: net.depthwise(net.grouped(functional.leaky_relu(x))), True),
        (lambda net, x: functional.interpolate(functional.max_pool2d(x, 2), (9, 9)), True),
        (lambda net, x: x + 1, False),
        (lambda net, x: x + net.single(x), False),
        (lambda net, x: net.plain(net.plain(x)), False),
        (lambda net, x: x + x.sigmoid(), False),
        (lambda net, x: functional.relu6(x), False),
    ],
)
def test_balancing_changes_weights_where_it_can_and_never_the_output(between, is_balanced):
    model = exported(Tangle(between))
    balanced = balance_channels(model, [SMALL])
    assert (balanced != model) == is_balanced
    np.testing.assert_allclose(outputs(balanced, SMALL), outputs(model, SMALL), atol=1e-4)


def test_balancing_brings_int8_nearer_to_float_where_channels_are_uneven(monkeypatch):
    def error():
        return np.square(outputs(quantise(model, [SMALL]), SMALL)[0] - expected).mean()

    network = Tangle(lambda net, x: x)
    network.last.weight.data[:, ::3] /= 30
    model = exported(network)
    (expected,) = outputs(model, SMALL)
    with_it = error()
    monkeypatch.setattr("yolov1.networks.int8.quantise.balance_channels", lambda model, _: model)
    assert with_it < 0.5 * error()


@pytest.mark.parametrize("factor", [0, 1e-10, 1e-40])
def test_dead_channels_do_not_drag_the_others_down(factor):
    network = Tangle(lambda net, x: x)
    for weight in network.first.parameters():
        weight.data[2:] *= factor
    model = exported(network)
    (expected,), (found,) = outputs(model, SMALL), outputs(quantise(model, [SMALL]), SMALL)
    assert np.abs(found - expected).max() < 0.05 * np.abs(expected).max()


def test_a_heavy_network_is_calibrated_on_fewer_pictures_from_all_over(monkeypatch):
    def note(model, pictures):
        seen.append([pixels[0, 0, 0] for pixels in pictures])
        return _calibrate(model, pictures)

    model, seen = exported(Tangle(lambda net, x: x)), []
    pictures = [np.full_like(SMALL, level) for level in range(64)]
    monkeypatch.setattr("yolov1.networks.int8.quantise._calibrate", note)
    quantise(model, pictures)
    monkeypatch.setattr("yolov1.networks.int8.quantise._HEAVY_BYTES", 0)
    quantise(model, pictures)
    assert seen == [list(range(64)), list(range(0, 64, 2))]


def test_a_graph_that_cannot_be_run_gets_a_clear_error():
    model = exported(Tangle(lambda net, x: x.relu()))
    model.graph.node[0].op_type = "Unknown"
    with pytest.raises(YoloError, match="cannot be made int8"):
        quantise(model, [SMALL])


def test_a_folded_normalisation_changes_only_the_padding(exact):
    folded = fold_normalisation(exact)
    assert len(folded.graph.node) == len(exact.graph.node) - 1
    expected, confidences = (outputs(model, UPRIGHT[1])[1] for model in (exact, folded))
    np.testing.assert_allclose(confidences, expected, atol=0.02)
