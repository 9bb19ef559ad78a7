import csv
import errno
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import load_file

import yolov1
from tests.support import SHAPES, TINY_CFG, picture, shapes_dataset, shapes_scene, voc_xml, write
from yolov1 import Detector, YoloError
from yolov1.core.boxes import iou
from yolov1.core.model_paths import ASSETS
from yolov1.training import loop
from yolov1.training.data import read_training_data
from yolov1.training.network_choice import choose_network
from yolov1.training.run_folder import open_run, remember
from yolov1.training.settings import Settings
from yolov1.training.starting_weights import starting_network


@pytest.fixture
def tiny(tmp_path):
    """A network that trains and exports in a moment."""
    return write(tmp_path / "tiny.cfg", TINY_CFG)


def metrics(run):
    with (run / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


def assert_same_weights(first, second):
    torch.testing.assert_close(
        *(load_file(run / "model.safetensors") for run in (first, second)), atol=0, rtol=0
    )


def test_a_trained_model_finds_shapes_in_unseen_pictures(shapes, shapes_model):
    assert yolov1.evaluate(shapes, model=shapes_model, split="test").voc_map > 0.9
    image, objects = shapes_scene(np.random.default_rng(12345))
    found = Detector(shapes_model)(image)
    for name, box in objects:
        assert found.names[iou(np.array(box), found.xyxy).argmax()] == name


def test_a_runs_folder(shapes, shapes_model):
    expected = "batch.jpg checkpoint.safetensors curves.png metrics.csv model.onnx "
    expected += "model.safetensors run-settings.json validation.jpg"
    assert sorted(file.name for file in shapes_model.iterdir()) == expected.split()
    rows = metrics(shapes_model)
    assert len(rows) == 10
    assert float(rows[-1]["loss"]) < float(rows[0]["loss"])
    best = yolov1.evaluate(shapes, model=shapes_model).best_conf
    for name in ("model.onnx", "model.safetensors"):
        assert Detector(shapes_model / name).conf == pytest.approx(best, abs=1e-3)


def test_the_backbone_learns_but_keeps_its_batch_norm_statistics(shapes_model):
    before, after = (load_file(model / "model.safetensors") for model in (ASSETS, shapes_model))
    changed = [name for name in after if not after[name].equal(before[name].to(after[name]))]
    statistics = [name for name in changed if ".running_" in name]
    assert {name.partition(".")[0] for name in changed} == {"backbone", "neck"}
    assert {name.partition(".")[0] for name in statistics} == {"neck"}


@pytest.mark.parametrize("classes", [1, 200])
def test_five_pictures_and_any_number_of_classes_give_a_model(cli, tmp_path, classes):
    data = shapes_dataset(tmp_path / "d", "yolo", [f"c{n}" for n in range(classes)], train=5)
    result = cli("train", data, "--epochs", 2, "--size", 64, "--batch", 3)
    assert result.status == 0
    assert "--model runs/d" in result.err
    assert len(Detector(tmp_path / "runs" / "d").class_names) == classes
    assert np.isfinite(float(metrics(tmp_path / "runs" / "d")[-1]["loss"]))


def test_data_sets_join_by_class_name_and_test_is_never_read(tmp_path):
    first = shapes_dataset(tmp_path / "a", "yolo", train=4, val=2, test=1)
    second = shapes_dataset(tmp_path / "b", "coco", ("Wedge", "ring", "disc"), train=9, test=1)
    write(first / "test" / "7.txt", "damaged")
    write(second / "test" / "_annotations.coco.json", "damaged")
    data = read_training_data([first, second], "train")
    assert data.class_names == (*SHAPES, "ring")
    alone = read_training_data([second], "train")
    for joined, own in zip(data.train[4:], alone.train, strict=True):
        assert [data.class_names[n] for n in joined.class_ids] == [
            alone.class_names[n].lower() for n in own.class_ids
        ]
    with pytest.raises(YoloError, match="never reads the test split"):
        read_training_data([first], "test")


def test_split_folders_given_side_by_side_are_not_all_trained_on(shapes):
    for other in (shapes / "train", shapes):
        with pytest.raises(YoloError, match="is a 'test' split"):
            read_training_data([shapes / "test", other], "train")


def test_validation_leaves_out_what_is_trained_on(tmp_path):
    shapes_dataset(tmp_path, train=2, val=2)
    shutil.copy(tmp_path / "train" / "1.png", tmp_path / "val" / "3.png")
    assert [sample.image.name for sample in read_training_data([tmp_path], "train").val] == [
        "4.png"
    ]


def test_the_papers_recipe_learns_and_logs_its_five_terms(shapes, tiny, tmp_path):
    run = yolov1.train(
        shapes, out=tmp_path / "run", network=tiny, epochs=6, batch=16, lr=1e-3, tensorboard=True
    )
    first, *_, last = metrics(run)
    assert {name for name in last if name.startswith("loss_")} == {
        f"loss_{term}" for term in ("xy", "wh", "object", "no_object", "class")
    }
    assert float(last["loss"]) < float(first["loss"]) / 2
    assert any((run / "tensorboard").iterdir())
    assert yolov1.export(run, tmp_path / "out.weights").stat().st_size > 200_000


@torch.no_grad()
def test_a_run_without_the_callers_gradients_and_with_a_batch_of_several_epochs(tiny, tmp_path):
    data = shapes_dataset(tmp_path / "d", train=2, val=1)
    run = yolov1.train(data, out=tmp_path / "run", network=tiny, epochs=6, batch=4)
    assert [row["epoch"] for row in metrics(run)] == ["2", "4", "6"]


def test_a_folder_is_never_overwritten_and_a_resumed_run_must_be_the_same(tiny, tmp_path):
    data = shapes_dataset(tmp_path / "d", train=6)
    run = yolov1.train(data, out=tmp_path / "run", network=tiny, epochs=1)
    with pytest.raises(YoloError, match="already holds a run"):
        yolov1.train(data, out=run)
    with pytest.raises(YoloError, match="is not empty"):
        yolov1.train(data, out=data)
    with pytest.raises(YoloError, match="has epochs = 1, not 5"):
        yolov1.train(data, out=run, epochs=5, resume=True)
    for number in range(1, 7):
        write(data / "train" / f"{number}.xml", voc_xml([("disc", (0, 0, 9, 9))], (160, 120)))
    with pytest.raises(YoloError, match="labels have changed"):
        yolov1.train(data, out=run, resume=True)
    (run / "checkpoint.safetensors").unlink()
    with pytest.raises(YoloError, match="this run is finished"):
        yolov1.train(data, out=run, resume=True)


@pytest.mark.parametrize("missing", ["openvino", "nncf"])
def test_a_run_that_cannot_make_int8_ends_in_float32(cli, shapes, tiny, monkeypatch, missing):
    monkeypatch.setitem(sys.modules, missing, None)
    result = cli("train", shapes, "--network", tiny, "--epochs", 1, "--out", "run")
    assert result.status == 0
    assert "model.onnx stays in float32" in result.err
    assert "QuantizeLinear" not in {n.op_type for n in onnx.load("run/model.onnx").graph.node}
    assert cli("eval", shapes, "--model", "run").status == 0
    alone = cli("eval", shapes, "--model", "run/model.onnx")
    assert ("pip install openvino" in alone.err) == (missing == "openvino")


def test_a_diverging_run_stops_and_keeps_a_sound_checkpoint(shapes, tiny, tmp_path):
    with pytest.raises(YoloError, match="no longer finite"):
        yolov1.train(shapes, out=tmp_path / "run", network=tiny, epochs=50, batch=4, lr=1e6)
    assert all(
        t.isfinite().all() for t in load_file(tmp_path / "run" / "checkpoint.safetensors").values()
    )


def test_after_ctrl_c_the_default_recipe_resumes_as_an_unbroken_run(cli, tmp_path, monkeypatch):
    def step_or_interrupt(trainer, done):
        if trainer.progress.step == 4:
            raise KeyboardInterrupt
        step(trainer, done)

    arguments = (
        "train",
        shapes_dataset(tmp_path / "d", train=12),
        "--epochs",
        3,
        "--size",
        64,
        "--batch",
        4,
    )
    cli(*arguments, "--out", "unbroken")
    step = loop.Trainer.step
    with monkeypatch.context() as patch:
        patch.setattr(loop.Trainer, "step", step_or_interrupt)
        assert "--resume" in cli(*arguments, "--out", "broken").err
    assert "from the checkpoint" in cli(*arguments, "--out", "broken", "--resume").err
    assert_same_weights(tmp_path / "unbroken", tmp_path / "broken")


@pytest.mark.parametrize("mishap", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_save_that_breaks_off_loses_nothing(cli, shapes, tiny, tmp_path, monkeypatch, mishap):
    def write_or_fail(path, content):
        if "checkpoint" in path.name and (tmp_path / "broken" / "checkpoint.safetensors").exists():
            write_bytes(path, content[:999])
            raise mishap
        write_bytes(path, content)

    arguments = ("train", shapes, "--network", tiny, "--epochs", 1, "--batch", 16, "--lr", 0.001)
    write_bytes = Path.write_bytes
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_or_fail)
        assert cli(*arguments, "--out", "broken").status != 0
    assert "from the checkpoint" in cli(*arguments, "--out", "broken", "--resume").err
    cli(*arguments, "--out", "unbroken")
    assert_same_weights(tmp_path / "unbroken", tmp_path / "broken")


def test_a_run_passes_over_damage_and_leaves_its_data_set_alone(cli, tiny, tmp_path, monkeypatch):
    data = shapes_dataset(tmp_path / "données 猫", train=6, val=3)
    for damaged in (data / "train" / "1.png", data / "val" / "7.png"):
        write(damaged, damaged.read_bytes()[:999])
    before = sorted(data.rglob("*"))
    monkeypatch.chdir(data)
    trained = cli("train", ".", "--network", tiny, "--epochs", 1)
    scored = cli("eval", ".", "--model", tmp_path / "runs" / data.name)
    assert "1.png: image file is truncated" in trained.err
    assert "7.png: image file is truncated" in scored.err
    assert "on 3 pictures" in scored.out
    assert trained.status == scored.status == 1
    assert sorted(data.rglob("*")) == before


def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(shapes, tiny, tmp_path):
    # Saving after every step, the run spends much of its time inside a save.
    script = "from yolov1.training import loop; loop._SAVING_SHARE = 1e9; import yolov1.__main__"
    options = ["--network", tiny, "--epochs", "15", "--batch", "4", "--lr", "0.001", "--resume"]
    checkpoint, rng = tmp_path / "killed" / "checkpoint.safetensors", random.Random(0)
    for _ in range(3):
        saved = checkpoint.exists() and checkpoint.stat().st_mtime_ns
        with subprocess.Popen(
            [sys.executable, "-c", script, "train", shapes, "--out", checkpoint.parent, *options]
        ) as run:
            while saved == (checkpoint.exists() and checkpoint.stat().st_mtime_ns):
                assert run.poll() is None
                time.sleep(0.01)
            time.sleep(rng.uniform(0, 0.3))
            run.kill()
    assert not (checkpoint.parent / "model.safetensors").exists()
    for name in ("killed", "unbroken"):
        yolov1.train(
            shapes, out=tmp_path / name, network=tiny, epochs=15, batch=4, lr=0.001, resume=True
        )
    assert_same_weights(tmp_path / "killed", tmp_path / "unbroken")


def test_two_processes_train_one_model(shapes, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    command = [*torchrun, "-m", "yolov1", "train", shapes, "--epochs", "4", "--size", "128"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Saved in") == 1
    (run,) = (tmp_path / "runs").iterdir()
    assert yolov1.evaluate(shapes, model=run, split="test").voc_map > 0.9
    again = subprocess.run([*command, "--out", run], cwd=tmp_path, capture_output=True, text=True)
    assert "already holds a run" in again.stderr
    assert "broadcast_object_list" not in again.stderr


def test_minutes_end_a_run_whose_schedule_is_complete(shapes, tiny, tmp_path, monkeypatch):
    shares, step = [], loop.Trainer.step
    monkeypatch.setattr(
        loop.Trainer, "step", lambda self, done: (shares.append(done), step(self, done))
    )
    run = yolov1.train(shapes, out=tmp_path / "run", network=tiny, minutes=0.1, batch=4, lr=1e-3)
    assert shares[0] == 0
    assert shares == sorted(shares)
    assert json.loads((run / "run-settings.json").read_text())["settings"]["epochs"] is None


def test_minutes_leave_time_for_what_follows_the_last_step(shapes, tiny, tmp_path, monkeypatch):
    def note(trainer, *_):
        raise InterruptedError(trainer.schedule.seconds)

    monkeypatch.setattr(loop.Trainer, "run", note)
    monkeypatch.setattr("yolov1.training.train._EXPORT_SECONDS", 600)
    with pytest.raises(InterruptedError) as stop:
        yolov1.train(shapes, out=tmp_path / "run", network=tiny, minutes=60)
    assert 2400 < stop.value.args[0] < 3000


def test_a_pretrained_classifier_starts_a_detector(cli, tmp_path):
    for number in range(60):
        colour = np.eye(3, dtype=int)[number % 3] * (130 + 2 * number)
        picture(
            tmp_path / "colours" / "rgb"[number % 3] / f"{number}.png",
            colour=tuple(colour.tolist()),
        )
    result = cli(
        "pretrain", "colours", "--network", "yolov1-tiny", "--out", "c", "--size", 64, "--epochs", 4
    )
    assert result.status == 0
    assert float(metrics(tmp_path / "c")[-1]["top1"]) > 0.9
    assert "a classifier, not a detector" in cli("detect", "colours", "--model", "c").err

    spec, _ = choose_network(Settings(init="c"), SHAPES, 0)
    weights, pretrained = (
        starting_network(spec, "c")[0].state_dict(),
        load_file(tmp_path / "c" / "model.safetensors"),
    )
    assert spec.input_size == (448, 448)
    assert all(
        weights[f"layers.{n}.weight"].equal(pretrained[f"layers.{n}.weight"])
        for n in range(0, 13, 2)
    )


def test_runs_are_named_for_their_data_set_and_numbered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = write(tmp_path / "cells" / "annotations" / "train.json", "{}")
    for name in ("cells", "cells-2", "cells-3"):
        folder, _ = open_run(None, labels, Settings(), resume=False)
        assert folder == Path("runs", name)
        write(folder / "run-settings.json", '{"settings": {}}')
    assert open_run(None, labels, Settings(), resume=True)[0] == Path("runs", "cells-3")
    for name in ("cells-2", "cells-3"):  # as if the first had been deleted, and its name reused
        os.utime(Path("runs", name, "run-settings.json"), (0, 0))
    remember(
        Path("runs", "cells-2024"), tmp_path / "cells-2024" / "a.json", Settings(), (), [], False
    )
    assert open_run(None, labels, Settings(), resume=True)[0] == Path("runs", "cells")


def test_a_run_resumes_without_the_file_that_it_started_from(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("yolov1.training.train._deliver", lambda *_: None)
    data, cfg = shapes_dataset(tmp_path / "d", train=6), shutil.copy(tiny, tmp_path / "gone.cfg")
    run = yolov1.train(data, out=tmp_path / "run", network=cfg, epochs=np.int64(1), batch=2.0)
    cfg.unlink()
    assert yolov1.train(data, out=run, resume=True) == run
    with pytest.raises(YoloError, match="a checkpoint, not a model"):
        yolov1.train(data, out=tmp_path / "next", init=run / "checkpoint.safetensors")


def test_resuming_is_not_advised_before_the_run_has_begun(cli, shapes, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("yolov1.training.train.starting_network", interrupt)
    result = cli("train", shapes)
    assert (result.status, "--resume" in result.err) == (130, False)


def test_runs_in_threads_take_turns(monkeypatch):
    def run(*_):
        events.append("start")
        time.sleep(0.05)
        events.append("end")

    events = []
    monkeypatch.setattr("yolov1.training.train.train_detector", run)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(yolov1.train, "ab"))
    assert events == ["start", "end"] * 2
