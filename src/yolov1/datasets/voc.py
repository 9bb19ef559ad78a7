"""PASCAL VOC: an XML file a picture, as labelImg, CVAT, Label Studio and Roboflow write it."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from yolov1.core.files import read_bytes, read_text
from yolov1.datasets.dataset import Problem
from yolov1.datasets.layout import Annotation, Entry, Label, LabelError, Layout, to_number
from yolov1.datasets.pairing import comparable, pair_files
from yolov1.datasets.splits import STANDARD, group_by_folder, split_name
from yolov1.media.images import is_image

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(root: Path, files: Sequence[Path], skip_test: bool) -> Layout | None:
    label_files = [file for file in files if file.suffix.lower() == ".xml"]
    if not label_files:
        return None
    masks = ("SegmentationClass", "SegmentationObject")
    images = [file for file in files if is_image(file) and file.parent.name not in masks]
    problems: list[Problem] = []
    entries = pair_files(images, label_files, root, read_xml, problems)
    lists = _split_lists(files)
    if not lists:
        return Layout("voc", group_by_folder(entries, root), problems=problems)

    splits: dict[str, list[Entry]] = {}
    for name, file in lists:
        listed = [] if skip_test and name == "test" else _read_list(file, entries, problems)
        splits.setdefault(name, []).extend(listed)
    return Layout("voc", splits, problems=problems)


def _split_lists(files: Sequence[Path]) -> list[tuple[str, Path]]:
    """ImageSets/Main/<split>.txt or, as in People-Art, only lists named <class>_<split>.txt."""
    plain, by_class = [], {}
    for file in (file for file in files if file.suffix == ".txt"):
        prefix, _, last = file.stem.rpartition("_")
        if file.parent.name in ("Main", "Annotations") and prefix and last in STANDARD:
            by_class[last] = file
        elif file.parent.name in ("Main", "ImageSets"):
            plain.append((split_name(file.stem), file))
    lists = plain or list(by_class.items())
    # CVAT adds a list for each class to a list of any name.
    endings = tuple(f"_{file.stem}" for _, file in plain)
    return [(name, file) for name, file in lists if not file.stem.endswith(endings)]


def _read_list(file: Path, entries: Sequence[Entry], problems: list[Problem]) -> list[Entry]:
    home = file.parents[2 if file.parent.name == "Main" else 1].parts
    by_name = {}
    for entry in entries:
        if entry.image.parts[: len(home)] == home:  # VOCdevkit holds a folder for each year
            inner = entry.image.parts[len(home) + 1 : -1]
            for name in (entry.image.stem, entry.image.name):
                by_name[comparable("/".join([*inner, name]))] = entry
    listed = {}
    for number, line in enumerate(read_text(file).splitlines(), start=1):
        name = comparable(line.strip())
        match = by_name.get(name) or by_name.get(name.removesuffix("1").removesuffix("-").strip())
        if match and (name in by_name or name.split()[-1] in ("1", "-1")):
            listed[match.image] = match
        elif name:
            problems.append(Problem("warning", file, number, f"no picture for {name}: left out"))
    return list(listed.values())


def read_xml(path: Path) -> Annotation:
    content = read_bytes(path)
    if not content.strip():
        return Annotation()
    root, lines = _parse(content)
    if root.tag != "annotation":
        raise LabelError(
            f"not PASCAL VOC: it starts with <{root.tag}>; export as VOC, YOLO or COCO"
        )
    labels = [_read_object(element, lines[element]) for element in root.findall("object")]
    sides = [(root.findtext(f"size/{side}") or "").strip() for side in ("width", "height")]
    if not all(side.replace(".", "", 1).isdecimal() for side in sides):
        return Annotation(labels)
    return Annotation(labels, (float(sides[0]), float(sides[1])))


def _read_object(element: Element, line: int) -> Label:
    name, box = (element.findtext("name") or "").strip(), element.find("bndbox")
    if not name or box is None:
        raise LabelError("an <object> needs a <name> and a <bndbox>", line)
    x0, y0, x1, y1 = (to_number(box.findtext(tag), f"<{tag}>", line) for tag in _CORNERS)
    difficult = (element.findtext("difficult") or "").strip().lower() in ("1", "1.0", "true")
    return Label(name, _from_inclusive(x0, y0, x1, y1), line, difficult)


def _from_inclusive(
    x0: float, y0: float, x1: float, y1: float
) -> tuple[float, float, float, float]:
    """VOC counts from 1 and includes both ends. Flat and swapped boxes must stay recognisable."""
    left, right = (x0 - (x0 < x1), x1 - (x1 < x0))
    top, bottom = (y0 - (y0 < y1), y1 - (y1 < y0))
    return left, top, right, bottom


def _parse(content: bytes) -> tuple[Element, dict[Element, int]]:
    """The tree and each element's line, which ElementTree's own parser does not keep."""
    builder, parser, lines = TreeBuilder(), expat.ParserCreate(), {}

    def start(tag: str, attributes: dict[str, str]) -> None:
        lines[builder.start(tag, attributes)] = parser.CurrentLineNumber

    def refuse_entity(*_: object) -> None:
        raise LabelError("XML entities are not allowed", parser.CurrentLineNumber)

    parser.StartElementHandler = start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise LabelError(
            f"not valid XML ({expat.ErrorString(error.code)})", error.lineno
        ) from error
    except (ValueError, LookupError) as error:
        raise LabelError(f"not valid XML ({error}); save it as UTF-8") from error
    finally:
        parser.StartElementHandler = parser.EntityDeclHandler = None  # they hold the parser
    return builder.close(), lines
