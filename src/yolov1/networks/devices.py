"""Choosing a PyTorch device, and the precision that is fast on it."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

from yolov1.core.errors import YoloError


def choose_device(name: str | None) -> torch.device:
    """A CUDA card if there is one, unless a device is named."""
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.isdecimal():
        name = f"cuda:{name}"
    if name == "cuda" and "LOCAL_RANK" in os.environ:
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    kind, _, index = name.partition(":")
    if name == "cpu":
        return torch.device(name)
    if kind != "cuda" or not (index or "0").isdecimal():
        raise YoloError(f"unknown device '{name}'; expected cpu, cuda or cuda:N")
    if int(index or 0) >= torch.cuda.device_count():
        raise YoloError(f"device '{name}': PyTorch finds no such CUDA card")
    return torch.device(name)


def fast_at_bf16(device: torch.device) -> bool:
    """Elsewhere bf16 is emulated, and several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # AMX processors have these instructions too. oneDNN may have been told to leave them unused.
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def mixed_precision(device: torch.device) -> AbstractContextManager[None]:
    return torch.autocast(device.type, torch.bfloat16, enabled=fast_at_bf16(device))


@contextmanager
def advice_on_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise YoloError(
            "the card ran out of memory: close other programs that use it, train with a lower "
            "--batch or --size, or use --device cpu"
        ) from error
