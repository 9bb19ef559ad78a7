"""Muon (Jordan et al., 2024) for convolutions. PyTorch's own takes only matrices, in bf16."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from yolov1.networks.cuda_graphs import CudaGraphs
from yolov1.networks.devices import fast_at_bf16

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ADAM_STEP_RMS = 0.2  # steps are scaled to this, so that AdamW's rates and decay carry over


class Muon(torch.optim.Optimizer):
    """Momentum, with each layer's step made orthogonal so that no direction dominates it."""

    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        # A transformer may have no convolution to train, and PyTorch refuses an empty list.
        super().__init__([{"params": []}, *groups], {"weight_decay": 0.0})
        self._graphs: CudaGraphs | None = None

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        # Layers go together wherever they can: on a card, a step's time is its count of launches.
        for group in self.param_groups:
            if not (weights := [weight for weight in group["params"] if weight.grad is not None]):
                continue
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            by_shape = defaultdict(list)
            for weight, step in zip(weights, self._momentum_steps(weights), strict=True):
                by_shape[weight.shape].append((weight, step))
            for shape, pairs in by_shape.items():
                alike, steps = zip(*pairs, strict=True)
                matrices = self._orthogonal(torch.stack(steps).flatten(2)).float()
                rate = group["lr"] * _ADAM_STEP_RMS * max(matrices.shape[1:]) ** 0.5
                torch._foreach_sub_(alike, matrices.reshape(-1, *shape).unbind(), alpha=rate)

    def _momentum_steps(self, weights: list[Any]) -> Sequence[Tensor]:
        """Nesterov's."""
        for weight in weights:
            if not (state := self.state[weight]):
                state["momentum"] = torch.zeros_like(weight)
        momenta = [self.state[weight]["momentum"] for weight in weights]
        gradients = [weight.grad for weight in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        return torch._foreach_lerp(gradients, momenta, _MOMENTUM)

    def _orthogonal(self, matrices: Tensor) -> Tensor:
        if not matrices.is_cuda:
            return _orthogonalise(matrices)
        self._graphs = self._graphs or CudaGraphs(lambda x: [_orthogonalise(x)], matrices.device)
        return self._graphs(matrices)[0]


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Bring all singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    x = x.bfloat16() if fast_at_bf16(x.device) else x
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
