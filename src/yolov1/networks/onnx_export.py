"""A network as a self-describing ONNX file, in float32 or int8."""

import io
import logging
import math
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import onnx
import torch

from yolov1.core.arrays import Pixels
from yolov1.core.errors import YoloError
from yolov1.core.files import write_file
from yolov1.core.grid import GridPrediction
from yolov1.core.machine import switch_off_telemetry
from yolov1.core.spec import METADATA_KEY, ModelSpec
from yolov1.networks.network import Deployed, Network
from yolov1.networks.rounding import round_jointly

INPUT_NAME = "image"

_LARGEST_FILE_BYTES = 2**31  # protobuf's
_ROUNDING_PICTURES = 32
_WEIGHTED_OPS = ("Conv", "Gemm", "MatMul")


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


def quantise(model: onnx.ModelProto, pictures: Sequence[Pixels]) -> onnx.ModelProto:
    """Int8 weights and activations, with ranges taken from pictures at the input size."""
    switch_off_telemetry()
    # NNCF loads this module of PyTorch, which complains of a CUDA toolkit without a card.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    import nncf

    nncf.set_log_level(logging.ERROR)
    options = nncf.AdvancedQuantizationParameters(
        # Without VNNI, sums of two 8-bit products saturate. Weights of 7 bits cannot.
        overflow_fix=nncf.OverflowFix.ENABLE,
        disable_bias_correction=True,  # it would correct for a rounding that is then replaced
    )
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        quantised = nncf.quantize(
            model,
            nncf.Dataset([{INPUT_NAME: pixels[None]} for pixels in pictures]),
            subset_size=len(pictures),
            preset=nncf.QuantizationPreset.MIXED,
            ignored_scope=nncf.IgnoredScope(names=_decoding_nodes(model), validate=False),
            advanced_parameters=options,
        )
    round_jointly(quantised, model, pictures[:: math.ceil(len(pictures) / _ROUNDING_PICTURES)])
    return quantised


def _decoding_nodes(model: onnx.ModelProto) -> list[str]:
    """The nodes that feed no layer with weights. Boxes need more than 256 levels."""
    feeds_weights, decoding = set[str](), []
    for node in reversed(model.graph.node):
        if node.op_type in _WEIGHTED_OPS or feeds_weights.intersection(node.output):
            feeds_weights.update(node.input)
        else:
            decoding.append(node.name)
    return decoding


def save_onnx(model: onnx.ModelProto, spec: ModelSpec, path: Path) -> None:
    onnx.helper.set_model_props(model, {METADATA_KEY: spec.to_json()})
    write_file(path, model.SerializeToString(), durable=True)
