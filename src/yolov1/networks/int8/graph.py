"""Reading and changing an ONNX graph."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from yolov1.core.arrays import Pixels
from yolov1.core.machine import switch_off_telemetry, usable_cores


def copy_of(model: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy


def stored_tensors(model: onnx.ModelProto) -> dict[str, onnx.TensorProto]:
    return {tensor.name: tensor for tensor in model.graph.initializer}


def store(tensor: onnx.TensorProto, values: NDArray[Any]) -> None:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
    tensor.CopyFrom(numpy_helper.from_array(np.asarray(values, dtype), tensor.name))


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}


def activations(
    model: onnx.ModelProto, names: Iterable[str], pictures: Sequence[Pixels]
) -> Iterator[dict[str, NDArray[np.float32]]]:
    """For each picture, the values that flow under these names."""
    switch_off_telemetry()
    import onnxruntime

    names, tapped = list(dict.fromkeys(names)), copy_of(model)
    tapped.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # PyTorch runs next
    session = onnxruntime.InferenceSession(tapped.SerializeToString(), options)
    for pixels in pictures:
        values = session.run(names, {model.graph.input[0].name: pixels[None]})
        yield dict(zip(names, values, strict=False))
