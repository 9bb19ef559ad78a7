"""Choosing a PyTorch device, and the precision that is fast on it."""

import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch

from yolov1.core.errors import DeviceError, YoloError, reason
from yolov1.core.terminal import say


def choose_device(name: str | None) -> torch.device:
    """A CUDA card if there is one that works, unless a device is named."""
    if name is not None:
        return torch.device(name) if str(name) == "cpu" else _card(str(name))
    if torch.cuda.is_available():
        try:
            return _card("cuda")
        except DeviceError as error:
            say(f"warning: {error}: using the CPU")
    return torch.device("cpu")


def _card(name: str) -> torch.device:
    if not (named := re.fullmatch(r"cuda|(?:cuda:)?([0-9]{1,2})", name)):
        raise YoloError(f"unknown device '{name}'; expected cpu, cuda or cuda:N")
    index = named[1] or os.environ.get("LOCAL_RANK")
    if int(index or 0) >= torch.cuda.device_count():
        raise YoloError(f"device '{name}': PyTorch finds no such CUDA card")
    try:
        # Always with its number: the current card differs between threads.
        card = torch.device("cuda", int(index or torch.cuda.current_device()))
        torch.ones(1, device=card).sum().item()  # fails on a card or driver that is too old
    except RuntimeError as error:
        raise DeviceError(f"PyTorch cannot use the card ({reason(error)})") from error
    return card


def fast_at_bf16(device: torch.device) -> bool:
    """Elsewhere bf16 is emulated, and several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # AMX processors have these instructions too. oneDNN may have been told to leave them unused.
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def free_bytes(card: torch.device) -> int:
    torch.cuda.empty_cache()  # the driver counts PyTorch's cache as used
    return torch.cuda.mem_get_info(card)[0]


def mixed_precision(device: torch.device) -> AbstractContextManager[None]:
    return torch.autocast(device.type, torch.bfloat16, enabled=fast_at_bf16(device))


@contextmanager
def advice_on_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise DeviceError(
            "the card ran out of memory: close other programs that use it, start a run with a "
            "lower --batch or --size, or use --device cpu"
        ) from error
