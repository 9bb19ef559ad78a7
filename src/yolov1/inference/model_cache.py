"""What is made from a model file, kept between processes: making it is most of a short job.

OpenVINO's own cache writes its files in place and never removes one.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from yolov1.core.errors import YoloError
from yolov1.core.files import write_file

_ENTRIES_OF_A_KIND = 8
_CHECKSUM_BYTES = 32


class ModelCache:
    def __init__(self, model: bytes) -> None:
        self._model_checksum = _checksum(model)

    def load(self, kind: str, key: object = None) -> bytes | None:
        """None if it is missing or damaged."""
        with suppress(OSError):
            stored = self._path(kind, key).read_bytes()
            if stored[:_CHECKSUM_BYTES] == _checksum(content := stored[_CHECKSUM_BYTES:]):
                return content
        return None

    def store(self, content: bytes, kind: str, key: object = None) -> None:
        with suppress(OSError, YoloError):  # without a writable cache, only the start is slower
            write_file(path := self._path(kind, key), _checksum(content) + content)
            entries = sorted(path.parent.glob(f"*.{kind}"), key=os.path.getmtime)
            for old in entries[:-_ENTRIES_OF_A_KIND]:
                old.unlink()

    def _path(self, kind: str, key: object) -> Path:
        name = _checksum(repr((self._model_checksum, key)).encode()).hex()[:32]
        return platformdirs.user_cache_path("yolov1") / f"{name}.{kind}"


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
