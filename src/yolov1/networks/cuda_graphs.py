"""Many small kernels as one launch: a card is quicker than Python can feed it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

_WARM_UPS = 3


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Tensor
    outputs: Sequence[Tensor]


class CudaGraphs:
    """Records `forward` once for each shape, with the batch size rounded up to a power of two.

    A call overwrites the results of the last one of its shape.
    """

    def __init__(self, forward: Callable[[Tensor], Sequence[Tensor]], device: torch.device) -> None:
        self._forward, self._device = forward, device
        self._stream = torch.cuda.Stream(device)  # one for all: each gets its own workspaces
        self._recordings: dict[tuple[int, ...], _Recording] = {}

    def __call__(self, batch: Tensor) -> Sequence[Tensor]:
        count = len(batch)
        shape = (1 << (count - 1).bit_length(), *batch.shape[1:])
        with torch.cuda.device(self._device):
            if shape not in self._recordings:
                self._recordings[shape] = self._record(batch.new_zeros(shape, device=self._device))
            graph, inputs, outputs = self._recordings[shape]
            inputs[:count] = batch
            graph.replay()
        return [output[:count] for output in outputs]

    def _record(self, inputs: Tensor) -> _Recording:
        # Libraries choose their kernels and allocate in the first passes, which a graph forbids.
        stream = self._stream
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UPS):
                self._forward(inputs)
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = self._forward(inputs)
        return _Recording(graph, inputs, outputs)
