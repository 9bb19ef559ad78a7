"""Running a deployable model on OpenVINO."""

import threading
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from yolov1.core.arrays import Pixels
from yolov1.core.errors import YoloError
from yolov1.core.grid import GridPrediction
from yolov1.core.machine import switch_off_telemetry, usable_cores
from yolov1.core.spec import METADATA_KEY, ModelSpec
from yolov1.inference.compile_cache import compile_model, digest_of

# OpenVINO's binding deadlocks if a process's first two inferences start at once.
_FIRST_USE = threading.Lock()


def has_openvino() -> bool:
    """A card's machine may go without."""
    return find_spec("openvino") is not None


class OpenVinoRuntime:
    """Safe to call from several threads."""

    stretches = False

    def __init__(self, path: Path) -> None:
        if not has_openvino():
            raise YoloError(f"{path}: to run this form of a model, run pip install openvino")
        switch_off_telemetry()
        import openvino

        self._core = openvino.Core()
        try:
            self._model = self._core.read_model(path)
        except RuntimeError as error:
            raise YoloError(f"{path}: truncated or not an ONNX file") from error
        key = ["framework", METADATA_KEY]
        described = self._model.has_rt_info(key)
        text = self._model.get_rt_info(key).astype(str) if described else None
        self.spec = ModelSpec.from_json(text, path)
        self._check_shapes(path)
        self._digest = digest_of(path)
        self._compiled: dict[bool, Any] = {}
        self._idle_requests: dict[bool, SimpleQueue[Any]] = {
            True: SimpleQueue(),
            False: SimpleQueue(),
        }

    def predict(self, pixels: Pixels, in_parallel: bool = False) -> GridPrediction:
        """All cores work on this picture or, `in_parallel`, each on its own caller's."""
        try:
            request = self._idle_requests[in_parallel].get_nowait()
        except Empty:
            request = self._new_request(in_parallel)
        outputs = request.infer(pixels[None], share_inputs=True)
        self._idle_requests[in_parallel].put(request)
        return GridPrediction(*(output[0] for output in outputs.values()))

    def _new_request(self, in_parallel: bool) -> Any:
        with _FIRST_USE:
            if in_parallel not in self._compiled:
                settings = {
                    # OpenVINO would pick bf16 where it can, which moves boxes by whole pixels.
                    "INFERENCE_PRECISION_HINT": "f32",
                    "INFERENCE_NUM_THREADS": usable_cores(),
                    "NUM_STREAMS": usable_cores() if in_parallel else 1,
                    "ENABLE_CPU_PINNING": False,
                }
                self._compiled[in_parallel] = compile_model(
                    self._core, self._model, self._digest, settings
                )
                blank = np.zeros((1, *self.spec.input_size[::-1], 3), np.uint8)
                self._compiled[in_parallel].create_infer_request().infer(blank, share_inputs=True)
            return self._compiled[in_parallel].create_infer_request()

    def _check_shapes(self, path: Path) -> None:
        spec, model = self.spec, self._model
        cells, slots = spec.grid[0] * spec.grid[1], spec.boxes_per_cell
        expected = [
            (1, *spec.input_size[::-1], 3),
            (1, cells, slots, 4),
            (1, cells, slots),
            (1, cells, len(spec.class_names)),
        ]
        shapes = [port.partial_shape for port in (*model.inputs, *model.outputs)]
        if [tuple(shape.get_max_shape()) for shape in shapes] != expected:
            raise YoloError(f"{path}: its graph does not fit its description")
