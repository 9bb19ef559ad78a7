"""The paper's networks and the authors' later releases, as `.cfg` sections."""

from collections.abc import Callable
from functools import partial

from yolov1.networks.darknet.builder import Detection, detection_of, input_size
from yolov1.networks.darknet.cfg import Section

VGG16 = "vgg16.tv_in1k"


def _conv(filters: int, size: int = 3, stride: int = 1, *, norm: bool = False) -> Section:
    options: dict[str, object] = {"batch_normalize": 1} if norm else {}
    options |= {"filters": filters, "size": size, "stride": stride, "pad": 1, "activation": "leaky"}
    return Section("convolutional", options)


def _connected(output: int, activation: str = "leaky") -> Section:
    return Section("connected", {"output": output, "activation": activation})


def _pool() -> Section:
    return Section("maxpool", {"size": 2, "stride": 2})


def _dropout() -> Section:
    return Section("dropout", {"probability": 0.5})


def _crop() -> Section:
    return Section("crop", {"crop_height": 448, "crop_width": 448, "flip": 0})


def _detector(*body: Section, boxes_per_cell: int = 2) -> list[Section]:
    net = {"batch": 1, "subdivisions": 1, "height": 448, "width": 448, "channels": 3}
    detection = {"classes": 20, "coords": 4, "rescore": 1, "side": 7, "num": boxes_per_cell}
    detection |= {"softmax": 0, "sqrt": 1}
    scales = {"object_scale": 1, "noobject_scale": 0.5, "class_scale": 1, "coord_scale": 5}
    last = _connected(Detection(7, boxes_per_cell, 20).outputs, "linear")
    return [Section("net", {**net}), *body, last, Section("detection", {**detection, **scales})]


def _first_twenty(norm: bool) -> list[Section]:
    """The convolutions of Figure 3 that are trained on ImageNet first."""
    conv = partial(_conv, norm=norm)
    return [
        *(conv(64, 7, stride=2), _pool()),
        *(conv(192), _pool()),
        *(conv(128, 1), conv(256), conv(256, 1), conv(512), _pool()),
        *(layer for _ in range(4) for layer in (conv(256, 1), conv(512))),
        *(conv(512, 1), conv(1024), _pool()),
        *(layer for _ in range(2) for layer in (conv(512, 1), conv(1024))),
    ]


def _added_four(norm: bool) -> list[Section]:
    return [_conv(1024, stride=stride, norm=norm) for stride in (1, 2, 1, 1)]


def _first_seven(norm: bool) -> list[Section]:
    pooled = [layer for n in range(6) for layer in (_conv(16 << n, norm=norm), _pool())]
    return [*pooled, _conv(1024, norm=norm)]


def _yolo() -> list[Section]:
    return _detector(
        _crop(), *_first_twenty(False), *_added_four(False), _connected(4096), _dropout()
    )


def _fast_yolo() -> list[Section]:
    head = (_conv(1024), _conv(1024), _connected(256, "linear"), _connected(4096), _dropout())
    return _detector(_crop(), *_first_seven(False), *head)


def _after_vgg16() -> list[Section]:
    return _detector(*_added_four(False), _connected(4096), _dropout())


def _yolov1() -> list[Section]:
    local = Section(
        "local", {"size": 3, "stride": 1, "pad": 1, "filters": 256, "activation": "leaky"}
    )
    return _detector(*_first_twenty(True), *_added_four(True), local, _dropout(), boxes_per_cell=3)


def _yolov1_tiny() -> list[Section]:
    return _detector(*_first_seven(True), _conv(256, norm=True))


def after_backbone() -> list[Section]:
    """The paper's kind of head at the size of yolov1-tiny's, for any stride-32 feature map."""
    return _detector(_conv(256, stride=2, norm=True), _conv(256, norm=True), _dropout())


NETWORKS: dict[str, Callable[[], list[Section]]] = {
    "yolo": _yolo,
    "fast-yolo": _fast_yolo,
    "yolo-vgg16": _after_vgg16,
    "yolov1": _yolov1,
    "yolov1-tiny": _yolov1_tiny,
}
PRETRAINED_CONVOLUTIONS = {"yolo": 20, "yolov1": 20, "fast-yolo": 7, "yolov1-tiny": 7}


def set_input_size(sections: list[Section], size_px: tuple[int, int]) -> None:
    if size_px != input_size(sections):
        sections[0].options |= {"width": size_px[0], "height": size_px[1]}
        if sections[1].kind == "crop":
            sections[1].options |= {"crop_width": size_px[0], "crop_height": size_px[1]}


def set_detection(sections: list[Section], wanted: Detection) -> None:
    """Change S, B and the classes, and the last connected layer to match."""
    if wanted != detection_of(sections):
        if sections[-2].kind != "connected":
            raise sections[-2].error("is not [connected], so S, B and the classes cannot change")
        sections[-2].options["output"] = wanted.outputs
        sections[-1].options |= dict(zip(("side", "num", "classes"), wanted, strict=True))


def classifier(network: str, classes: int, size_px: tuple[int, int]) -> list[Section]:
    """Section 2.2: the first convolutions, average pooling and one connected layer."""
    sections = NETWORKS[network]()
    set_input_size(sections, size_px)
    convolutions = [n for n, section in enumerate(sections) if section.kind == "convolutional"]
    kept = sections[: convolutions[PRETRAINED_CONVOLUTIONS[network] - 1] + 1]
    return [*kept, Section("avgpool"), _connected(classes, "linear"), Section("softmax")]
