"""Finding the file that a user means by a model."""

from pathlib import Path

from yolov1.core.errors import YoloError, reason
from yolov1.core.files import PathLike, as_path

ASSETS = Path(__file__).parent.parent / "assets"
DEPLOYABLE = "model.onnx"
TRAINABLE = "model.safetensors"
RUN_SETTINGS = "run-settings.json"

_PICKLE_STARTS = (b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")


def model_path(model: PathLike | None) -> Path:
    """The bundled model's folder for None."""
    return ASSETS if model is None else as_path(model, "a model's folder or file")


def find_model(model: PathLike | None, *, trainable: bool = False) -> Path:
    """The model file for a folder or a file; the bundled one for None.

    A folder gives its ONNX file unless the trainable one is asked for or is all that it has.
    """
    path = model_path(model)
    if path.is_dir():
        names = [TRAINABLE] if trainable else [DEPLOYABLE, TRAINABLE]
        found = [path / name for name in names if (path / name).is_file()]
        if not found:
            raise YoloError(f"{path}: this folder holds no {' or '.join(names)}")
        path = found[0]
    try:
        with path.open("rb") as file:
            start = file.read(9)
    except OSError as error:
        raise YoloError(f"{path}: {reason(error)}") from error
    # A safetensors file starts with a length, which can look like anything, and then "{".
    if start.startswith(_PICKLE_STARTS) and start[8:] != b"{":
        raise YoloError(f"{path}: a pickle or PyTorch archive, which yolov1 never opens")
    if path.suffix.lower() == ".weights":
        raise YoloError(f"{path}: Darknet weights; convert them with 'yolov1 import-darknet'")
    if not is_deployable(path) and path.suffix.lower() != ".safetensors":
        raise YoloError(f"{path}: not a model; expected a folder, .onnx or .safetensors")
    if trainable and is_deployable(path):
        raise YoloError(f"{path}: this needs the trainable form of the model, {TRAINABLE}")
    return path


def is_deployable(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"
