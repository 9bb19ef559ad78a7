"""Batch size and length of a run, from the size of the data set and the machine."""

from dataclasses import replace

import torch

from yolov1.core.errors import YoloError
from yolov1.core.spec import ModelSpec
from yolov1.networks.devices import fast_at_bf16, free_bytes
from yolov1.training.loop import Schedule
from yolov1.training.placing import Augmentation
from yolov1.training.recipes import Recipe
from yolov1.training.settings import Settings

_IMAGES_IN_A_RUN = {"cpu": 25_000, "cuda": 200_000}
_PIXELS_AT_ONCE = 16 * 512**2  # on a CPU, and for each 8 GB that is free on a card
_SMALL_PICTURES_FROM = 2000  # fewer images are learned before a run is long enough to gain


def complete(
    settings: Settings, recipe: Recipe, images: int, device: torch.device, processes: int
) -> Settings:
    """Fill in the choices that do not concern the network."""
    usual = recipe.batch_size or (8 if images < 500 else 16 if images < 2000 else 32)
    # Batch norm needs two images, and a batch larger than the data set would only repeat them.
    batch = settings.batch or max(min(usual, images), 2 * processes)
    if batch < 2 * processes:
        raise YoloError(f"the batch must hold at least {2 * processes} pictures")
    epochs = recipe.epochs or min(max(round(_IMAGES_IN_A_RUN[device.type] / images), 30), 300)
    return replace(
        settings,
        batch=batch,
        epochs=None if settings.minutes else settings.epochs or epochs,
        lr=settings.lr or recipe.learning_rate,
        seed=settings.seed or 0,
        split=settings.split or "train",
        augment=settings.augment is not False,
    )


def adapt(recipe: Recipe, settings: Settings, images: int) -> Recipe:
    if not settings.augment:
        return replace(recipe, augmentation=Augmentation(), first_size=1.0)
    return recipe if images >= _SMALL_PICTURES_FROM else replace(recipe, first_size=1.0)


def schedule_for(
    settings: Settings, spec: ModelSpec, device: torch.device, other_seconds: float
) -> Schedule:
    """`settings` must be complete."""
    assert settings.batch is not None
    assert settings.lr is not None
    total = 60 * (settings.minutes or 0)
    seconds = max(total - other_seconds, total / 4)  # however short a run is, it takes steps
    pixels = spec.input_size[0] * spec.input_size[1]
    room = 1.0
    if device.type == "cuda":  # what the pictures have left free; float32 needs twice as much
        room = free_bytes(device) / (8e9 if fast_at_bf16(device) else 16e9)
    at_once = max(4, int(room * _PIXELS_AT_ONCE / pixels))
    return Schedule(
        settings.epochs, seconds, settings.batch, at_once, settings.lr, settings.seed or 0
    )
