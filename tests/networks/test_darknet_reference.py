"""Against the values that Darknet itself computes."""

import json

import numpy as np
import onnxruntime
import pytest
import torch

import yolov1
from tests.support import SHARED, needs_shared
from yolov1.core.grid import GridPrediction, select
from yolov1.networks.darknet.files import read_darknet
from yolov1.networks.network import Deployed
from yolov1.networks.onnx_export import to_onnx
from yolov1.networks.prediction import split_darknet_vector
from yolov1.training.augment import Objects
from yolov1.training.paper_loss import PaperLoss

pytestmark = needs_shared
REFERENCE = SHARED / "darknet-reference"
LOSS_CASES = json.loads((REFERENCE / "loss" / "cases.json").read_text()) if SHARED.is_dir() else {}


@pytest.fixture(params=["mini_paper", "mini_local", "mini_tiny", "bn_epsilon"])
def folder(request):
    return REFERENCE / "nets" / request.param


@pytest.fixture
def network(folder):
    return read_darknet(folder / "net.cfg", folder / "net.weights").requires_grad_(False)


def pixels_of(folder):
    return np.load(folder / "input.npy").transpose(0, 2, 3, 1) * 255


def assert_predicts_like_darknet(folder, image, prediction, tolerance):
    meta = json.loads((folder / "meta.json").read_text())
    boxes = np.load(folder / "boxes.npy")[image] / ((meta["image_width"], meta["image_height"]) * 2)
    xyxy = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    np.testing.assert_allclose(prediction.boxes.reshape(-1, 4), xyxy, atol=tolerance, rtol=0)
    for name, iou in (("before", 1), ("after", meta["nms_iou_threshold"])):
        scores = np.load(folder / f"scores_{name}_nms.npy")[image]
        slots, class_ids = np.nonzero(scores)
        order = np.argsort(-scores[slots, class_ids])
        found = select(prediction, (1, 1), (), meta["score_threshold"], iou)
        assert found.class_ids.tolist() == class_ids[order].tolist()
        np.testing.assert_allclose(
            found.scores, scores[slots, class_ids][order], atol=tolerance, rtol=0
        )
        np.testing.assert_allclose(
            found.xyxy, xyxy[slots[order]].clip(0, 1), atol=tolerance, rtol=0
        )


def test_outputs_boxes_and_nms(folder, network):
    pixels = torch.tensor(pixels_of(folder))
    vector = network.vector(pixels.permute(0, 3, 1, 2))
    np.testing.assert_allclose(vector, np.load(folder / "output.npy"), atol=1e-5, rtol=0)
    outputs = [output.numpy() for output in Deployed(network)(pixels)]
    for image, prediction in enumerate(map(GridPrediction, *outputs, strict=True)):
        assert_predicts_like_darknet(folder, image, prediction, 1e-5)


def test_through_onnx(folder, network):
    # The reference's inputs are not whole levels, so this graph takes floats.
    session = onnxruntime.InferenceSession(to_onnx(network, torch.float32).SerializeToString())
    for image, pixels in enumerate(pixels_of(folder)):
        outputs = session.run(None, {"image": pixels[None]})
        assert_predicts_like_darknet(folder, image, GridPrediction(*(o[0] for o in outputs)), 1e-4)


def test_import_then_export_keeps_every_weight(folder, network, tmp_path):
    model = yolov1.import_darknet(folder / "net.cfg", folder / "net.weights", tmp_path / "m")
    yolov1.export(model, tmp_path / "back.weights")
    again = read_darknet(tmp_path / "back.cfg", tmp_path / "back.weights")
    torch.testing.assert_close(again.state_dict(), network.state_dict(), atol=0, rtol=0)
    if folder.name != "mini_paper":  # whose old header goes with transposed matrices
        assert (
            (folder / "net.weights")
            .read_bytes()
            .endswith((tmp_path / "back.weights").read_bytes()[20:])
        )

    pixels = pixels_of(folder)[0].astype(np.uint8)
    deployed, trainable = (
        yolov1.Detector(model / name).predict_grid(pixels)
        for name in ("model.onnx", "model.safetensors")
    )
    for ours, theirs in zip(deployed, trainable, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("rescore", [0, 1])
@pytest.mark.parametrize("name", LOSS_CASES)
def test_loss_gradients(name, rescore):
    case, folder = LOSS_CASES[name], REFERENCE / "loss" / name
    vector = torch.tensor(np.load(folder / "predictions.npy"), requires_grad=True)
    truth = torch.tensor(np.load(folder / "truth.npy"))
    image, row, column = truth[..., 0].nonzero(as_tuple=True)
    cells = truth[image, row, column]
    centre, size = (torch.stack([column, row], 1) + cells[:, -4:-2]) / case["side"], cells[:, -2:]
    objects = Objects(
        image, torch.hstack([centre - size / 2, centre + size / 2]), cells[:, 1:-4].argmax(1)
    )
    scales = (case[f"{term}_scale"] for term in ("coord", "noobject", "object", "class"))
    raw = split_darknet_vector(vector, (case["side"],) * 2, case["num"])
    sum(PaperLoss(*scales, bool(rescore))(raw, objects).values()).backward()
    delta = np.load(folder / f"delta_rescore{rescore}.npy")
    np.testing.assert_allclose(-vector.grad * case["batch"], delta, atol=1e-5, rtol=0)


def test_every_kind_of_layer_survives_int8(folder, network, shapes, tmp_path):
    model = yolov1.import_darknet(folder / "net.cfg", folder / "net.weights", tmp_path, int8=shapes)
    picture = shapes / "train" / "1.png"
    int8, exact = (yolov1.Detector(file).predict_grid(picture) for file in sorted(model.iterdir()))
    assert (
        np.corrcoef(int8.class_probabilities.ravel(), exact.class_probabilities.ravel())[0, 1]
        > 0.95
    )
