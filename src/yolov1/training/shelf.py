"""Arrays that a run reads again and again: on the device while they fit, and then on disk."""

import tempfile
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from yolov1.core import limits
from yolov1.core.errors import YoloError, reason
from yolov1.networks.devices import free_bytes


class _Spilled(NamedTuple):
    file: IO[bytes]
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Shelf:
    def __init__(self, device: torch.device, folder: Path) -> None:
        self._device, self._folder = device, folder
        self._items: list[Tensor | _Spilled] = []
        self._spill: IO[bytes] | None = None
        self._room_bytes = limits.TRAINING_IMAGE_BYTES
        if device.type == "cuda":
            self._room_bytes = free_bytes(device) // 3  # the rest is for the steps

    def append(self, array: NDArray[Any]) -> None:
        self._room_bytes -= array.nbytes
        fits = self._room_bytes >= 0
        self._items.append(torch.tensor(array, device=self._device) if fits else self._write(array))

    def __getitem__(self, index: int) -> Tensor:
        if isinstance(stored := self._items[index], Tensor):
            return stored
        array = np.empty(stored.shape, stored.dtype)
        stored.file.seek(stored.offset)
        stored.file.readinto(array)  # type: ignore[attr-defined]
        return torch.from_numpy(array).to(self._device, non_blocking=True)

    def close(self) -> None:
        self._items.clear()
        if self._spill:
            self._spill.close()

    def _write(self, array: NDArray[Any]) -> _Spilled:
        self._folder.mkdir(parents=True, exist_ok=True)
        # Not the system's temporary folder, which is often memory too.
        self._spill = self._spill or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        spilled = _Spilled(self._spill, self._spill.tell(), array.shape, array.dtype)
        try:
            self._spill.write(array.tobytes())
        except OSError as error:
            raise YoloError(
                f"{self._folder}: cannot keep the pictures that do not fit in memory here "
                f"({reason(error)}); free some space, or choose another --out"
            ) from error
        return spilled
