from pathlib import Path

from click import argument, command, option

import yolov1
from yolov1.cli import options
from yolov1.core.errors import YoloError
from yolov1.core.files import numbered
from yolov1.core.terminal import say


@command()
@argument("image", type=Path, help="A picture.")
@options.model
@option("--out", type=Path, metavar="FILE", help="[default: <picture>-explained.png, or numbered]")
@options.conf
def explain(image: Path, model: Path | None, out: Path | None, conf: float | None) -> None:
    """Draw how the grid's predictions become detections.

    This is the paper's Figure 2, for any model and picture.

    Example: yolov1 explain street.jpg
    """
    from yolov1.media.drawing import save_picture
    from yolov1.media.explanation import explanation

    if out and out.exists():
        raise YoloError(f"{out}: exists already; choose another name")
    detector = yolov1.Detector(model, conf=conf, device="cpu")
    figure = explanation(image, detector.predict_grid(image), detector.spec.grid, detector(image))
    names = (Path(f"{stem}.png") for stem in numbered(f"{image.stem}-explained"))
    out = out or next(name for name in names if not name.exists())
    save_picture(figure, out)
    say(f"Wrote {out}")
