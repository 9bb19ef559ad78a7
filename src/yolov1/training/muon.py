"""Muon (Jordan et al., 2024) for convolutions. PyTorch's own takes only matrices, in bf16."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from yolov1.networks.devices import fast_at_bf16

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ADAM_STEP_RMS = 0.2  # steps are scaled to this, so that AdamW's rates and decay carry over


class Muon(torch.optim.Optimizer):
    """Momentum, with each layer's step made orthogonal so that no direction dominates it."""

    def __init__(self, groups: Iterable[dict[str, Any]]) -> None:
        # A transformer may have no convolution to train, and PyTorch refuses an empty list.
        super().__init__([{"params": []}, *groups], {"weight_decay": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                state = self.state[weight]
                if not state:
                    state["momentum"] = torch.zeros_like(weight)
                state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                step = _orthogonalise(weight.grad.lerp(state["momentum"], _MOMENTUM).flatten(1))
                rate = group["lr"] * _ADAM_STEP_RMS * max(step.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(step.reshape(weight.shape), alpha=rate)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Bring all singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    x = x.bfloat16() if fast_at_bf16(x.device) else x
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
