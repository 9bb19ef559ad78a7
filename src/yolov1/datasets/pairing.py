"""Finding each picture's label file, and the files that a list points to."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path

from yolov1.core.path_index import comparable
from yolov1.datasets.dataset import Problem
from yolov1.datasets.layout import Annotation, Entry
from yolov1.datasets.splits import split_among, split_of_folders
from yolov1.media.images import is_image

_ROLE_FOLDERS = {"images", "jpegimages", "img", "imgs", "labels", "annotations", "xml", "xmls"}


def pair_files(
    images: Sequence[Path],
    label_files: Sequence[Path],
    root: Path,
    read: Callable[[Path], Annotation],
    problems: list[Problem],
) -> list[Entry]:
    """An entry for each picture. Names inside label files are often stale, and play no part.

    A label belongs to the picture with the same path, once folders such as `images` and `labels`
    are left out, or else to the only unlabelled picture of that name in its split.
    """
    label_of: dict[Path, Path | None] = dict.fromkeys(images)
    orphans, paired_folders = list(label_files), set[Path]()
    for key in (_by_path, by_name, _by_name_loosely):
        candidates = defaultdict(list)
        for image in (image for image, label in label_of.items() if label is None):
            for name in (image.stem, image.name):  # x.xml, and x.jpg.xml
                place = key(image, name, root)
                candidates[place, False].append(image)
                # Names repeat in the folders of two cameras, each of which has its own labels.
                if paired_folders and image.parent not in paired_folders:
                    candidates[place, True].append(image)
        waiting, orphans = orphans, []
        for label in waiting:
            matches = candidates[key(label, label.stem, root), label.parent in paired_folders]
            if not matches:
                orphans.append(label)
            elif len(matches) > 1:
                message = f"could label either {matches[0]} or {matches[1]}; rename one"
                problems.append(Problem("error", label, None, message))
            elif other := label_of[matches[0]]:
                message = f"labels the same picture as {other}; remove one"
                problems.append(Problem("error", label, None, message))
            else:
                label_of[matches[0]] = label
        if not orphans:
            break
        if key is _by_path:
            pairs = ((image, label) for image, label in label_of.items() if label)
            paired_folders = {file.parent for file in chain.from_iterable(pairs)}
    problems += [Problem("warning", label, None, "a label without a picture") for label in orphans]
    return [Entry(image, label, read) for image, label in label_of.items()]


def _by_path(file: Path, name: str, root: Path) -> str:
    folders = file.parts[len(root.parts) : -1]
    kept = [folder for folder in folders if folder.lower() not in _ROLE_FOLDERS]
    return comparable("/".join([*kept, name]))


def by_name(file: Path, name: str, root: Path) -> str:
    return comparable(f"{split_of_folders(file.parts[len(root.parts) : -1])}/{name}")


def _by_name_loosely(file: Path, name: str, root: Path) -> str:
    """For `train_images` beside one `labels` folder, and `train_labels` beside one `images`."""
    return comparable(f"{split_among(file.parts[len(root.parts) : -1])}/{name}")


def _spellings(path: str) -> Iterable[str]:
    """macOS stores an accent apart from its letter."""
    return dict.fromkeys(
        [path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)]
    )


def locate(stated: str, bases: Sequence[Path], *, picture: bool = False) -> Path | None:
    """The file or folder that a path means, though it may come from another computer.

    An absolute path that exists is taken; otherwise its longest tail below one of `bases`.
    """
    path = stated.strip().replace("\\", "/")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    tails = (
        base / tail
        for start in range(len(parts) or 1)
        for tail in _spellings("/".join(parts[start:]))
        for base in bases
    )
    is_absolute = Path(path).is_absolute() and parts  # a bare "/" never means the whole disk
    for candidate in chain([Path(path)] if is_absolute else [], tails):
        try:
            if candidate.is_file() and is_image(candidate) if picture else candidate.exists():
                return candidate
        except OSError:  # a name too long to be a file's
            continue
    return None
