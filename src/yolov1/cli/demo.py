import time
from pathlib import Path

from click import command, option

import yolov1
from yolov1.core.model_paths import ASSETS
from yolov1.core.terminal import printable

_CREDITS = {
    "astronaut.jpg": "NASA, public domain",
    "cat.jpg": "Stefan van der Walt, CC0",
}
_TIMED_RUNS = 21


@command()
@option(
    "--out",
    type=Path,
    default="yolov1-demo",
    show_default=True,
    metavar="DIR",
    help="Where the pictures go.",
)
def demo(out: Path) -> None:
    """Detect objects in two bundled photographs.

    Example: yolov1 demo
    """
    from yolov1.media.drawing import save_picture

    detector = yolov1.Detector(device="cpu")
    for name, credit in _CREDITS.items():
        seconds = []
        for _ in range(_TIMED_RUNS):
            start = time.perf_counter()
            found = detector(ASSETS / "photos" / name)
            seconds.append(time.perf_counter() - start)
        median = sorted(seconds)[_TIMED_RUNS // 2]
        path = out / f"{Path(name).stem}-detected.jpg"
        save_picture(found.draw(), path)
        print(printable(f"{path}  (photograph: {credit})"))
        print("  " + ", ".join(f"{item.name} {item.score:.2f}" for item in found))
        print(
            f"  {1000 * median:.1f} ms from JPEG file to boxes, {1 / median:.0f} pictures a second"
        )
    print("\nNow your own: yolov1 detect PICTURE --out found")
