"""What a detector's run and a classifier's share: the loop, with its files and its reports."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import torch

from yolov1.core.errors import YoloError
from yolov1.networks.backbone import Backbone
from yolov1.networks.network import Network
from yolov1.training import choices, records
from yolov1.training.checkpoint import CHECKPOINT, Progress
from yolov1.training.examples import Examples, Source
from yolov1.training.loop import Trainer
from yolov1.training.processes import Processes
from yolov1.training.recipes import Recipe
from yolov1.training.settings import Settings
from yolov1.training.teacher import Teacher


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: Settings
    """Complete."""
    recipe: Recipe
    device: torch.device
    processes: Processes
    started: float
    """The `time.monotonic()` from which `settings.minutes` count."""
    resume: bool
    tensorboard: bool = False


def fit(
    run: Run,
    network: Network,
    sources: Sequence[Source],
    validate: Callable[[], dict[str, float]],
    epochs_between: int = 1,
    seconds_after: float = 0.0,
    teacher_network: Backbone | None = None,
) -> None:
    """Train `network`, and leave `seconds_after` of a timed run for the caller."""
    spec, first = network.spec, run.processes.is_first
    log = records.EpochLog(run.folder, run.tensorboard and first)

    def end_epoch(progress: Progress, last: bool) -> None:
        if last or len(progress.history) % epochs_between == 0:
            progress.history[-1] |= validate()
        log.add(progress.history, last)

    with ExitStack() as stack:
        examples = stack.enter_context(
            closing(Examples(sources, spec.input_size, run.device, run.folder))
        )
        if not len(examples):
            raise YoloError("none of the training pictures can be read")
        teacher = None
        if teacher_network:
            teacher = Teacher(teacher_network, examples, run.folder, shown=first)
            stack.callback(teacher.close)
        other_seconds = run.processes.from_first(
            lambda: time.monotonic() - run.started + seconds_after
        )
        schedule = choices.schedule_for(run.settings, spec, run.device, other_seconds)
        trainer = Trainer(network, examples, run.recipe, schedule, run.processes, teacher)
        if first and not spec.classifier:
            images, objects, _ = trainer.batches(0)[0]
            records.picture_batch(images, objects, spec.class_names, run.folder / "batch.jpg")
        trainer.run(run.folder / CHECKPOINT, end_epoch)
    if first:
        records.plot_curves(trainer.progress.history, run.folder / "curves.png")
