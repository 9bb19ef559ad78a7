"""Detections that know their picture."""

import io
from dataclasses import dataclass, field

from PIL import Image

from yolov1.core.detections import Detections
from yolov1.core.errors import YoloError
from yolov1.media.drawing import draw, thumbnail
from yolov1.media.images import ImageLike

_NOTEBOOK_PX = 800


@dataclass(frozen=True, eq=False)
class Result(Detections):
    size_px: tuple[int, int]
    """Width and height of the upright picture."""
    image: ImageLike | None = field(repr=False)
    """None for a frame of a video, so that keeping results does not keep the video."""

    def draw(self, image: ImageLike | None = None) -> Image.Image:
        """A copy of the picture with boxes and labels. For a video, pass `frame.pixels`."""
        image = self.image if image is None else image
        if image is None:
            raise YoloError("a video's result keeps no picture; call found.draw(frame.pixels)")
        return draw(image, self)

    def _repr_jpeg_(self) -> bytes | None:
        if self.image is None:
            return None
        file = io.BytesIO()
        thumbnail(self.image, self, min(_NOTEBOOK_PX, max(self.size_px))).save(
            file, "JPEG", quality=90
        )
        return file.getvalue()
