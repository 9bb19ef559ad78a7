"""PASCAL VOC: an XML file a picture, as labelImg, CVAT, Label Studio and Roboflow write it."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from yolov1.core.files import read_bytes
from yolov1.datasets.dataset import Problem
from yolov1.datasets.layout import Annotation, Label, LabelError, Layout, to_number, turned
from yolov1.datasets.pairing import pair_files
from yolov1.datasets.split_lists import split_entries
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
    return Layout("voc", split_entries(entries, root, files, skip_test, problems), (), problems)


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
    return Annotation(labels, (to_number(sides[0], "<width>"), to_number(sides[1], "<height>")))


def _read_object(element: Element, line: int) -> Label:
    name, box = (element.findtext("name") or "").strip(), element.find("bndbox")
    if not name or box is None:
        raise LabelError("an <object> needs a <name> and a <bndbox>", line)
    x0, y0, x1, y1 = (to_number(box.findtext(tag), f"<{tag}>", line) for tag in _CORNERS)
    difficult = (element.findtext("difficult") or "").strip().lower() in ("1", "1.0", "true")
    rotation = element.findtext("attributes/attribute[name='rotation']/value")
    return turned(Label(name, _from_inclusive(x0, y0, x1, y1), line, difficult), rotation)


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
