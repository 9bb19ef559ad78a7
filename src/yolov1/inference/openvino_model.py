"""An ONNX file in OpenVINO: read, checked and compiled, unless the cache has the outcome."""

import json
import os
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from yolov1.core.errors import YoloError
from yolov1.core.machine import switch_off_telemetry
from yolov1.core.spec import METADATA_KEY, ModelSpec
from yolov1.inference.model_cache import ModelCache

_LARGEST_CACHED_BYTES = 32 * 2**20
_EXTERNAL_DATA_KEY = b"\n\x08location"  # as protobuf writes it


def has_openvino() -> bool:
    """A card's machine may go without."""
    return find_spec("openvino") is not None


class OpenVinoModel:
    def __init__(self, path: Path) -> None:
        if not has_openvino():
            raise YoloError(f"{path}: to run this form of a model, run pip install openvino")
        switch_off_telemetry()
        import openvino

        self._path, self._core = path, openvino.Core()
        # Read now: the file may have been replaced by the time that its graph is needed.
        self._content = _content_to_cache(path)
        self._cache = ModelCache(self._content) if self._content else None
        description, shapes = json.loads(self._outline())
        self.spec = ModelSpec.from_json(description, path)
        if shapes != _shapes_for(self.spec):
            raise YoloError(f"{path}: its graph does not fit its description")

    def compile(self, settings: dict[str, Any]) -> Any:
        key = (
            settings,
            self._core.get_versions("CPU")["CPU"].build_number,
            self._core.get_property("CPU", "FULL_DEVICE_NAME"),
            os.environ.get("ONEDNN_MAX_CPU_ISA"),
        )
        if self._cache and (exported := self._cache.load("compiled", key)):
            with suppress(RuntimeError):
                return self._core.import_model(exported, "CPU", settings)
        compiled = self._core.compile_model(self._graph, "CPU", settings)
        if self._cache:
            self._cache.store(compiled.export_model().getvalue(), "compiled", key)
        return compiled

    def _outline(self) -> bytes:
        """The description, and the shapes of input and outputs, as JSON."""
        if self._cache and (outline := self._cache.load("outline")):
            return outline
        graph, key = self._graph, ["framework", METADATA_KEY]
        description = graph.get_rt_info(key).astype(str) if graph.has_rt_info(key) else None
        ports = (*graph.inputs, *graph.outputs)
        shapes = [list(port.partial_shape.get_max_shape()) for port in ports]
        outline = json.dumps([description, shapes]).encode()
        if self._cache:
            self._cache.store(outline, "outline")
        return outline

    @cached_property
    def _graph(self) -> Any:
        try:
            return self._core.read_model(self._content or self._path)
        except RuntimeError as error:
            raise YoloError(f"{self._path}: truncated or not an ONNX file") from error


def _content_to_cache(path: Path) -> bytes | None:
    """None for a large model, and for one whose weights another tool has put in further files."""
    if path.stat().st_size > _LARGEST_CACHED_BYTES:
        return None
    content = path.read_bytes()
    return None if _EXTERNAL_DATA_KEY in content else content


def _shapes_for(spec: ModelSpec) -> list[list[int]]:
    cells, slots = spec.grid[0] * spec.grid[1], spec.boxes_per_cell
    return [
        [1, *spec.input_size[::-1], 3],
        [1, cells, slots, 4],
        [1, cells, slots],
        [1, cells, len(spec.class_names)],
    ]
