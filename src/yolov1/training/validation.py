"""Scoring a network while it trains, by the post-processing and scoring of `eval`."""

from collections.abc import Sequence
from itertools import batched

import torch

from yolov1.core.arrays import Pixels
from yolov1.core.errors import YoloError, skip
from yolov1.core.grid import select
from yolov1.core.machine import map_in_threads
from yolov1.core.spec import ModelSpec
from yolov1.datasets.dataset import Sample
from yolov1.evaluation.scores import EVALUATION_CONF, mean_aps
from yolov1.evaluation.tables import Found, Truth
from yolov1.evaluation.voc import match
from yolov1.media.frames import Still
from yolov1.networks.devices import mixed_precision
from yolov1.networks.network import Deployed, Network
from yolov1.networks.runtime import predict_batch

_BATCH = 8


def network_inputs(samples: Sequence[Sample], spec: ModelSpec) -> dict[Sample, Pixels]:
    """Each readable picture, as a detector would hand it to its network."""

    def prepare(sample: Sample) -> Pixels | None:
        try:
            return Still(sample.image).resized(spec.input_size, spec.resize)[0]
        except YoloError as error:
            skip(error, "left out")
            return None

    pairs = zip(samples, map_in_threads(prepare, samples), strict=True)
    return {sample: pixels for sample, pixels in pairs if pixels is not None}


def validate(
    network: Network, inputs: dict[Sample, Pixels], device: torch.device
) -> dict[str, float]:
    def forward(pixels: torch.Tensor) -> Sequence[torch.Tensor]:
        return deployed(pixels.to(device))

    spec, deployed = network.spec, Deployed(network)
    samples, detections = list(inputs), []
    for batch in batched(samples, _BATCH, strict=False):
        with mixed_precision(device):
            grids = predict_batch(forward, [inputs[sample] for sample in batch])
        for sample, grid in zip(batch, grids, strict=True):
            detections.append(
                select(
                    grid,
                    sample.size_px,
                    spec.class_names,
                    EVALUATION_CONF,
                    spec.largest_iou,
                    spec.voting,
                )
            )
    return mean_aps(match(Found.of(detections), Truth.of(samples), len(spec.class_names)))
