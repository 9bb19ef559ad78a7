"""Networks and checkpoints in safetensors files."""

from collections.abc import Mapping
from pathlib import Path

import safetensors
import safetensors.torch
from torch import Tensor

from yolov1.core.errors import YoloError, naming, reason
from yolov1.core.files import write_file
from yolov1.core.spec import METADATA_KEY, ModelSpec
from yolov1.networks.network import Network, build_network


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    content = safetensors.torch.save(
        {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, metadata
    )
    write_file(path, content, durable=True)


def read_tensors(path: Path) -> tuple[ModelSpec, dict[str, Tensor], dict[str, str]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            spec = ModelSpec.from_json(metadata.get(METADATA_KEY), path)
            names = file.keys()
            return spec, {name: file.get_tensor(name) for name in names}, metadata
    except (safetensors.SafetensorError, OSError) as error:
        raise YoloError(f"{path}: truncated or not a safetensors file ({reason(error)})") from error


def save_network(network: Network, path: Path, half: bool = False) -> None:
    """`half` halves the file. Batch-norm statistics keep their range, and so their precision."""
    tensors = {
        name: tensor.half() if half and tensor.ndim > 1 and tensor.numel() > 3 else tensor
        for name, tensor in network.state_dict().items()
    }
    write_tensors(path, tensors, {METADATA_KEY: network.spec.to_json()})


def read_model(path: Path) -> tuple[ModelSpec, dict[str, Tensor]]:
    spec, tensors, metadata = read_tensors(path)
    if "progress" in metadata:
        raise YoloError(f"{path}: a checkpoint, not a model; finish its run with --resume")
    return spec, tensors


def load_network(path: Path) -> Network:
    spec, tensors = read_model(path)
    if spec.classifier:
        raise YoloError(f"{path}: a classifier, not a detector; pass it to 'yolov1 train --init'")
    with naming(path):
        try:
            network = build_network(spec)
            network.load_state_dict(tensors)
        except RuntimeError as error:
            raise YoloError("its weights do not fit its description") from error
    return network.eval()
