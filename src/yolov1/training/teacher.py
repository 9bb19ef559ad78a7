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

from yolov1.core.arrays import Floats, Ints
from yolov1.core.terminal import progress_bar
from yolov1.networks.backbone import Backbone
from yolov1.networks.devices import mixed_precision
from yolov1.training.augment import Batch, stretch
from yolov1.training.examples import Examples
from yolov1.training.probes import Probes, distance
from yolov1.training.shelf import Shelf

_SIDE_PX = 336
_BATCH = 4
_COMPONENTS = 128
_PICTURES_FOR_COMPONENTS = 128
_WEIGHT = 6.0
_OUTSIDE = -2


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
        (rows, columns), (count, _, height, width) = shape, batch.images.shape
        cell_px = np.array([width / columns, height / rows] * 2)
        # The maps lie one below another, so that one kernel samples them all.
        maps = torch.stack([self._features[source] for source in batch.pastes.source])
        pastes, map_rows, map_columns, _ = maps.shape
        places = np.full((count, rows, columns, 2), _OUTSIDE, np.float32)
        for number, paste in enumerate(zip(*batch.pastes, strict=True)):
            image, source, crop, target, flipped = paste
            left, top, right, bottom = cells = (target / cell_px).round().astype(int)
            if right > left and bottom > top:
                window = _source_window(cells * cell_px, target, crop, flipped)
                x0, y0, x1, y1 = window / np.tile(self._sizes_px[source], 2)
                region = places[image, top:bottom, left:right]
                region[..., 0] = _centres(x0, x1, right - left, map_columns)
                region[..., 1].T[:] = (number + _centres(y0, y1, bottom - top, map_rows)) / pastes
        grid = torch.from_numpy(2 * places - 1).to(maps.device, non_blocking=True)
        planes = maps.flatten(0, 1).permute(2, 0, 1)[None].float()
        seen = functional.grid_sample(planes, grid.flatten(0, 1)[None], align_corners=False)
        by_place = seen[0].flatten(1).T.contiguous()
        return by_place.view(count, rows, columns, -1).permute(0, 3, 1, 2)

    def close(self) -> None:
        self._features.close()


def load_teacher(name: str) -> Backbone:
    return Backbone(name, 1, (_SIDE_PX, _SIDE_PX), pretrained=True)


@torch.no_grad()
def _look(backbone: Backbone, examples: Examples, indices: range) -> Iterator[Tensor]:
    """Each picture's last feature map, (h, w, C), in unit vectors."""
    for batch in batched(indices, _BATCH, strict=False):
        pictures = (examples.pixels[index] for index in batch)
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


def _source_window(part: Floats, target: Ints, crop: Ints, flipped: bool) -> Floats:
    """The source's pixels that a part of a paste's target shows. Flipped, it runs backwards."""
    start, end = (crop[[2, 1]], crop[[0, 3]]) if flipped else (crop[:2], crop[2:])
    shares = (part.reshape(2, 2) - target[:2]) / (target[2:] - target[:2])
    return (start + shares * (end - start)).flatten()


def _centres(start: float, end: float, cells: int, map_side: int) -> Floats:
    """Those of equal cells between two fractions of a map, kept from blending with its outside."""
    centres = start + (np.arange(cells) + 0.5) / cells * (end - start)
    return centres.clip(0.5 / map_side, 1 - 0.5 / map_side)
