import pickle
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.torch
import torch

import yolov1
from tests.support import CAT, PORTRAIT, write
from yolov1 import Detector, YoloError
from yolov1.core.boxes import iou
from yolov1.core.grid import GridPrediction, select
from yolov1.core.model_paths import ASSETS
from yolov1.media.images import read_image
from yolov1.media.resize import resize
from yolov1.networks.int8.quantise import quantise
from yolov1.networks.network import build_network
from yolov1.networks.onnx_export import to_onnx
from yolov1.training.network_choice import choose_network
from yolov1.training.settings import Settings


def in_onnx_runtime(path, image):
    spec, picture = Detector(path).spec, read_image(image)
    outputs = onnxruntime.InferenceSession(path).run(
        None, {"image": resize(picture.pixels, spec.input_size)[None]}
    )
    grid = GridPrediction(*(output[0] for output in outputs))
    return select(grid, picture.size_px, spec.class_names, 0.05, spec.largest_iou, spec.voting)


def test_every_runtime_gives_the_same_boxes_on_a_picture_that_is_not_square(tmp_path):
    exported = yolov1.export(ASSETS, tmp_path / "float.onnx")
    expected = Detector(ASSETS / "model.safetensors", conf=0.05)(PORTRAIT)
    assert expected.names[0] == "person"
    for found in (Detector(exported, conf=0.05)(PORTRAIT), in_onnx_runtime(exported, PORTRAIT)):
        assert found.names == expected.names
        np.testing.assert_allclose(found.xyxy, expected.xyxy, atol=0.01)
        np.testing.assert_allclose(found.scores, expected.scores, atol=1e-4)
    int8 = in_onnx_runtime(ASSETS / "model.onnx", PORTRAIT)
    assert int8.names[0] == "person"
    assert iou(int8.xyxy[0], expected.xyxy[0]) > 0.8


def test_int8_and_half_precision_exports_still_find_the_shapes(shapes, shapes_model, tmp_path):
    int8 = yolov1.export(shapes_model, tmp_path / "small.onnx", int8=shapes)
    half = yolov1.export(shapes_model, tmp_path / "half.safetensors")
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(int8).graph.node}
    assert half.stat().st_size < 0.55 * (shapes_model / "model.safetensors").stat().st_size
    for model in (int8, half):
        assert yolov1.evaluate(shapes, model=model).voc_map > 0.85
    with pytest.raises(YoloError, match="exists already"):
        yolov1.export(shapes_model, shapes_model / "model.safetensors")


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("backbone", ["resnet18", "convnext_atto", "test_vit"])
def test_any_timm_backbone_predicts_the_grid_and_exports(backbone, recipe):
    spec, _ = choose_network(Settings(network=backbone, recipe=recipe, size=96), ("a", "b", "c"), 0)
    network = build_network(spec)
    raw = network(torch.zeros(2, 3, 96, 96))
    cells = spec.grid[0] * spec.grid[1]
    assert (raw.boxes.shape, raw.classes.shape) == ((2, cells, 2, 4), (2, cells, 3))
    if recipe == "default":
        model = quantise(to_onnx(network), [resize(PORTRAIT, (96, 96))])
        assert "QuantizeLinear" in {node.op_type for node in model.graph.node}


def foreign_onnx():
    model = onnx.load(ASSETS / "model.onnx")
    del model.metadata_props[:]
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.onnx", lambda: (ASSETS / "model.onnx").read_bytes()[:99_999], "truncated"),
        ("m.onnx", lambda: b"", "truncated"),
        (
            "m.safetensors",
            lambda: (ASSETS / "model.safetensors").read_bytes()[:99_999],
            "truncated",
        ),
        ("m.onnx", foreign_onnx, "another tool's"),
        ("m.safetensors", lambda: safetensors.torch.save({"a": torch.ones(1)}), "another tool's"),
        ("m.safetensors", lambda: pickle.dumps({"a": 1}), "a pickle"),
        ("m.weights", lambda: bytes(99), "import-darknet"),
        ("m.jpg", CAT.read_bytes, "not a model"),
    ],
)
def test_a_bad_model_is_told_for_what_it_is(tmp_path, capfd, name, content, cause):
    with pytest.raises(YoloError, match=rf"{name}: .*{cause}"):
        Detector(write(tmp_path / name, content()))
    assert capfd.readouterr() == ("", "")


def test_a_pytorch_archive_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(YoloError, match="holds no model"):
        Detector(tmp_path)
    with zipfile.ZipFile(tmp_path / "best.pt", "w") as archive:
        archive.writestr("data.pkl", "")
    with pytest.raises(YoloError, match="never opens"):
        Detector(tmp_path / "best.pt")


def test_an_export_replaces_only_an_earlier_one(tmp_path):
    model = Path(__file__).parents[1] / "fixtures" / "format-2"
    theirs = write(tmp_path / "theirs.onnx", "another tool's")
    with pytest.raises(YoloError, match="exists already"):
        yolov1.export(model, theirs)
    earlier = write(tmp_path / "earlier.onnx", (ASSETS / "model.onnx").read_bytes())
    assert Detector(yolov1.export(model, earlier)).spec == Detector(model).spec
    with pytest.raises(YoloError, match="finish its run with --resume"):
        yolov1.export(model / "checkpoint.safetensors", tmp_path / "new.onnx")
