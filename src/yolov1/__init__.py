"""YOLOv1: train on your own pictures in minutes, and detect at hundreds of frames a second."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from yolov1.api.conversion import export as export
    from yolov1.api.conversion import import_darknet as import_darknet
    from yolov1.api.evaluation import combine as combine
    from yolov1.api.evaluation import compare as compare
    from yolov1.api.evaluation import evaluate as evaluate
    from yolov1.api.training import pretrain as pretrain
    from yolov1.api.training import train as train
    from yolov1.core.detections import Detections as Detections
    from yolov1.core.errors import Skipped as Skipped
    from yolov1.core.errors import YoloError as YoloError
    from yolov1.datasets.check import check as check
    from yolov1.inference.detector import Detector as Detector

__version__ = "0.10.0"

# Loaded at first use, so that `yolov1 --help` does not wait for NumPy.
_HOMES = {
    "Detections": "core.detections",
    "Detector": "inference.detector",
    "Skipped": "core.errors",
    "YoloError": "core.errors",
    "check": "datasets.check",
    "combine": "api.evaluation",
    "compare": "api.evaluation",
    "evaluate": "api.evaluation",
    "export": "api.conversion",
    "import_darknet": "api.conversion",
    "pretrain": "api.training",
    "train": "api.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'yolov1' has no attribute '{name}'")
    return getattr(import_module(f"yolov1.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
