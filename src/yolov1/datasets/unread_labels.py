"""Labels that lie in a data set's folder, and that its reader has passed over."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from yolov1.core import limits
from yolov1.core.errors import YoloError
from yolov1.core.files import read_bytes
from yolov1.core.marks import MODEL_LABELLED
from yolov1.datasets.coco import labels_of, read_coco_folder, split_in_name
from yolov1.datasets.dataset import Problem
from yolov1.datasets.layout import Entry, FolderReader, Layout
from yolov1.datasets.pairing import by_name
from yolov1.datasets.samples import read_sample
from yolov1.datasets.splits import split_of_folders
from yolov1.datasets.yolo import read_unconfigured
from yolov1.media.images import is_image

_LABEL_SUFFIXES = (".xml", ".txt", ".json")
_ROUNDING_PX = 1.5  # VOC's corners are whole numbers


def of_bare_pictures(layout: Layout, root: Path, files: Sequence[Path]) -> list[Problem]:
    """Labels in a second format or an odd place, whose pictures would pass for background."""
    entries, form = layout.entries, layout.format.upper()
    bare = {by_name(e.image, e.image.stem, root): e.image for e in entries if not e.label_file}
    read = {entry.label_file for entry in entries} | {problem.file for problem in layout.problems}
    unread = (f for f in files if bare and f.suffix.lower() in _LABEL_SUFFIXES and f not in read)
    return [
        Problem(
            "error",
            file,
            None,
            f"seems to label {image.name}, but is not among this set's {form} labels",
        )
        for file in unread
        if (image := bare.get(by_name(file, file.stem, root))) and not _is_metadata(file)
    ]


def _is_metadata(file: Path) -> bool:
    """JSON beside a picture, unless it has the keys of CreateML's or LabelMe's boxes."""
    if file.suffix.lower() != ".json":
        return False
    content = read_bytes(file, limits.JSON_FILE_BYTES)
    is_create_ml = b'"annotations"' in content and b'"coordinates"' in content
    return not is_create_ml and b'"shape_type"' not in content


def in_coco_files(
    layout: Layout, root: Path, files: Sequence[Path], skip_test: bool
) -> list[Problem]:
    """Files that mostly label pictures for which the layout has no label file."""
    bare = {entry.image for entry in layout.entries if not entry.label_file}
    balance = Counter[Path | None]()
    for entry in _entries(read_coco_folder, root, files, skip_test) if bare else []:
        if labels_of(entry):
            balance[entry.label_file] += 1 if entry.image in bare else -1
    message = (
        f"labels pictures that have none of this set's {layout.format.upper()} labels; "
        "give this file as the data set, or keep to one format"
    )
    return [Problem("error", file, None, message) for file in +balance if file]


def behind_model_labels(
    layout: Layout, root: Path, files: Sequence[Path], skip_test: bool
) -> Iterator[Problem]:
    """VOC is read first, so what `detect` wrote would hide corrections in another format."""
    if layout.format != "voc":
        return
    stems = {entry.image.stem for entry in layout.entries}
    rivals = (f for f in files if f.suffix == ".json" or (f.suffix == ".txt" and f.stem in stems))
    own = _model_labelled(layout, skip_test) if any(rivals) else {}
    for reader in (read_coco_folder, read_unconfigured) if own else ():
        for other in _entries(reader, root, files, skip_test):
            if (entry := own.get(other.image)) and other.label_file and _differ(entry, other):
                message = (
                    f"is model-labelled, and {other.label_file} labels its picture otherwise; "
                    "keep to one format"
                )
                yield Problem("error", entry.label_file or entry.image, None, message)


def _model_labelled(layout: Layout, skip_test: bool) -> dict[Path, Entry]:
    held_back = layout.splits.get("test", []) if skip_test else []
    marked = {}
    for entry in {*layout.entries} - {*held_back}:
        with suppress(YoloError):  # reading the split reports it
            if entry.label_file and MODEL_LABELLED.encode() in read_bytes(entry.label_file):
                marked[entry.image] = entry
    return marked


def _differ(entry: Entry, other: Entry) -> bool:
    class_ids = dict[str, int]()
    first, second = (read_sample(each, class_ids, [], need_image=False) for each in (entry, other))
    if first is None or second is None:
        return False
    if sorted(first.class_ids) != sorted(second.class_ids):
        return True
    return not all(
        (np.abs(second.xyxy[second.class_ids == class_id] - box).max(axis=1) <= _ROUNDING_PX).any()
        for box, class_id in zip(first.xyxy, first.class_ids, strict=True)
    )


def outside_the_splits(
    layout: Layout, root: Path, files: Sequence[Path], skip_test: bool
) -> Iterator[Problem]:
    """Such as a new batch of YOLO labels that no `data.yaml` or COCO file covers yet."""
    if skip_test:  # then only a folder's name tells which pictures are test's
        tests = {f for f in files if split_of_folders(f.parts[len(root.parts) : -1]) == "test"}
        has_test_file = any(f.suffix == ".json" and split_in_name(f) == "test" for f in files)
        if ("test" in layout.splits or has_test_file) and not tests:
            return
        files = [file for file in files if file not in tests]
    known = {file for entry in layout.entries for file in (entry.image, entry.label_file)}
    texts = {f.stem for f in files if f.suffix.lower() == ".txt" and f not in known}
    if outside := [f for f in files if f.stem in texts and is_image(f) and f not in known]:
        message = f"labelled, but in no split: left out ({len(outside)} such pictures)"
        yield Problem("warning", outside[0], None, message)


def _entries(
    reader: FolderReader, root: Path, files: Sequence[Path], skip_test: bool
) -> list[Entry]:
    try:
        layout = reader(root, files, skip_test)
    except YoloError:  # they need not be sound, as long as they are not the data set's
        return []
    return layout.entries if layout else []
