"""Darknet's layers in PyTorch. Each lists its tensors in the order of a `.weights` file."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "leaky": partial(nn.LeakyReLU, 0.1, inplace=True),
    "linear": nn.Identity,
    "relu": nn.ReLU,
    "logistic": nn.Sigmoid,
}


class BatchNorm(nn.Module):
    """Divides by sqrt(variance) + 1e-6 at test time, as Darknet did when its weights were made."""

    mean: Tensor
    variance: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(channels))
        self.shift = nn.Parameter(torch.zeros(channels))
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("variance", torch.ones(channels))

    def forward(self, x: Tensor) -> Tensor:
        variance = self.variance if self.training else (self.variance.sqrt() + 1e-6) ** 2
        eps = 1e-8 if self.training else 1e-30
        return functional.batch_norm(
            x, self.mean, variance, self.scale, self.shift, self.training, eps=eps
        )


class Weighted(nn.Module):
    """A layer with weights, a bias or batch norm, and an activation."""

    def __init__(
        self,
        shape: tuple[int, ...],
        fan_in: int,
        bias: tuple[int, ...],
        norm: bool,
        activation: str,
    ) -> None:
        super().__init__()
        # Darknet's start: normal for a convolution, and otherwise uniform, which is narrower.
        spread, weight = math.sqrt(2 / fan_in), torch.empty(shape)
        weight = weight.normal_(std=spread) if len(shape) == 4 else weight.uniform_(-spread, spread)
        self.weight = nn.Parameter(weight)
        self.bias = None if norm else nn.Parameter(torch.zeros(bias))
        self.norm = BatchNorm(*bias) if norm else None
        self.activation = ACTIVATIONS[activation]()

    def finish(self, x: Tensor) -> Tensor:
        return self.activation(self.norm(x) if self.norm else x)

    def stored(self) -> list[Tensor]:
        if self.norm:
            return [
                self.norm.shift,
                self.norm.scale,
                self.norm.mean,
                self.norm.variance,
                self.weight,
            ]
        return [self.get_parameter("bias"), self.weight]


class Convolution(Weighted):
    def __init__(
        self,
        inputs: int,
        filters: int,
        size: int,
        stride: int,
        pad: int,
        norm: bool,
        activation: str,
    ) -> None:
        super().__init__(
            (filters, inputs, size, size), inputs * size**2, (filters,), norm, activation
        )
        self.stride, self.pad = stride, pad

    def forward(self, x: Tensor) -> Tensor:
        return self.finish(functional.conv2d(x, self.weight, self.bias, self.stride, self.pad))


class Connected(Weighted):
    def __init__(self, inputs: int, outputs: int, norm: bool, activation: str) -> None:
        super().__init__((outputs, inputs), inputs, (outputs,), norm, activation)

    def forward(self, x: Tensor) -> Tensor:
        return self.finish(functional.linear(x.flatten(1), self.weight, self.bias))

    def stored(self) -> list[Tensor]:
        bias, *statistics, weight = super().stored()
        return [bias, weight, *statistics]


class Local(Weighted):
    """A convolution with its own filters at every place."""

    def __init__(
        self,
        inputs: int,
        output: tuple[int, int, int],
        size: int,
        stride: int,
        pad: int,
        activation: str,
    ) -> None:
        filters, height, width = output
        fan_in = inputs * size**2
        super().__init__((height * width, filters, fan_in), fan_in, output, False, activation)
        self.size, self.stride, self.pad = size, stride, pad

    def forward(self, x: Tensor) -> Tensor:
        bias = self.get_parameter("bias")
        patches = functional.unfold(x, self.size, padding=self.pad, stride=self.stride)
        by_place = self.weight @ patches.permute(2, 1, 0)
        return self.finish(by_place.permute(2, 1, 0).reshape(-1, *bias.shape) + bias)


class MaxPool(nn.Module):
    """Gives ceil(size / stride) outputs. Padding never wins."""

    def __init__(self, height: int, width: int, size: int, stride: int) -> None:
        super().__init__()
        self.size, self.stride = size, stride
        before = (size - 1) // 2
        right, below = (
            (side - 1) // stride * stride + size - side - before for side in (width, height)
        )
        self.padding = (before, max(right, 0), before, max(below, 0))

    def forward(self, x: Tensor) -> Tensor:
        if any(self.padding):  # an edge's copy is in the same window as the edge
            x = functional.pad(x, self.padding, mode="replicate")
        return functional.max_pool2d(x, self.size, self.stride)


class Crop(nn.Module):
    """The central window, mapped from [0, 1] to [-1, 1]."""

    def __init__(self, top: int, left: int, height: int, width: int, adjust: bool) -> None:
        super().__init__()
        self.rows, self.columns = slice(top, top + height), slice(left, left + width)
        self.adjust = adjust

    def forward(self, x: Tensor) -> Tensor:
        window = x[:, :, self.rows, self.columns]
        return 2 * window - 1 if self.adjust else window
