"""Running a trainable model on PyTorch."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from yolov1.core.arrays import Pixels
from yolov1.core.errors import DeviceError
from yolov1.core.grid import GridPrediction
from yolov1.networks.batcher import Batcher
from yolov1.networks.cuda_graphs import CudaGraphs
from yolov1.networks.devices import advice_on_memory, choose_device
from yolov1.networks.network import Deployed
from yolov1.networks.storage import load_network
from yolov1.networks.stretching import stretch

type Forward = Callable[[Tensor], Sequence[Tensor]]

_LARGEST_BATCH = 32
_LARGEST_SHRINK = 32  # the card's antialiasing runs out of shared memory at about 90
_ONE_AT_A_TIME = threading.Lock()  # no other model may use a card while a graph is recorded


class TorchRuntime:
    """In float32 on a CPU. On a card, in half precision and with threads' pictures in batches."""

    @advice_on_memory()
    def __init__(self, path: Path, device_name: str | None) -> None:
        network, self._device = load_network(path), choose_device(device_name)
        self._path, self.spec = path.absolute(), network.spec
        self._deployed = Deployed(network).to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._on_card: Forward | None = None
        if self._device.type == "cuda":
            graphs = CudaGraphs(in_half(self._deployed), self._device)
            self._on_card = partial(_stretch_and_run, graphs, self.spec.input_size, self._device)
            self._batcher = Batcher(partial(_take_turn, graphs), _LARGEST_BATCH)
        self.stretches = self._on_card is not None and self.spec.resize == "stretch"

    def __reduce__(self) -> tuple[object, ...]:
        return TorchRuntime, (self._path, str(self._device))

    def predict(self, pixels: Pixels, in_parallel: bool = False) -> GridPrediction:
        if self._on_card is None:
            return predict_batch(self._deployed, [pixels])[0]
        grid = self._batcher(pixels) if in_parallel else _take_turn(self._on_card, [pixels])[0]
        if not all(np.isfinite(part).all() for part in grid):
            raise DeviceError("this model overflows in half precision; use --device cpu")
        return grid


def _stretch_and_run(
    forward: Forward, size_px: tuple[int, int], device: torch.device, one: Tensor
) -> Sequence[Tensor]:
    shape = size_px[::-1]
    if one.shape[1:3] == shape:
        return forward(one)
    card_can = max(one.shape[1:3]) <= _LARGEST_SHRINK * min(shape)
    return forward(stretch(one[0].to(device) if card_can else one[0], shape)[None])


def _take_turn(forward: Forward, pictures: list[Pixels]) -> list[GridPrediction]:
    with _ONE_AT_A_TIME:
        return predict_batch(forward, pictures)


@advice_on_memory()
@torch.inference_mode()
def predict_batch(forward: Forward, pictures: Sequence[Pixels]) -> list[GridPrediction]:
    outputs = forward(torch.from_numpy(np.stack(pictures)))
    arrays = (output.numpy(force=True) for output in outputs)
    return list(map(GridPrediction, *arrays, strict=True))


def in_half(deployed: nn.Module) -> Forward:
    """Weights are halved once. Batch-norm statistics and decoding keep float32."""
    for weight in deployed.parameters():
        if weight.ndim > 1:
            weight.data = weight.data.half()

    def forward(pixels: Tensor) -> Sequence[Tensor]:
        # A CUDA graph cannot hold autocast's cache.
        with torch.autocast(pixels.device.type, torch.float16, cache_enabled=False):
            return deployed(pixels)

    return forward


def finds_a_card() -> bool:
    return choose_device(None).type == "cuda"
