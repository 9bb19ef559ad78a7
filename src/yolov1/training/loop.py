"""The one training loop, for detectors and classifiers, on any device, under any recipe."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from yolov1.core.arrays import Ints
from yolov1.core.errors import YoloError
from yolov1.core.terminal import progress_bar
from yolov1.networks.devices import mixed_precision
from yolov1.networks.network import Network
from yolov1.training import speedups
from yolov1.training.augment import Batch, make_batch
from yolov1.training.checkpoint import Progress, load_checkpoint, save_checkpoint
from yolov1.training.examples import Examples
from yolov1.training.processes import Processes
from yolov1.training.recipes import Recipe
from yolov1.training.teacher import Teacher

_SAVING_SHARE = 0.01  # of the run's time
# Not in the paper, whose long warm-up from pretrained weights a short run cannot have.
_LARGEST_GRADIENT = 10.0


@dataclass(frozen=True)
class Schedule:
    """A run lasts for `epochs` or, without them, for `seconds`."""

    epochs: int | None
    seconds: float
    batch_size: int
    images_at_once: int
    """A larger batch is accumulated."""
    learning_rate: float
    seed: int


class Trainer:
    def __init__(
        self,
        network: Network,
        examples: Examples,
        recipe: Recipe,
        schedule: Schedule,
        processes: Processes,
        teacher: Teacher | None = None,
    ) -> None:
        self.network, self.examples, self.recipe = network, examples, recipe
        self.schedule, self.processes, self.teacher = schedule, processes, teacher
        self.progress = Progress(schedule.seconds)
        self._spared = network.backbone if recipe.spares_backbone else None
        if self._spared:
            speedups.freeze_slow_layers(self._spared, network.spec.input_size)
        if examples.device.type == "cpu":
            speedups.keep_freed_memory()
            speedups.run_strided_depthwise_in_float32(network)
        network.to(examples.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimisers = recipe.optimisers(network)
        self._probes = teacher.probes if teacher else {}
        self._parallel = processes.parallel(network)
        self._losses: dict[str, Tensor] = {}

    def run(self, checkpoint: Path, end_epoch: Callable[[Progress, bool], None]) -> None:
        """Train to the end, from `checkpoint` if it exists.

        `end_epoch` is told whether the run is over, and may add to the history's last row.
        """
        if self.processes.from_first(checkpoint.exists):
            self.progress = load_checkpoint(
                checkpoint, self.network, self.optimisers, self._probes, self.processes
            )
        progress, first = self.progress, self.processes.is_first
        start, next_save = time.monotonic() - progress.seconds, 0.0
        done = self._share_done()
        with progress_bar("training", shown=first) as show:
            while done < 1:
                self.step(done)
                progress.seconds = self.processes.from_first(lambda: time.monotonic() - start)
                done = self._share_done()
                epoch = self._images_seen() / len(self.examples)
                rate = self._images_seen() / max(progress.seconds, 1e-3)
                show(done, f"epoch {epoch:.1f}, {rate:.0f} images/s")
                if done >= 1 or int(epoch) > self._epochs_recorded():
                    self._record_epoch()
                    if first:
                        self.network.eval()
                        end_epoch(progress, done >= 1)
                if done >= 1 or progress.seconds >= next_save:
                    self._collect_losses()
                    saving_seconds = self.processes.from_first(lambda: self._save(checkpoint))
                    next_save = progress.seconds + saving_seconds / _SAVING_SHARE
        self.network.eval()

    def batches(self, done: float) -> list[Batch]:
        """This process's part of the next step's batch, in pieces that fit in memory."""
        schedule, rank = self.schedule, self.processes.rank
        rng = np.random.default_rng([schedule.seed, self.progress.step, rank])
        # Epochs join up, so that no batch is short.
        places = self._images_seen() + np.arange(rank, schedule.batch_size, self.processes.count)
        count = len(self.examples)
        indices = [
            _order(schedule.seed, place // count, count)[place % count] for place in places.tolist()
        ]
        size_px = self.network.spec.input_size
        if self.network.any_input_size:
            size_px = self.recipe.input_size(size_px, done)
        how = self.recipe.augmentation_at(done)
        pieces = np.array_split(indices, math.ceil(len(indices) / schedule.images_at_once))
        return [make_batch(self.examples, piece.tolist(), size_px, how, rng) for piece in pieces]

    def step(self, done: float) -> None:
        """One update, when this share of the run is done."""
        self._set_training_mode()
        seeds = np.random.SeedSequence(
            [self.schedule.seed, self.progress.step, self.processes.rank]
        )
        torch.manual_seed(int(seeds.generate_state(1)[0]))  # for dropout
        pieces = self.batches(done)
        for number, batch in enumerate(pieces, start=1):
            local = number < len(pieces) and self.processes.count > 1
            with self._parallel.no_sync() if local else nullcontext():  # type: ignore[operator]
                with mixed_precision(batch.images.device):
                    output = self._parallel(batch.images)
                terms = self.recipe.loss(output, batch.objects)
                if self.teacher:
                    terms["teacher"] = self.teacher.loss(output.hidden, batch)
                (torch.stack(list(terms.values())).sum() / len(pieces)).backward()
            for name, term in terms.items():
                self._losses[name] = self._losses.get(name, 0) + term.detach() / len(pieces)
        rate = self.schedule.learning_rate * self.recipe.rate_at(done)
        backbone_share = self.recipe.backbone_share(self.progress.step / done if done else 0)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * (backbone_share if group.get("backbone") else 1)
            weights = (weight for group in optimiser.param_groups for weight in group["params"])
            nn.utils.clip_grad_norm_(list(weights), _LARGEST_GRADIENT)
            optimiser.step()
            optimiser.zero_grad()
        self.progress.step += 1
        self.progress.epoch_steps += 1

    def _set_training_mode(self) -> None:
        self.network.train()
        if self._spared:
            self._spared.eval()
        # As the weights settle, batch norm's statistics are averaged over more batches.
        for layer in self.network.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = max(0.01, 10 / (100 + self.progress.step))

    def _images_seen(self) -> int:
        return self.progress.step * self.schedule.batch_size

    def _epochs_recorded(self) -> int:
        """A batch larger than the data set passes several epochs in one step."""
        return int(self.progress.history[-1]["epoch"]) if self.progress.history else 0

    def _share_done(self) -> float:
        if self.schedule.epochs:
            return self._images_seen() / (self.schedule.epochs * len(self.examples))
        return self.progress.seconds / self.progress.allowed_seconds

    def _collect_losses(self) -> None:
        """The one place that waits for the device, and so the one that can see a divergence."""
        sums = self.progress.losses
        for name, total in self._losses.items():
            sums[name] = sums.get(name, 0) + self.processes.mean(total).item()
        self._losses.clear()
        weights = sum(weight.sum() for weight in self.network.state_dict().values())
        if not math.isfinite(sum(sums.values()) + weights):
            raise YoloError(
                f"the loss is no longer finite in epoch {self._epochs_recorded() + 1}; the last "
                "good checkpoint is kept. Start again with a lower --lr"
            )

    def _record_epoch(self) -> None:
        self._collect_losses()
        progress = self.progress
        losses = {
            f"loss_{name}": total / progress.epoch_steps for name, total in progress.losses.items()
        }
        row = {
            "epoch": max(self._epochs_recorded() + 1, self._images_seen() // len(self.examples)),
            "seconds": progress.seconds,
            "images": self._images_seen(),
        }
        progress.history.append({**row, "loss": sum(losses.values()), **losses})
        progress.losses, progress.epoch_steps = {}, 0

    def _save(self, checkpoint: Path) -> float:
        """Returns the seconds that it took."""
        start = time.monotonic()
        save_checkpoint(checkpoint, self.network, self.optimisers, self._probes, self.progress)
        return time.monotonic() - start


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> Ints:
    return np.random.default_rng([seed, epoch]).permutation(count)
