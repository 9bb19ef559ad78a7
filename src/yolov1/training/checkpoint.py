"""All that a run needs to go on as if it had never stopped."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import Tensor
from torch.optim import Optimizer

from yolov1.core.errors import YoloError
from yolov1.core.spec import METADATA_KEY, ModelSpec
from yolov1.networks.network import Network
from yolov1.networks.storage import read_tensors, write_tensors
from yolov1.training.probes import Probes
from yolov1.training.processes import Processes

CHECKPOINT = "checkpoint.safetensors"


@dataclass
class Progress:
    """Random numbers need no saving: each step draws from its own seed."""

    allowed_seconds: float
    step: int = 0
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)
    """A row of metrics for each finished epoch."""
    losses: dict[str, float] = field(default_factory=dict)
    """Sums over the steps of this epoch so far."""
    epoch_steps: int = 0


def save_checkpoint(
    path: Path,
    network: Network,
    optimisers: Sequence[Optimizer],
    probes: Probes,
    progress: Progress,
) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in network.state_dict().items()}
    tensors |= {f"probes/{name}": tensor for name, tensor in probes.items()}
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser{number}/{index}/{key}": value for key, value in state.items()}
    metadata = {METADATA_KEY: network.spec.to_json(), "progress": json.dumps(asdict(progress))}
    write_tensors(path, tensors, metadata)


def checkpointed_spec(folder: Path) -> ModelSpec | None:
    """A run keeps its network, whatever has since become of the files that it started from."""
    return read_tensors(folder / CHECKPOINT)[0] if (folder / CHECKPOINT).exists() else None


def load_checkpoint(
    path: Path,
    network: Network,
    optimisers: Sequence[Optimizer],
    probes: Probes,
    processes: Processes,
) -> Progress:
    # Hosts share no disk.
    _, tensors, metadata = processes.from_first(lambda: read_tensors(path))
    try:
        network.load_state_dict(_below("network/", tensors))
        probes.update(_below("probes/", tensors))
        for number, optimiser in enumerate(optimisers):
            weights = [weight for group in optimiser.param_groups for weight in group["params"]]
            for index, weight in enumerate(weights):
                for key, value in _below(f"optimiser{number}/{index}/", tensors).items():
                    # Fused optimisers need their state laid out in memory as the weight is.
                    like = torch.empty_like(weight) if value.ndim else weight.new_empty(())
                    optimiser.state[weight][key] = like.copy_(value)
        return Progress(**json.loads(metadata["progress"]))
    except (RuntimeError, KeyError, TypeError, ValueError) as error:
        raise YoloError(f"{path}: not a checkpoint of this run") from error


def _below(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
