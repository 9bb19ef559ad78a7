"""Compiled models, kept between processes: compiling takes longer than all else in a short job.

OpenVINO's own cache writes its files in place and never removes one.
"""

import hashlib
import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from yolov1.core.errors import YoloError
from yolov1.core.files import write_file

_LARGEST_MODEL_BYTES = 32 * 2**20
_ENTRIES = 8


def digest_of(model_file: Path) -> str | None:
    """None for a model too large to cache."""
    if model_file.stat().st_size > _LARGEST_MODEL_BYTES:
        return None
    return hashlib.sha256(model_file.read_bytes()).hexdigest()


def compile_model(core: Any, model: Any, digest: str | None, settings: dict[str, Any]) -> Any:
    if digest is None:
        return core.compile_model(model, "CPU", settings)
    machine = (
        core.get_versions("CPU")["CPU"].build_number,
        core.get_property("CPU", "FULL_DEVICE_NAME"),
        os.environ.get("ONEDNN_MAX_CPU_ISA"),
    )
    key = hashlib.sha256(repr((digest, settings, machine)).encode()).hexdigest()
    path = platformdirs.user_cache_path("yolov1") / f"{key[:32]}.compiled"
    with suppress(OSError, RuntimeError):
        content = path.read_bytes()
        if content[:32] == hashlib.sha256(content[32:]).digest():
            return core.import_model(io.BytesIO(content[32:]), "CPU", settings)

    compiled = core.compile_model(model, "CPU", settings)
    with suppress(OSError, YoloError):  # without a writable cache, only the start is slower
        content = compiled.export_model().getvalue()
        write_file(path, hashlib.sha256(content).digest() + content)
        for old in sorted(path.parent.glob("*.compiled"), key=os.path.getmtime)[:-_ENTRIES]:
            old.unlink()
    return compiled
