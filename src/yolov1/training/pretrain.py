"""Section 2.2: a detector's first convolutions, trained as a classifier."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import batched
from pathlib import Path

import numpy as np
import torch

from yolov1.core.errors import YoloError
from yolov1.core.files import PathLike
from yolov1.core.model_paths import TRAINABLE
from yolov1.core.spec import ModelSpec
from yolov1.core.terminal import say
from yolov1.datasets.class_folders import read_class_folders
from yolov1.networks.darknet import zoo
from yolov1.networks.darknet.cfg import render_cfg
from yolov1.networks.devices import advice_on_memory, choose_device, mixed_precision
from yolov1.networks.network import DarknetNetwork, Network
from yolov1.networks.storage import save_network
from yolov1.training import choices
from yolov1.training.augment import make_batch
from yolov1.training.examples import Examples, Source
from yolov1.training.fit import Run, fit
from yolov1.training.placing import Augmentation
from yolov1.training.processes import join_processes
from yolov1.training.recipes import CLASSIFIER
from yolov1.training.run_folder import advice_on_stopping, open_run, remember
from yolov1.training.settings import Settings

_SIDE_PX = 224
_BATCH = 16


@advice_on_memory()
@torch.inference_mode(False)
def train_classifier(
    root: Path,
    out: PathLike,
    settings: Settings,
    device_name: str | None,
    resume: bool,
    started: float,
) -> Path:
    if settings.network not in zoo.PRETRAINED_CONVOLUTIONS:
        raise YoloError(
            f"cannot pretrain '{settings.network}', only {', '.join(zoo.PRETRAINED_CONVOLUTIONS)}"
        )
    name, device = settings.network, choose_device(device_name)
    with join_processes(device) as processes:
        folder, settings = processes.from_first(lambda: open_run(out, root, settings, resume))
        class_names, splits = read_class_folders(root)
        train, val = (_sources(splits[split]) for split in ("train", "val"))
        settings = choices.complete(settings, CLASSIFIER, len(train), device, processes.count)
        size_px = (settings.size or _SIDE_PX,) * 2
        cfg = render_cfg(zoo.classifier(name, len(class_names), size_px))
        spec = ModelSpec(name, class_names, size_px, (1, 1), cfg=cfg, encoding="linear")
        torch.manual_seed(settings.seed)
        network = DarknetNetwork(replace(spec, classifier=True))
        if processes.is_first:
            remember(folder, root, settings, class_names, train, resume)
            pictures = f"{len(train):,} pictures to train on, {len(val):,} to validate on"
            say(f"{len(class_names):,} classes, {pictures}")
        run = Run(folder, settings, CLASSIFIER, device, processes, started, resume)
        held_out = Examples(val if processes.is_first else [], size_px, device, folder)
        with closing(held_out), advice_on_stopping(folder):
            fit(run, network, train, lambda: _accuracy(network, held_out))
    if processes.is_first:
        save_network(network, folder / TRAINABLE)
        say(f"Saved in {folder}. To start a detector from it, add --init {folder} to yolov1 train")
    return folder


def _sources(pictures: Sequence[tuple[Path, int]]) -> list[Source]:
    """A picture's class rides on one box that covers it."""
    whole = np.array([[0.0, 0.0, 1.0, 1.0]])
    return [Source(image, whole, np.array([class_id])) for image, class_id in pictures]


@torch.no_grad()
def _accuracy(network: Network, examples: Examples) -> dict[str, float]:
    ranks, rng = [], np.random.default_rng(0)
    for indices in batched(range(len(examples)), _BATCH, strict=False):
        images, objects, _ = make_batch(
            examples, indices, network.spec.input_size, Augmentation(), rng
        )
        with mixed_precision(examples.device):
            logits = network(images)[objects.image]
        ranks += (logits >= logits.gather(1, objects.class_ids[:, None])).sum(1).tolist()
    return {f"top{k}": sum(rank <= k for rank in ranks) / max(len(ranks), 1) for k in (1, 5)}
