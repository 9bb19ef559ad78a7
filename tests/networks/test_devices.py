"""What a card runs, tried on the CPU as far as that goes. The last tests need a card."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import yolov1
from tests.support import CAT, PORTRAIT
from yolov1 import Detector, YoloError
from yolov1.core.model_paths import ASSETS
from yolov1.inference import runtime
from yolov1.media.resize import resize
from yolov1.networks.batcher import Batcher
from yolov1.networks.network import Deployed, GridNetwork
from yolov1.networks.runtime import TorchRuntime, in_half, predict_batch
from yolov1.networks.storage import load_network
from yolov1.training.choices import schedule_for
from yolov1.training.settings import Settings


def test_calls_that_arrive_during_a_batch_share_the_next():
    def double(items):
        batches.append(items)
        while len(batches) == 1 and len(items) + len(batcher._waiting) < 9:
            threading.Event().wait(0.001)
        return [2 * item for item in items]

    batches, batcher = [], Batcher(double, largest=4)
    with ThreadPoolExecutor(9) as pool:
        assert list(pool.map(batcher, range(9))) == list(range(0, 18, 2))
    assert len(batches[1]) == max(map(len, batches)) == 4


def test_half_precision_predicts_what_float32_does():
    deployed = Deployed(load_network(ASSETS / "model.safetensors"))
    pictures = [resize(PORTRAIT, (160, 160))]
    (exact,) = predict_batch(deployed, pictures)
    (half,) = predict_batch(in_half(deployed), pictures)
    assert half.boxes.dtype == np.float32
    np.testing.assert_allclose(half.confidences, exact.confidences, atol=0.02)


def test_a_card_is_given_a_folders_trainable_file_unless_told_otherwise(monkeypatch):
    monkeypatch.setattr(runtime, "_card_is_ready", lambda: True)
    assert isinstance(runtime.open_runtime(None, None), TorchRuntime)
    for cpu in ("cpu", torch.device("cpu")):
        assert not isinstance(runtime.open_runtime(None, cpu), TorchRuntime)
    assert not isinstance(runtime.open_runtime(ASSETS / "model.onnx", None), TorchRuntime)


def test_running_out_of_memory_gives_advice(shapes, tmp_path, monkeypatch):
    def run_out(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(GridNetwork, "forward", run_out)
    with pytest.raises(YoloError, match="ran out of memory"):
        Detector(ASSETS / "model.safetensors", device="cpu")(CAT)
    with pytest.raises(YoloError, match="lower --batch"):
        yolov1.train(shapes, out=tmp_path / "run", epochs=1, size=64)


def test_a_step_takes_as_many_pictures_at_once_as_the_free_memory_allows(detector, monkeypatch):
    def at_once(free_bytes):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free_bytes, 80e9))
        settings = Settings(batch=64, lr=0.1)
        return schedule_for(settings, detector.spec, torch.device("cuda"), 0).images_at_once

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    assert 0 < at_once(1e8) < at_once(8e9) < 64 < at_once(70e9)


@pytest.mark.usefixtures("card")
def test_a_card_finds_what_the_cpu_finds_alone_and_in_batches():
    expected = Detector(ASSETS / "model.safetensors", device="cpu")(PORTRAIT)
    on_card = Detector(device="cuda")
    for found in [on_card(PORTRAIT), *(found for _, found in on_card.stream([PORTRAIT] * 50))]:
        assert found.names == expected.names
        np.testing.assert_allclose(found.xyxy, expected.xyxy, atol=3)


@pytest.mark.usefixtures("card")
def test_a_card_trains_a_model_that_a_cpu_runs(shapes, tmp_path):
    run = yolov1.train(shapes, out=tmp_path / "run", epochs=10, size=128, device="cuda")
    assert yolov1.evaluate(shapes, model=run, split="test", device="cpu").voc_map > 0.9
