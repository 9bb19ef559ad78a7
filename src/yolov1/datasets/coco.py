"""COCO JSON, as COCO itself, CVAT, Label Studio and Roboflow lay it out."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from yolov1.core import limits
from yolov1.core.classes import class_key, merge_classes
from yolov1.core.errors import YoloError
from yolov1.core.files import read_bytes, read_json
from yolov1.datasets.dataset import Problem
from yolov1.datasets.layout import Annotation, Entry, Label, LabelError, Layout, to_number, turned
from yolov1.datasets.pairing import locate
from yolov1.datasets.splits import (
    UNSPLIT,
    group_by_folder,
    split_among,
    split_of_export,
    split_of_folder,
    split_of_folders,
    words_of,
)

_Subfolders = Callable[[Path], list[Path]]

_OTHER_TASKS = ("captions_", "person_keypoints_", "stuff_", "panoptic_", "image_info_")
_USUAL_NAME = re.compile(r"coco|^instances_")
_USUAL_CROWD_SHARE = 0.1  # at the most; COCO's own is a hundredth


def read_coco_folder(root: Path, files: Sequence[Path], skip_test: bool) -> Layout | None:
    layout, subfolders = Layout("coco", {}), cache(_subfolders)
    candidates = [f for f in files if f.suffix.lower() == ".json" and not _has_another_task(f)]
    folders = {file: file.parent.relative_to(root) for file in candidates}
    is_by_folder = any(split_of_folders(folder.parts) == "train" for folder in folders.values())
    for file in candidates:
        split = _split_of(file, root)
        split = split_of_export(split, folders[file]) if is_by_folder else split
        if skip_test and split == "test":
            continue
        if _may_be_coco(file) and _is_coco(content := read_json(file)):
            _add_file(layout, file, split, root, content, subfolders)
    for split, entries in layout.splits.items():
        if split != UNSPLIT or "train" not in layout.splits:  # else these go unused
            layout.splits[split] = list(_from_one_file_each(entries, layout.problems))
    return layout


def _has_another_task(file: Path) -> bool:
    """Datumaro writes pictures' tags into a labels_ file; other tools put boxes there."""
    twin = file.with_name(file.name.replace("labels_", "instances_", 1))
    return file.name.startswith(_OTHER_TASKS) or (file.name.startswith("labels_") and twin.exists())


def _from_one_file_each(entries: list[Entry], problems: list[Problem]) -> Iterator[Entry]:
    """A file's copy adds nothing. Of two files that disagree, either could be the right one."""
    first: dict[Path, Entry] = {}
    for entry in entries:
        earlier = first.setdefault(entry.image, entry)
        if earlier.label_file == entry.label_file:
            yield entry
        elif labels_of(earlier) != labels_of(entry):
            message = f"labels {entry.image.name} otherwise than {earlier.label_file}; keep one"
            problems.append(Problem("error", entry.label_file or entry.image, None, message))


def labels_of(entry: Entry) -> set[Label] | None:
    try:
        return set(entry.read(entry.label_file or entry.image).labels)
    except LabelError:
        return None


def read_coco_file(file: Path) -> Layout:
    if not _is_coco(content := read_json(file)):
        raise YoloError(f"{file}: not COCO labels, which have 'images' and 'categories'")
    layout, root = Layout("coco", {}), file.parent.parent
    _add_file(layout, file, _split_of(file, root), root, content, _subfolders)
    return layout


def _may_be_coco(file: Path) -> bool:
    """Another tool's JSON is not parsed, so that its faults do not stop a data set."""
    content = read_bytes(file, limits.JSON_FILE_BYTES)
    return b'"images"' in content or (not content.strip() and bool(_USUAL_NAME.search(file.name)))


def _is_coco(content: object) -> bool:
    return isinstance(content, dict) and "images" in content and "categories" in content


def split_in_name(file: Path) -> str:
    return split_among(map(split_of_folder, words_of(file.stem)))


def _split_of(file: Path, root: Path) -> str:
    return split_in_name(file) or split_of_folders(file.parts[len(root.parts) : -1])


def _add_file(
    layout: Layout,
    file: Path,
    split: str,
    root: Path,
    content: dict[str, Any],
    subfolders: _Subfolders,
) -> None:
    folders = _image_folders(file, split, subfolders)
    try:
        categories = {int(c["id"]): str(c["name"]).strip() for c in content["categories"]}
        objects = defaultdict(list)
        for annotation in content.get("annotations") or []:
            objects[str(annotation["image_id"])].append(annotation)
        if len({str(image["id"]) for image in content["images"]}) < len(content["images"]):
            raise YoloError(f"{file}: two images have the same id")
        if any(c["name"] is None for c in content["categories"]) or "" in categories.values():
            raise YoloError(f"{file}: a category has no name")
        entries = []
        for image in content["images"]:
            name = str(image.get("file_name", image["id"]))
            read = partial(_read_objects, image, objects.pop(str(image["id"]), []), categories)
            path = locate(name, folders, picture=True) or file.parent / name
            image_id = image["id"] if isinstance(image["id"], int) else str(image["id"])
            entries.append(Entry(path, file, read, image_id, categories))
    except KeyError as error:
        raise YoloError(f"{file}: an image, category or annotation has no {error}") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise YoloError(f"{file}: not COCO labels ({error})") from error
    for image_id in objects:
        layout.problems.append(Problem("warning", file, None, f"no image has the id {image_id}"))
    layout.problems += _too_many_crowds(file, content.get("annotations") or [])
    # A file in training_data may list the pictures of training_data/test.
    is_settled = split_in_name(file) or split not in (UNSPLIT, "train")
    groups = {} if is_settled else group_by_folder(entries, root)
    for name, members in (groups or {split: entries}).items():
        layout.splits.setdefault(name or split, []).extend(members)
    layout.class_names = merge_classes(layout.class_names, _class_names(content, categories))


def _class_names(content: dict[str, Any], categories: dict[int, str]) -> list[str]:
    """Roboflow adds a parent without objects, which must not take the place of its namesake."""
    namesakes = set()
    for category in content["categories"]:
        name, parent = categories[int(category["id"])], str(category.get("supercategory"))
        if parent != name and class_key(parent) == class_key(name):
            namesakes.add(parent)
    return [name for _, name in sorted(categories.items()) if name not in namesakes]


def _is_crowd(annotation: dict[str, Any]) -> bool:
    """CVAT, known by its attributes, marks every painted mask as a crowd."""
    attributes = annotation.get("attributes")
    is_from_cvat = isinstance(attributes, dict) and "occluded" in attributes
    return annotation.get("iscrowd") in (1, "1") and not is_from_cvat


def _too_many_crowds(file: Path, annotations: list[dict[str, Any]]) -> Iterator[Problem]:
    crowds = sum(map(_is_crowd, annotations))
    if crowds > _USUAL_CROWD_SHARE * len(annotations):
        message = (
            f"{crowds:,} of {len(annotations):,} objects are crowds, neither learned nor scored: "
            "if they are single objects, set their 'iscrowd' to 0"
        )
        yield Problem("warning", file, None, message)


def _subfolders(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_dir, folder.iterdir()))


def _image_folders(file: Path, split: str, subfolders: _Subfolders) -> list[Path]:
    """Where this file's pictures may be. Its own split's folders come first: names can repeat."""
    homes = [file.parent]
    if file.parent.name.lower() in ("annotations", "labels"):
        homes.append(file.parent.parent)
    homes += [home / name for home in homes for name in ("images", "data", "JPEGImages")]
    homes = [home for home in homes if home.is_dir()]
    subset = file.stem.removeprefix("instances_")
    own = [
        folder
        for home in homes
        for folder in subfolders(home)
        if folder.name == subset or (split and split_of_folder(folder.name) == split)
    ]
    return [*own, *(folder / "images" for folder in own), *homes]


def _read_objects(
    image: dict[str, Any], objects: list[dict[str, Any]], categories: dict[int, str], _file: Path
) -> Annotation:
    labels = []
    for item in objects:
        where = f"annotation {item.get('id', '?')} of image {image['id']}"
        bbox = item.get("bbox")
        if not isinstance(bbox, list) or len(bbox) != 4:
            raise LabelError(f"{where}: 'bbox' should be [x, y, width, height]")
        x, y, width, height = (to_number(value, f"{where}: 'bbox'") for value in bbox)
        category_id = int(to_number(item.get("category_id"), f"{where}: 'category_id'"))
        if category_id not in categories:
            raise LabelError(f"{where}: no category has the id {category_id}")
        area = to_number(item.get("area") or width * height, f"{where}: 'area'")
        xyxy = (x, y, x + width, y + height)
        label = Label(categories[category_id], xyxy, crowd=_is_crowd(item), area=area)
        attributes = item.get("attributes")
        labels.append(turned(label, isinstance(attributes, dict) and attributes.get("rotation")))
    width, height = (to_number(image.get(side) or 0, f"'{side}'") for side in ("width", "height"))
    return Annotation(labels, (width, height))
