"""Learning from a larger pretrained network, which looks at each picture once, before the run.

Boxes say little about most of a picture, and a small network soon knows them by heart. Here its
hidden maps must also tell what the teacher saw at every place.
"""

from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from yolov1.core.terminal import progress_bar
from yolov1.networks.backbone import Backbone
from yolov1.networks.devices import mixed_precision
from yolov1.networks.stretching import stretch
from yolov1.training.augment import Batch
from yolov1.training.examples import Examples
from yolov1.training.pasting import paste_at_once
from yolov1.training.probes import Probes, distance
from yolov1.training.shelf import Shelf

_SIDE_PX = 336
_BATCH = {"cpu": 4, "cuda": 32}
_COMPONENTS = 128
_PICTURES_FOR_COMPONENTS = 128
_WEIGHT = 6.0


class Teacher:
    def __init__(self, backbone: Backbone, examples: Examples, folder: Path, shown: bool) -> None:
        self._sizes_px = examples.sizes_px
        self._features = Shelf(examples.device, folder)
        self.probes: Probes = {}
        backbone.to(examples.device).eval()
        some = range(0, len(examples), 1 + len(examples) // _PICTURES_FOR_COMPONENTS)
        mean, components = _components(torch.stack(list(_look(backbone, examples, some))))
        with progress_bar("asking the teacher", shown) as show:
            for done, features in enumerate(_look(backbone, examples, range(len(examples)))):
                features = functional.normalize((features - mean) @ components, dim=-1)
                self._features.append(features.half().numpy(force=True))
                show(done / len(examples), "")
        backbone.cpu()

    def loss(self, hidden: Sequence[Tensor], batch: Batch) -> Tensor:
        """`hidden` holds the student's maps, (N, C, H, W), finest first."""
        seen = self.features_of(batch, hidden[0].shape[2:])
        distances = [
            distance(
                own,
                functional.interpolate(seen, own.shape[2:], mode="area"),
                self.probes,
                str(level),
            )
            for level, own in enumerate(hidden)
        ]
        return _WEIGHT * torch.stack(distances).mean()

    def features_of(self, batch: Batch, shape: Sequence[int]) -> Tensor:
        """(N, components, rows, columns), pasted as the pixels were; 0 where no picture lies."""
        (rows, columns), (height, width), pastes = shape, batch.images.shape[2:], batch.pastes
        maps = [self._features[source] for source in pastes.source]
        to_map = np.array(maps[0].shape[1::-1]) / self._sizes_px[pastes.source]
        in_cells = pastes._replace(
            crop=pastes.crop * np.tile(to_map, 2),
            target=pastes.target * np.array([columns / width, rows / height] * 2),
        )
        seen = paste_at_once(maps, in_cells, (columns, rows), fill=0)
        return seen.to(torch.float32, memory_format=torch.channels_last)

    def close(self) -> None:
        self._features.close()


def load_teacher(name: str) -> Backbone:
    return Backbone(name, 1, (_SIDE_PX, _SIDE_PX), pretrained=True)


@torch.no_grad()
def _look(backbone: Backbone, examples: Examples, indices: range) -> Iterator[Tensor]:
    """Each picture's last feature map, (h, w, C), in unit vectors."""
    for batch in batched(indices, _BATCH[examples.device.type], strict=False):
        pictures = (examples.picture(index) for index in batch)
        images = torch.stack([stretch(pixels, (_SIDE_PX, _SIDE_PX)) for pixels in pictures])
        with mixed_precision(examples.device):
            (maps,) = backbone(images.permute(0, 3, 1, 2).float())
        yield from functional.normalize(maps.float()).permute(0, 2, 3, 1)


def _components(features: Tensor) -> tuple[Tensor, Tensor]:
    """The mean, and the principal components, half whitened so that the first do not rule."""
    vectors = features.flatten(0, -2)
    variances, directions = torch.linalg.eigh(vectors.T.cov())
    components = directions * variances.clamp(min=1e-8) ** -0.25
    return vectors.mean(0), components[:, -_COMPONENTS:]
