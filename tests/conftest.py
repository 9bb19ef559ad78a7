import os
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

import yolov1
from tests.support import shapes_dataset
from yolov1.cli.app import main
from yolov1.core.machine import share_cores_politely, switch_off_telemetry

os.environ.setdefault("CUDA_VISIBLE_DEVICES", "")  # most tests are about what a CPU does
switch_off_telemetry()
share_cores_politely()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.register_profile("long", deadline=None, database=None, max_examples=60_000)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Each process of xdist would train its own model."""
    for item in items:
        if "shapes_model" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("shapes_model"))


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["yolov1", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def card():
    import torch

    if not torch.cuda.is_available():
        pytest.skip("there is no CUDA card")


@pytest.fixture(scope="session")
def detector():
    return yolov1.Detector()


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    return shapes_dataset(tmp_path_factory.mktemp("data") / "shapes", train=160, val=24, test=24)


@pytest.fixture(scope="session")
def shapes_model(shapes, tmp_path_factory):
    return yolov1.train(shapes, out=tmp_path_factory.mktemp("run"), epochs=10, size=128)
