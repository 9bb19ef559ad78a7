"""Files of format version 1, which every release must open. Never rewrite them."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from tests.support import CAT, SHAPES
from yolov1 import Detector
from yolov1.networks.storage import load_network
from yolov1.training.checkpoint import load_checkpoint
from yolov1.training.processes import Processes
from yolov1.training.recipes import PAPER

FOLDER = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.mark.parametrize("name", ["model.safetensors", "model.onnx"])
def test_a_model_predicts_what_it_did(name):
    detector = Detector(FOLDER / name)
    grid = detector.predict_grid(np.arange(192, dtype=np.uint8).reshape(8, 8, 3))
    assert detector.class_names == SHAPES
    np.testing.assert_allclose(grid.boxes[4, 0], [0.32904, 0.34297, 0.33271, 0.34862], atol=3e-3)
    np.testing.assert_allclose(grid.confidences[4], [0.01153, 0.00910], atol=3e-3)


def test_a_checkpoint_restores_its_run():
    network = load_network(FOLDER / "model.safetensors")
    (optimiser,) = PAPER.optimisers(network)
    progress = load_checkpoint(FOLDER / "checkpoint.safetensors", network, [optimiser], Processes())
    assert (progress.step, len(progress.history)) == (4, 2)
    assert all(optimiser.state[weight]["momentum_buffer"].any() for weight in network.parameters())


def test_a_model_of_the_default_design_opens(tmp_path):
    """Its weights take megabytes, so only their names and shapes are kept."""
    stored = json.loads((FOLDER / "default-design.json").read_text())
    tensors = {
        name: torch.zeros([int(side) for side in shape.split("x") if side])
        for name, shape in stored["shapes"].items()
    }
    safetensors.torch.save_file(
        tensors, tmp_path / "model.safetensors", {"yolov1": stored["description"]}
    )
    grid = Detector(tmp_path).predict_grid(CAT)
    np.testing.assert_allclose(grid.boxes[0, 0] * 28, [-2.5, -2.5, 3.5, 3.5], atol=1e-4)
