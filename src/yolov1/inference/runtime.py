"""Which form of a model is run, and on what."""

import shutil
from typing import Protocol

from yolov1.core.arrays import Pixels
from yolov1.core.errors import needs_extra
from yolov1.core.files import PathLike
from yolov1.core.grid import GridPrediction
from yolov1.core.model_paths import TRAINABLE, find_model, is_deployable, model_path
from yolov1.core.spec import ModelSpec
from yolov1.inference.openvino_model import has_openvino
from yolov1.inference.openvino_runtime import OpenVinoRuntime


class Runtime(Protocol):
    """Sent to another process, it opens its file again."""

    spec: ModelSpec
    stretches: bool
    """Whether it takes a picture of any size, unless that is one of many `in_parallel`."""

    def predict(self, pixels: Pixels, in_parallel: bool = False) -> GridPrediction: ...


def open_runtime(model: PathLike | None, device: str | None) -> Runtime:
    """A folder's ONNX file runs on OpenVINO. On a card or without that, its trainable file runs."""
    has_trainable = (model_path(model) / TRAINABLE).is_file()
    on_card = (has_trainable and _card_is_ready()) if device is None else str(device) != "cpu"
    path = find_model(model, trainable=on_card or (has_trainable and not has_openvino()))
    if is_deployable(path):
        return OpenVinoRuntime(path)
    with needs_extra("train", f"{path}: running this form of a model"):
        from yolov1.networks.runtime import TorchRuntime
    return TorchRuntime(path, device)


def _card_is_ready() -> bool:
    if not shutil.which("nvidia-smi"):  # asking PyTorch takes seconds
        return False
    try:
        from yolov1.networks.runtime import finds_a_card
    except ModuleNotFoundError:
        return False
    return finds_a_card()
