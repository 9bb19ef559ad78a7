"""Darknet's `.weights` files: a short header, then every layer's values as float32."""

import struct
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch import nn

from yolov1.core.errors import YoloError, reason
from yolov1.core.files import replacing
from yolov1.networks.darknet.layers import Connected, Weighted

_VALUE = np.dtype("<f4")


def _weighted(layers: nn.Module) -> list[Weighted]:
    return [layer for layer in layers.modules() if isinstance(layer, Weighted)]


def _read_header(path: Path) -> tuple[int, bool]:
    """The header's length, and whether connected weights are stored as (inputs, outputs)."""
    try:
        with path.open("rb") as file:
            major, minor = struct.unpack("<2i", file.read(8))
    except OSError as error:
        raise YoloError(f"{path}: {reason(error)}") from error
    except struct.error as error:
        raise YoloError(f"{path}: too short to be Darknet weights") from error
    # Files of 2015 start with the learning rate and the momentum, which read as huge versions.
    oldest = major > 1000 or minor > 1000
    return 20 if not oldest and major * 10 + minor >= 2 else 16, oldest


def layers_in_file(path: Path, layers: nn.Module, whole: bool) -> int:
    """How many layers with weights the file fills. `layers` may be on the meta device."""
    header_bytes, _ = _read_header(path)
    values = (sum(tensor.numel() for tensor in layer.stored()) for layer in _weighted(layers))
    ends = [header_bytes + total * _VALUE.itemsize for total in accumulate(values, initial=0)]
    length = path.stat().st_size
    if length == ends[-1] or (not whole and length in ends[1:]):
        return ends.index(length)
    hint = "; it holds the first layers only, for 'train --init'" if length in ends[1:] else ""
    if not whole:
        hint = "; for other classes or sizes, give --init the folder that import-darknet makes"
    raise YoloError(
        f"{path}: does not fit the network: it has {length:,} bytes, not {ends[-1]:,}{hint}"
    )


def read_weights(path: Path, layers: nn.Module, whole: bool = True) -> None:
    """Unless `whole`, the file may stop after any layer, as a backbone's does."""
    count = layers_in_file(path, layers, whole)
    header_bytes, transposed = _read_header(path)
    with path.open("rb") as file, torch.no_grad():
        file.seek(header_bytes)
        for layer in _weighted(layers)[:count]:
            for tensor in layer.stored():
                values = torch.from_numpy(np.fromfile(file, _VALUE, tensor.numel()))
                if not values.isfinite().all():
                    raise YoloError(f"{path}: holds values that are not finite")
                flipped = transposed and isinstance(layer, Connected) and tensor is layer.weight
                target = tensor.T if flipped else tensor
                target.copy_(values.view(target.shape))


def write_weights(path: Path, layers: nn.Module) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(struct.pack("<3iQ", 0, 2, 0, 0))
        for layer in _weighted(layers):
            for tensor in layer.stored():
                file.write(np.ascontiguousarray(tensor.numpy(force=True), _VALUE).data)
