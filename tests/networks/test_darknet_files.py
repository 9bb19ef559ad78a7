import struct

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import yolov1
from tests.mutations import mutations
from tests.support import TINY_CFG, write
from yolov1 import YoloError
from yolov1.core.classes import VOC_CLASSES
from yolov1.networks.darknet.builder import build_layers, detection_of, input_size
from yolov1.networks.darknet.files import read_cfg, read_darknet
from yolov1.networks.network import build_network
from yolov1.training.network_choice import choose_network
from yolov1.training.settings import Settings
from yolov1.training.starting_weights import starting_network

HEADER = struct.pack("<3iQ", 0, 2, 0, 0)
CONVOLUTION, CONNECTED = 4 * 8 + 8 * 27, 117 + 117 * 512


def weights_file(path, count=CONVOLUTION + CONNECTED):
    return write(path, HEADER + struct.pack("<f", 0.25) * count)


@pytest.mark.parametrize(
    ("name", "parameters", "outputs"),
    [
        ("yolo", 271_703_550, 1470),
        ("fast-yolo", 45_089_374, 1470),
        ("yolo-vgg16", 259_296_510, 1470),
        ("yolov1", 197_301_875, 1715),
        ("yolov1-tiny", 27_095_374, 1470),
    ],
)
def test_the_papers_networks_have_their_sizes(name, parameters, outputs):
    spec, recipe = choose_network(Settings(network=name), VOC_CLASSES, 0)
    with torch.device("meta"):
        network = build_network(spec)
        assert network.vector(torch.zeros(2, 3, 448, 448)).shape == (2, outputs)
    assert sum(weight.numel() for weight in network.parameters()) == parameters
    assert (recipe, spec.input_size, spec.grid) == ("paper", (448, 448), (7, 7))


def test_s_b_size_and_classes_are_settings():
    spec, _ = choose_network(Settings(network="yolo", size=256, grid=5, boxes=3), ("a", "b"), 0)
    with torch.device("meta"):
        raw = build_network(spec)(torch.zeros(1, 3, 256, 256))
    assert (raw.boxes.shape, raw.classes.shape) == ((1, 25, 3, 4), (1, 25, 2))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[detection]", "[region]", r"\[region\] belongs to YOLOv2"),
        ("[dropout]", "[yolo]", "YOLOv3 or later"),
        ("[maxpool]", "[shortcut]", r"line 13: \[shortcut\] is not a layer"),
        ("filters=8", "filters=900000000", "past the limit"),
        ("output=117", "output=900000000", "past the limit"),
        ("width=32", "width=100000", "past the limit"),
        ("filters=8", "filters=-8", "filters must be a whole number"),
        ("filters=8", "filters=8\ngroups=2", "groups is not an option"),
        ("[convolutional]", "[connected]", r"\[maxpool\] needs a picture"),
        ("probability=0.1", "probability=nan", "between 0 and 1"),
        ("leaky", "mish", "activation mish"),
        ("output=117", "output=118", "needs 117 values, and gets 118"),
        ("[dropout]", "[dropout]\n" * 300, "more layers than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_cfg_is_refused_by_name(tmp_path, old, new, cause):
    cfg = write(tmp_path / "net.cfg", TINY_CFG.replace(old, new))
    with pytest.raises(YoloError, match=rf"net\.cfg: .*{cause}"):
        read_darknet(cfg, weights_file(tmp_path / "net.weights"))


@pytest.mark.parametrize(
    "count", [0, CONVOLUTION, CONVOLUTION + CONNECTED - 1, CONVOLUTION + CONNECTED + 1]
)
def test_weights_of_another_length_are_refused(tmp_path, count):
    with pytest.raises(YoloError, match=r"net\.weights: does not fit"):
        read_darknet(
            write(tmp_path / "net.cfg", TINY_CFG), weights_file(tmp_path / "net.weights", count)
        )


def test_a_backbone_file_starts_the_first_layers(tmp_path):
    spec, _ = choose_network(
        Settings(network=str(write(tmp_path / "net.cfg", TINY_CFG))), ("a",), 0
    )
    network, _ = starting_network(
        spec, str(weights_file(tmp_path / "net.conv.weights", CONVOLUTION))
    )
    assert (network.layers[0].weight == 0.25).all()
    assert network.layers[-1].weight.std() > 0


def test_class_names_are_given_or_beside_the_weights_or_vocs_or_numbers(cli, tmp_path):
    def names(classes, *options):
        outputs = 9 * (10 + classes)
        write(
            tmp_path / "n.cfg",
            TINY_CFG.replace("117", str(outputs)).replace("classes=3", f"classes={classes}"),
        )
        weights_file(tmp_path / "n.weights", CONVOLUTION + 513 * outputs)
        out = f"m{classes}{len(options)}"
        result = cli("import-darknet", "n.cfg", "n.weights", "--out", out, *options)
        return result.err if result.status else yolov1.Detector(out).class_names

    file = write(tmp_path / "own.names", "a\r\nb\r\n")
    assert names(20) == VOC_CLASSES
    assert names(2) == ("0", "1")
    assert names(2, "--names", file) == ("a", "b")
    assert "has 3 classes, and 2 names" in names(3, "--names", file)
    assert "already holds a model" in names(2)
    write(tmp_path / "n.names", "c")
    assert names(1) == ("c",)


def test_a_timm_backbone_cannot_go_to_darknet(shapes_model, tmp_path):
    with pytest.raises(YoloError, match="Darknet cannot express"):
        yolov1.export(shapes_model, tmp_path / "x.weights")


@given(mutations(TINY_CFG))
def test_any_cfg_gives_a_network_that_runs_or_our_error(tmp_path_factory, content):
    try:
        sections = read_cfg(write(tmp_path_factory.getbasetemp() / "any.cfg", content))
    except YoloError:
        return
    shape = (3, *input_size(sections)[::-1])
    with torch.device("meta"):
        outputs = build_layers(sections, shape).eval()(torch.zeros(1, *shape))
    assert outputs.numel() == detection_of(sections).outputs


@given(st.binary(max_size=24), st.sampled_from([0, CONVOLUTION + CONNECTED]))
def test_any_weights_give_a_finite_network_or_our_error(tmp_path_factory, start, count):
    folder = tmp_path_factory.getbasetemp()
    try:
        network = read_darknet(
            write(folder / "sound.cfg", TINY_CFG),
            write(folder / "any.weights", start + bytes(4 * count)),
        )
    except YoloError:
        return
    assert all(weight.isfinite().all() for weight in network.parameters())


def test_weights_for_other_classes_point_to_the_way_to_use_them(tmp_path):
    cfg, weights = write(tmp_path / "net.cfg", TINY_CFG), weights_file(tmp_path / "net.weights")
    spec, _ = choose_network(Settings(network=str(cfg)), ("a", "b"), 0)
    with pytest.raises(YoloError, match="give --init the folder that import-darknet makes"):
        starting_network(spec, str(weights))
