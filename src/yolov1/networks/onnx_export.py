"""A network as a self-describing ONNX file in float32."""

import io
import warnings
from pathlib import Path

import onnx
import torch

from yolov1.core.errors import YoloError
from yolov1.core.files import write_file
from yolov1.core.grid import GridPrediction
from yolov1.core.spec import METADATA_KEY, ModelSpec
from yolov1.networks.network import Deployed, Network

INPUT_NAME = "image"

_LARGEST_FILE_BYTES = 2**31  # protobuf's


def to_onnx(network: Network, input_type: torch.dtype = torch.uint8) -> onnx.ModelProto:
    """The graph takes (1, H, W, 3) RGB and returns the fields of `GridPrediction`."""
    if 4 * sum(parameter.numel() for parameter in network.parameters()) >= _LARGEST_FILE_BYTES:
        raise YoloError("this network is past the 2 GiB that an ONNX file can hold")
    width, height = network.spec.input_size
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Deployed(network).cpu().eval(),
            (torch.zeros(1, height, width, 3, dtype=input_type),),
            file,  # type: ignore[arg-type]
            input_names=[INPUT_NAME],
            output_names=GridPrediction._fields,
            opset_version=17,
            dynamo=False,  # the tracer takes a tenth of the time, which short runs need
        )
    return onnx.load_from_string(file.getvalue())


def save_onnx(model: onnx.ModelProto, spec: ModelSpec, path: Path) -> None:
    onnx.helper.set_model_props(model, {METADATA_KEY: spec.to_json()})
    write_file(path, model.SerializeToString(), durable=True)
