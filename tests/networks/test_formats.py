"""Files of each format version, which every release must open. Never rewrite them."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from tests.support import CAT, SHAPES
from yolov1 import Detector
from yolov1.networks.storage import load_network
from yolov1.training.checkpoint import checkpointed_spec, load_checkpoint
from yolov1.training.processes import Processes
from yolov1.training.recipes import DEFAULT, PAPER

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("name", ["model.safetensors", "model.onnx"])
@pytest.mark.parametrize(
    ("version", "box", "confidences", "voting", "iou"),
    [
        (1, [0.32904, 0.34297, 0.33271, 0.34862], [0.01153, 0.00910], (0, 1), 0.45),
        (2, [-0.49885, -0.49184, 1.49575, 1.48996], [0.49860, 0.49851], (10, 1), 0.7),
        (3, [-0.49885, -0.49184, 1.49575, 1.48996], [0.4986, 0.49851], (10, 2), 0.7),
    ],
)
def test_a_model_predicts_what_it_did(name, version, box, confidences, voting, iou):
    detector = Detector(FIXTURES / f"format-{version}" / name)
    grid = detector.predict_grid(np.arange(192, dtype=np.uint8).reshape(8, 8, 3))
    assert (detector.class_names, detector.iou) == (SHAPES, iou)
    assert (detector.spec.full_vote, detector.spec.voting_rules) == voting
    np.testing.assert_allclose(grid.boxes[4, 0], box, atol=3e-3)
    np.testing.assert_allclose(grid.confidences[4], confidences, atol=3e-3)


@pytest.mark.parametrize(("version", "recipe"), [(1, PAPER), (2, DEFAULT), (3, DEFAULT)])
def test_a_checkpoint_restores_its_run(version, recipe):
    folder = FIXTURES / f"format-{version}"
    network = load_network(folder / "model.safetensors")
    optimisers = recipe.optimisers(network)
    progress = load_checkpoint(
        folder / "checkpoint.safetensors", network, optimisers, {}, Processes()
    )
    assert (progress.step, len(progress.history)) == (4, 2)
    assert checkpointed_spec(folder) == network.spec
    states = [state for optimiser in optimisers for state in optimiser.state.values()]
    assert len(states) == len(list(network.parameters()))
    assert all(value.any() for state in states for value in state.values())


def test_a_model_of_the_default_design_opens(tmp_path):
    """Its weights take megabytes, so only their names and shapes are kept."""
    stored = json.loads((FIXTURES / "format-1" / "default-design.json").read_text())
    tensors = {
        name: torch.zeros([int(side) for side in shape.split("x") if side])
        for name, shape in stored["shapes"].items()
    }
    safetensors.torch.save_file(
        tensors, tmp_path / "model.safetensors", {"yolov1": stored["description"]}
    )
    detector = Detector(tmp_path)
    assert (detector.spec.full_vote, detector.iou) == (5, 0.45)
    grid = detector.predict_grid(CAT)
    np.testing.assert_allclose(grid.boxes[0, 0] * 28, [-2.5, -2.5, 3.5, 3.5], atol=1e-4)
