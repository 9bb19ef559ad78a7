"""A forward pass as one launch: at small batches, a card is quicker than Python can feed it."""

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
    """Records `forward` once for each power of two of batch size. A call overwrites the last's."""

    def __init__(self, forward: Callable[[Tensor], Sequence[Tensor]], device: torch.device) -> None:
        self._forward, self._device = forward, device
        self._recordings: dict[int, _Recording] = {}

    def __call__(self, batch: Tensor) -> Sequence[Tensor]:
        count, room = len(batch), 1 << (len(batch) - 1).bit_length()
        with torch.cuda.device(self._device):
            if room not in self._recordings:
                self._recordings[room] = self._record(batch.new_zeros(room, *batch.shape[1:]))
            graph, inputs, outputs = self._recordings[room]
            inputs[:count] = batch
            graph.replay()
        return [output[:count] for output in outputs]

    def _record(self, inputs: Tensor) -> _Recording:
        # Libraries choose their kernels and allocate in the first passes, which a graph forbids.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UPS):
                self._forward(inputs)
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = self._forward(inputs)
        return _Recording(graph, inputs, outputs)
