"""Evening out the ranges of a map's channels (as in SmoothQuant; Xiao et al., 2023).

All channels of a map share one int8 scale, and in a pretrained backbone a few can be thirty times
the others, which are then left with a handful of levels. Dividing a channel in the layers that
write it and multiplying it in those that read it changes nothing in float32.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper

from yolov1.core.arrays import Floats, Pixels
from yolov1.networks.int8.graph import activations, attributes_of, copy_of, store, stored_tensors

# Scaling a channel of these nodes' first so many inputs scales that of their output alike.
_SCALED_INPUTS = {"Add": 2, "Relu": 1, "LeakyRelu": 1, "MaxPool": 1, "Resize": 1}
_STRENGTH = 0.5  # 1 would level the channels, and leave the readers' weights as uneven instead
_WIDEST_SPREAD = 100  # a median further below the largest channel is that of dead ones


class _Stream(NamedTuple):
    """Maps whose channels can only be scaled together, such as all along a residual path."""

    writers: list[NodeProto]
    readers: list[NodeProto]


def balance_channels(model: onnx.ModelProto, pictures: Sequence[Pixels]) -> onnx.ModelProto:
    """A copy with the same outputs."""
    model = copy_of(model)
    streams, stored = list(_streams(model)), stored_tensors(model)
    peaks = _peaks(model, [r.input[0] for stream in streams for r in stream.readers], pictures)
    for writers, readers in streams:
        peak = np.max([peaks[reader.input[0]] for reader in readers], axis=0)
        usual = max(np.median(peak), peak.max() / _WIDEST_SPREAD) or 1
        factors = np.maximum(peak / usual, 1) ** _STRENGTH
        for name in (name for writer in writers for name in writer.input[1:]):
            store(stored[name], (numpy_helper.to_array(stored[name]).T / factors).T)
        for reader in readers:
            weight = numpy_helper.to_array(stored[reader.input[1]])
            by_group = factors.reshape(attributes_of(reader)["group"], -1, 1, 1)
            by_filter = by_group.repeat(len(weight) // len(by_group), axis=0)
            store(stored[reader.input[1]], weight * by_filter)
    return model


def _streams(model: onnx.ModelProto) -> Iterator[_Stream]:
    """Those that only convolutions write and read."""
    nodes, stored = model.graph.node, stored_tensors(model)
    uses = Counter(name for node in nodes for name in node.input)

    def is_adjustable(node: NodeProto) -> bool:
        own_weights = all(name in stored and uses[name] == 1 for name in node.input[1:])
        return node.op_type == "Conv" and own_weights and len(stored[node.input[1]].dims) == 4

    joined = {node.output[0]: {node.output[0]} for node in nodes if is_adjustable(node)}
    for node in nodes:
        scaled = node.input[: _SCALED_INPUTS.get(node.op_type, 0)]
        if scaled and all(name in joined for name in scaled):
            names = {node.output[0]}.union(*(joined[name] for name in scaled))
            joined |= dict.fromkeys(names, names)

    outputs = {output.name for output in model.graph.output}
    for names in {min(names): names for names in joined.values()}.values():
        writers = [n for n in nodes if n.output[0] in names and n.op_type == "Conv"]
        readers = [
            node
            for node in nodes
            if names.intersection(node.input)
            and node.op_type != "Shape"
            and (node.op_type == "Conv" or node.output[0] not in names)
        ]
        widths = {stored[writer.input[1]].dims[0] for writer in writers}  # Add can broadcast
        if (
            readers
            and all(map(is_adjustable, readers))
            and len(widths) == 1
            and not names & outputs
        ):
            yield _Stream(writers, readers)


def _peaks(
    model: onnx.ModelProto, names: Sequence[str], pictures: Sequence[Pixels]
) -> dict[str, Floats]:
    """Each channel's largest magnitude."""
    peaks: dict[str, Floats] = {}
    for maps in activations(model, names, pictures):
        for name, values in maps.items():
            peaks[name] = np.maximum(peaks.get(name, 0), np.abs(values).max(axis=(0, 2, 3)))
    return peaks
