"""Running a deployable model on OpenVINO."""

import threading
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from yolov1.core.arrays import Pixels
from yolov1.core.grid import GridPrediction
from yolov1.core.machine import usable_cores
from yolov1.inference.openvino_model import OpenVinoModel

# OpenVINO's binding deadlocks if a process's first two inferences start at once.
_FIRST_USE = threading.Lock()


class OpenVinoRuntime:
    """Safe to call from several threads."""

    stretches = False

    def __init__(self, path: Path) -> None:
        self._path, self._model = path.absolute(), OpenVinoModel(path)
        self.spec = self._model.spec
        self._compiled: dict[bool, Any] = {}
        self._idle_requests: dict[bool, SimpleQueue[Any]] = {
            True: SimpleQueue(),
            False: SimpleQueue(),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenVinoRuntime, (self._path,)

    def predict(self, pixels: Pixels, in_parallel: bool = False) -> GridPrediction:
        """All cores work on this picture or, `in_parallel`, each on its own caller's."""
        try:
            request = self._idle_requests[in_parallel].get_nowait()
        except Empty:
            with _FIRST_USE:
                if in_parallel not in self._compiled:
                    compiled = self._model.compile(_settings(in_parallel))
                    grid = self._infer(compiled.create_infer_request(), pixels, in_parallel)
                    self._compiled[in_parallel] = compiled
                    return grid
                request = self._compiled[in_parallel].create_infer_request()
        return self._infer(request, pixels, in_parallel)

    def _infer(self, request: Any, pixels: Pixels, in_parallel: bool) -> GridPrediction:
        outputs = request.infer(pixels[None], share_inputs=True)
        self._idle_requests[in_parallel].put(request)
        return GridPrediction(*(output[0] for output in outputs.values()))


def _settings(in_parallel: bool) -> dict[str, Any]:
    return {
        # OpenVINO would pick bf16 where it can, which moves boxes by whole pixels.
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": usable_cores(),
        "NUM_STREAMS": usable_cores() if in_parallel else 1,
        "ENABLE_CPU_PINNING": False,
    }
