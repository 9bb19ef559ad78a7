"""A whole run, from data sets to a folder with a deployable model."""

import math
import os
import shlex
import subprocess
import timeit
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from yolov1.core.errors import YoloError
from yolov1.core.files import PathLike
from yolov1.core.spec import ModelSpec
from yolov1.core.terminal import count_of, say
from yolov1.datasets.advice import hard_to_learn
from yolov1.datasets.dataset import Sample, spread, warn_of
from yolov1.datasets.statistics import objects_sharing_a_cell, suitable_input_side
from yolov1.networks.devices import advice_on_memory, choose_device, fast_at_bf16
from yolov1.networks.network import Network, build_network
from yolov1.training import choices, records
from yolov1.training.checkpoint import CHECKPOINT, checkpointed_spec
from yolov1.training.data import TrainingData, read_training_data
from yolov1.training.finish import finish
from yolov1.training.fit import Run, fit
from yolov1.training.network_choice import choose_network
from yolov1.training.processes import join_processes
from yolov1.training.recipes import RECIPES
from yolov1.training.run_folder import advice_on_stopping, open_run, remember
from yolov1.training.settings import Settings
from yolov1.training.starting_weights import starting_network
from yolov1.training.teacher import load_teacher
from yolov1.training.validation import network_inputs, validate

_VALIDATION_IMAGES = 500
_CALIBRATION_IMAGES = 64
_EXPORT_SECONDS = 8
_PARAMETERS_EXPORTED_A_SECOND = 4e6
# Images validated for each one trained on. Beside a card, finding and scoring boxes takes longest.
_VALIDATION_SHARE = {"cpu": 0.15, "cuda": 0.01}


@advice_on_memory()
@torch.inference_mode(False)  # whatever the caller has switched off
def train_detector(
    paths: Sequence[PathLike],
    out: PathLike | None,
    asked: Settings,
    device_name: str | None,
    resume: bool,
    tensorboard: bool,
    started: float,
) -> Path:
    device = choose_device(device_name)
    with join_processes(device) as processes:
        folder, known = processes.from_first(lambda: open_run(out, paths[0], asked, resume))
        data = read_training_data(paths, known.split or "train")
        if (spec := processes.from_first(lambda: checkpointed_spec(folder))) and known.recipe:
            recipe_name = known.recipe
        else:
            side_px = suitable_input_side(data.train)
            spec, recipe_name = choose_network(known, data.class_names, side_px)
        settings = choices.complete(
            replace(known, recipe=recipe_name, size=known.size if spec.cfg else spec.input_size[0]),
            RECIPES[recipe_name],
            len(data.train),
            device,
            processes.count,
        )
        recipe = choices.adapt(RECIPES[recipe_name], settings, len(data.train))
        run = Run(folder, settings, recipe, device, processes, started, resume, tensorboard)
        with advice_on_stopping(folder):
            network, checked = _train(run, spec, data)
    if processes.is_first:
        with advice_on_stopping(folder):
            _deliver(run, network, data, checked)
    return folder


def _train(run: Run, spec: ModelSpec, data: TrainingData) -> tuple[Network, list[Sample]]:
    """The trained network, and the pictures to check it on."""
    if run.settings.teacher and spec.cfg:
        raise YoloError("a teacher needs the default design, not a network of Darknet's layers")
    teacher_network = load_teacher(run.settings.teacher) if run.settings.teacher else None
    torch.manual_seed(run.settings.seed)
    if run.processes.from_first((run.folder / CHECKPOINT).exists):
        network, origin = build_network(spec), "the checkpoint"
    else:
        network, origin = starting_network(spec, run.settings.init)
    # Without a validation set, training pictures can still show what int8 costs.
    checked = network_inputs(spread(data.val or data.train, _VALIDATION_IMAGES), spec)
    if not checked:
        raise YoloError("none of the validation pictures can be read")
    sources = data.sources(run.recipe.trains_on_difficult)
    if run.processes.is_first:
        remember(run.folder, data.path, run.settings, data.class_names, sources, run.resume)
        _announce(run, data, spec, origin)
    fit(
        run,
        network,
        sources,
        lambda: validate(network, checked, run.device) if data.val else {},
        epochs_between=math.ceil(
            len(checked) / (_VALIDATION_SHARE[run.device.type] * len(data.train))
        ),
        seconds_after=_delivery_seconds(network, len(checked)) if run.settings.minutes else 0,
        teacher_network=teacher_network,
    )
    return network, list(checked)


def _deliver(run: Run, network: Network, data: TrainingData, checked: list[Sample]) -> None:
    folder = run.folder
    calibration = network_inputs(spread(data.train, _CALIBRATION_IMAGES), network.spec).values()
    trial, precision = finish(network, folder, checked, list(calibration), bool(data.val))
    records.picture_results(checked, trial.detections, network.spec.conf, folder / "validation.jpg")
    pictures = count_of(len(checked), "validation picture" if data.val else "training picture")
    say(f"{100 * trial.score:.1f} mAP (VOC all-point) on {pictures}, in {precision}")
    say(f"Saved in {folder}, with a threshold of {network.spec.conf}. To use it:")
    command = ["yolov1", "detect", str(checked[0].image), "--model", str(folder), "--out", "found"]
    say("  " + (subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)))


def _delivery_seconds(network: Network, validation_images: int) -> float:
    """An estimate of what follows the last step, from this machine's speed on this network."""
    width, height = network.spec.input_size
    blank = torch.zeros(1, 3, height, width)
    with torch.no_grad():
        # The first pass prepares the kernels, and any may be held up by another program.
        pass_seconds = min(timeit.repeat(lambda: network.eval()(blank), number=1, repeat=4))
    passes = 2 * _CALIBRATION_IMAGES + validation_images
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return _EXPORT_SECONDS + parameters / _PARAMETERS_EXPORTED_A_SECOND + passes * pass_seconds


def _announce(run: Run, data: TrainingData, spec: ModelSpec, origin: str) -> None:
    advice = hard_to_learn(
        Path(data.path), data.train, data.val, data.class_names, spec.input_size[0]
    )
    warn_of([*advice, *data.problems])
    settings, classes = run.settings, count_of(len(data.class_names), "class", "classes")
    say(f"data     {len(data.train):,} pictures to train on, {len(data.val):,} to validate on")
    if background := sum(not sample.labelled for sample in data.train):
        say(f"         {count_of(background, 'picture')} without a label file, taken as background")
    say(f"network  {spec.network} for {classes}, from {origin}")
    size, grid = ("{} x {}".format(*sides) for sides in (spec.input_size, spec.grid))
    sharing = count_of(objects_sharing_a_cell(data.train, spec.grid[0]), "object")
    say(f"input    {size} pixels, {grid} cells, in which {sharing} would share a cell")
    length = (
        f"{settings.minutes:g} min" if settings.minutes else count_of(settings.epochs or 0, "epoch")
    )
    where = f"{run.device} in {'bf16' if fast_at_bf16(run.device) else 'float32'}"
    say(f"recipe   {settings.recipe}, {length}, batch {settings.batch}, on {where}")
    if settings.teacher:
        say(f"teacher  {settings.teacher}")
    say(f"folder   {run.folder}")
