"""`export` and `import_darknet`."""

from pathlib import Path
from typing import TYPE_CHECKING

from yolov1.core.errors import YoloError, needs_extra
from yolov1.core.files import PathLike, as_path
from yolov1.core.model_paths import DEPLOYABLE, TRAINABLE, find_model
from yolov1.datasets.yolo_config import read_names

if TYPE_CHECKING:
    from yolov1.networks.network import Network


def export(model: PathLike, out: PathLike, *, int8: PathLike | None = None) -> Path:
    """Write a model as `.onnx`, as half-precision `.safetensors`, or as Darknet's `.weights`.

    With `int8`, a data set, the ONNX file is quantised on pictures from its training split.
    """
    source, out = find_model(model, trainable=True), Path(out)
    kind = out.suffix.lower()
    if kind not in (".onnx", ".safetensors", ".weights"):
        raise YoloError(f"{out}: expected a name that ends in .onnx, .safetensors or .weights")
    if int8 is not None and kind != ".onnx":
        raise YoloError(f"{out}: only an .onnx file can be int8")
    if out.exists() and not _is_earlier_export(out):
        raise YoloError(f"{out}: exists already; choose another name")
    with needs_extra("train", "exporting"):
        from yolov1.networks.darknet.files import write_darknet
        from yolov1.networks.storage import load_network, save_network
    network = load_network(source)
    if kind == ".onnx":
        _write_onnx(network, out, int8)
    elif kind == ".weights":
        write_darknet(network, out)
    else:
        save_network(network, out, half=True)
    return out


def import_darknet(
    cfg: PathLike,
    weights: PathLike,
    out: PathLike,
    *,
    names: PathLike | None = None,
    int8: PathLike | None = None,
) -> Path:
    """Make a model folder from Darknet's files: float32, unless `int8` names a data set."""
    out = Path(out)
    if (out / TRAINABLE).exists() or (out / DEPLOYABLE).exists():
        raise YoloError(f"{out}: already holds a model; choose another folder")
    with needs_extra("train", "importing"):
        from yolov1.networks.darknet.files import read_darknet
        from yolov1.networks.storage import save_network
    if names is None and (beside := Path(weights).with_suffix(".names")).is_file():
        names = beside
    class_names = None if names is None else read_names(as_path(names, "a file of class names"))
    network = read_darknet(Path(cfg), Path(weights), class_names)
    _write_onnx(network, out / DEPLOYABLE, int8)
    save_network(network, out / TRAINABLE)
    return out


def _is_earlier_export(path: Path) -> bool:
    """Such a file can be made again. Weights, and another tool's model, may not."""
    is_onnx = path.suffix.lower() == ".onnx" and path.is_file()
    return is_onnx and b'{"format_version": ' in path.read_bytes()


def _write_onnx(network: Network, out: Path, int8: PathLike | None) -> None:
    with needs_extra("train", "exporting"):
        from yolov1.networks.onnx_export import save_onnx, to_onnx
        from yolov1.training.int8 import quantise_on
    model = to_onnx(network)
    save_onnx(model if int8 is None else quantise_on(int8, model, network.spec), network.spec, out)
