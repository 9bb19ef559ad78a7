"""Int8 weights and activations, by NNCF."""

import io
import logging
import math
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout

import onnx

from yolov1.core.arrays import Pixels
from yolov1.core.errors import YoloError, needs_extra, reason
from yolov1.core.machine import switch_off_telemetry
from yolov1.networks.int8.balancing import balance_channels
from yolov1.networks.int8.pixel_input import fold_normalisation, keep_pixel_levels
from yolov1.networks.int8.rounding import round_jointly
from yolov1.networks.onnx_export import INPUT_NAME

_STUDIED_PICTURES = 32
_HEAVY_BYTES = 2**28  # NNCF scans all weights again for each picture, so these models get few
_WEIGHTED_OPS = ("Conv", "Gemm", "MatMul")


def quantise(model: onnx.ModelProto, pictures: Sequence[Pixels]) -> onnx.ModelProto:
    """The ranges of the activations are taken from `pictures`, which have the input's size."""
    switch_off_telemetry()
    # NNCF loads this module of PyTorch, which complains of a CUDA toolkit without a card.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    with needs_extra("train", "int8"):
        import nncf

    nncf.set_log_level(logging.ERROR)
    some = pictures[:: math.ceil(len(pictures) / _STUDIED_PICTURES)]
    try:
        model = balance_channels(fold_normalisation(model), some)
        quantised = _calibrate(model, some if model.ByteSize() > _HEAVY_BYTES else pictures)
        keep_pixel_levels(quantised)
        round_jointly(quantised, model, some)
    except Exception as error:  # NNCF, ONNX and its runtime each have their own kinds
        raise YoloError(f"this network cannot be made int8 ({reason(error)})") from error
    return quantised


def _calibrate(model: onnx.ModelProto, pictures: Sequence[Pixels]) -> onnx.ModelProto:
    import nncf
    from nncf.common.quantization.quantizer_propagation.structs import QuantizerPropagationRule

    options = nncf.AdvancedQuantizationParameters(
        # A depthwise layer keeps a scale for each channel, even if another reads the same map.
        quantizer_propagation_rule=QuantizerPropagationRule.MERGE_IF_ALL_BRANCHES_SAME,
        # Without VNNI, sums of two 8-bit products saturate. Weights of 7 bits cannot.
        overflow_fix=nncf.OverflowFix.ENABLE,
        disable_bias_correction=True,  # it would correct for a rounding that is then replaced
    )
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        return nncf.quantize(
            model,
            nncf.Dataset([{INPUT_NAME: pixels[None]} for pixels in pictures]),
            subset_size=len(pictures),
            preset=nncf.QuantizationPreset.MIXED,
            # Rounded at every sum, a residual path would gather errors, and save no time.
            ignored_scope=nncf.IgnoredScope(_decoding_nodes(model), types=["Add"], validate=False),
            advanced_parameters=options,
        )


def _decoding_nodes(model: onnx.ModelProto) -> list[str]:
    """The nodes that feed no layer with weights. Boxes need more than 256 levels."""
    feeds_weights, decoding = set[str](), []
    for node in reversed(model.graph.node):
        if node.op_type in _WEIGHTED_OPS or feeds_weights.intersection(node.output):
            feeds_weights.update(node.input)
        else:
            decoding.append(node.name)
    return decoding
