"""This process's place among those that `torchrun` started. Alone, it is the first of one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed, nn

from yolov1.core.errors import YoloError
from yolov1.core.machine import usable_cores


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    count: int = 1

    @property
    def is_first(self) -> bool:
        """The first process alone prints and writes."""
        return self.rank == 0

    def from_first[Value](self, make: Callable[[], Value]) -> Value:
        """What `make` gives in the first process, so that all agree on clocks and files."""
        try:
            shared: list[Any] = [make() if self.is_first else None]
        except YoloError as error:  # the others would otherwise die of a lost connection
            shared = [error]
        if self.count > 1:
            distributed.broadcast_object_list(shared, src=0, device=torch.device("cpu"))
        if isinstance(shared[0], YoloError):
            raise shared[0]
        return shared[0]

    def mean(self, values: Tensor) -> Tensor:
        if self.count > 1:
            values = values / self.count
            distributed.all_reduce(values)
        return values

    def parallel(self, network: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(network) if self.count > 1 else network


@contextmanager
def join_processes(device: torch.device) -> Iterator[Processes]:
    threads = torch.get_num_threads()
    share = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    several = int(os.environ.get("WORLD_SIZE", 1)) > 1
    # torchrun leaves each process one thread, and PyTorch overlooks a container's quota.
    torch.set_num_threads(max(1, share if several else min(share, threads)))
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if several:
        distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield (
            Processes(distributed.get_rank(), distributed.get_world_size())
            if several
            else Processes()
        )
    finally:
        torch.set_num_threads(threads)
    if several:  # not after an error, when this would wait for processes that wait for us
        distributed.destroy_process_group()
