"""A whole run, from data sets to a folder with a deployable model."""

import math
import shlex
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import torch

from yolov1.core.files import PathLike
from yolov1.core.spec import ModelSpec
from yolov1.core.terminal import count_of, say
from yolov1.datasets.dataset import spread, warn_of
from yolov1.datasets.statistics import objects_sharing_a_cell, suitable_input_side
from yolov1.networks.devices import choose_device, fast_at_bf16
from yolov1.networks.network import Network, build_network
from yolov1.training import choices, records
from yolov1.training.checkpoint import CHECKPOINT, Progress
from yolov1.training.data import TrainingData, read_training_data
from yolov1.training.examples import Examples
from yolov1.training.finish import finish
from yolov1.training.loop import Trainer
from yolov1.training.network_choice import choose_network, starting_network
from yolov1.training.processes import join_processes
from yolov1.training.recipes import RECIPES
from yolov1.training.run_folder import open_run, remember
from yolov1.training.settings import Settings
from yolov1.training.validation import network_inputs, validate

_VALIDATION_IMAGES = 500
_CALIBRATION_IMAGES = 64
_VALIDATION_SHARE = 0.15  # images validated for each one trained on, at a third of the cost


def train_detector(
    paths: Sequence[PathLike],
    out: PathLike | None,
    settings: Settings,
    device_name: str | None,
    resume: bool,
    tensorboard: bool,
    started: float,
) -> Path:
    """`started` is the `time.monotonic()` from which `settings.minutes` count."""
    device = choose_device(device_name)
    with join_processes(device) as processes:
        folder, settings = processes.from_first(lambda: open_run(out, paths[0], settings, resume))
        data = read_training_data(paths, settings.split or "train")
        spec, recipe_name = choose_network(
            settings, data.class_names, suitable_input_side(data.train)
        )
        settings = replace(settings, recipe=recipe_name, split=settings.split or "train")
        if not spec.cfg:
            settings = replace(settings, size=spec.input_size[0])
        settings = choices.complete(
            settings, RECIPES[recipe_name], len(data.train), device, processes.count
        )
        recipe = choices.adapt(RECIPES[recipe_name], settings, len(data.train))
        sources = data.sources(recipe.trains_on_difficult)

        torch.manual_seed(settings.seed)
        if (folder / CHECKPOINT).exists():
            network, origin = build_network(spec), "the checkpoint"
        else:
            network, origin = starting_network(spec, settings.init)
        if processes.is_first:
            log = records.EpochLog(folder, tensorboard)
            remember(folder, settings, data.class_names, sources)
            _announce(data, spec, settings, origin, device, folder)
            # Without a validation set, training pictures can still show what int8 costs.
            checked = network_inputs(spread(data.val or data.train, _VALIDATION_IMAGES), spec)
            every = math.ceil(len(checked) / (_VALIDATION_SHARE * len(data.train)))

        def end_epoch(progress: Progress, last: bool) -> None:
            if data.val and (last or len(progress.history) % every == 0):
                progress.history[-1] |= validate(network, checked, device)
            log.add(progress.history, last)

        with closing(Examples(sources, spec.input_size, device, folder)) as examples:
            reserve = processes.from_first(lambda: _finishing_seconds(network, len(checked)))
            spent = processes.from_first(lambda: time.monotonic() - started)
            seconds = choices.training_seconds(settings, spent + reserve)
            schedule = choices.schedule_for(settings, spec, device, seconds)
            trainer = Trainer(network, examples, recipe, schedule, processes)
            if processes.is_first:
                records.picture_batch(
                    *trainer.batches(0)[0], spec.class_names, folder / "batch.jpg"
                )
            trainer.run(folder / CHECKPOINT, end_epoch)
        if not processes.is_first:
            return folder

    records.plot_curves(trainer.progress.history, folder / "curves.png")
    calibration = network_inputs(spread(data.train, _CALIBRATION_IMAGES), spec)
    samples = list(checked)
    trial = finish(network, folder, samples, list(calibration.values()), held_out=bool(data.val))
    records.picture_results(samples, trial.detections, network.spec.conf, folder / "validation.jpg")
    pictures = count_of(len(samples), "validation picture" if data.val else "training picture")
    say(f"{100 * trial.score:.1f} mAP (VOC all-point) on {pictures}, in {trial.precision}")
    say(f"Saved in {folder}, with a threshold of {network.spec.conf}. To use it:")
    say(
        f"  yolov1 detect {shlex.quote(str(samples[0].image))} "
        f"--model {shlex.quote(str(folder))} --out found"
    )
    return folder


def _finishing_seconds(network: Network, validation_images: int) -> float:
    """An estimate of what follows the last step, from this machine's speed on this network."""
    width, height = network.spec.input_size
    with torch.no_grad():
        for _ in range(2):  # the first pass prepares the kernels
            start = time.monotonic()
            network.eval()(torch.zeros(1, 3, height, width))
    passes = 2 * _CALIBRATION_IMAGES + validation_images
    millions = sum(parameter.numel() for parameter in network.parameters()) / 1e6
    return 6 + 0.25 * millions + passes * (time.monotonic() - start)


def _announce(
    data: TrainingData,
    spec: ModelSpec,
    settings: Settings,
    origin: str,
    device: torch.device,
    folder: Path,
) -> None:
    warn_of(data.problems)
    classes = count_of(len(data.class_names), "class", "classes")
    say(
        f"data     {len(data.train):,} pictures to train on, "
        f"{len(data.val):,} to validate on, {classes}"
    )
    if background := sum(not sample.labelled for sample in data.train):
        say(f"         {count_of(background, 'picture')} without a label file, taken as background")
    say(f"network  {spec.network}, from {origin}")
    sharing = count_of(objects_sharing_a_cell(data.train, spec.grid[0]), "object")
    say(
        f"input    {spec.input_size[0]} x {spec.input_size[1]} pixels, "
        f"{spec.grid[0]} x {spec.grid[1]} cells, in which {sharing} would share a cell"
    )
    length = f"{settings.minutes:g} minutes" if settings.minutes else f"{settings.epochs} epochs"
    precision = "bf16" if fast_at_bf16(device) else "float32"
    say(f"recipe   {settings.recipe}, {length}, batch {settings.batch}, on {device} in {precision}")
    say(f"folder   {folder}")
