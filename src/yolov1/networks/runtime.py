"""Running a trainable model on PyTorch."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch

from yolov1.core.arrays import Pixels
from yolov1.core.grid import GridPrediction
from yolov1.networks.devices import choose_device
from yolov1.networks.network import Deployed, Network
from yolov1.networks.storage import load_network


class TorchRuntime:
    """In float32 on a CPU, and in half precision on a GPU."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self.spec = network.spec
        self._device = device
        self._deployed = Deployed(network).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def predict(self, pixels: Pixels, in_parallel: bool = False) -> GridPrediction:
        return self.predict_batch([pixels])[0]

    def predict_batch(self, pictures: Sequence[Pixels]) -> list[GridPrediction]:
        half = (
            torch.autocast("cuda", torch.float16) if self._device.type == "cuda" else nullcontext()
        )
        with torch.inference_mode(), half:
            outputs = self._deployed(torch.from_numpy(np.stack(pictures)).to(self._device))
        return list(map(GridPrediction, *(output.numpy(force=True) for output in outputs)))


def load_runtime(path: Path, device: str | None) -> TorchRuntime:
    return TorchRuntime(load_network(path), choose_device(device))
