"""Darknet's `.cfg` text, as a list of sections."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from yolov1.core.errors import YoloError

_ALIASES = {"network": "net", "conv": "convolutional", "max": "maxpool", "conn": "connected"}


@dataclass
class Section:
    kind: str
    options: dict[str, object] = field(default_factory=dict)
    line: int = 0

    def error(self, message: str) -> YoloError:
        return YoloError(f"line {self.line}: [{self.kind}] {message}")

    def integer(self, key: str, default: int | None = None, least: int = 1) -> int:
        text = str(self.options.get(key, default))
        if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) >= least):
            stated = f"not {text:.20}" if key in self.options else "and is missing"
            raise self.error(f"{key} must be a whole number from {least} to 999999999, {stated}")
        return int(text)

    def switch(self, key: str) -> bool:
        return self.integer(key, 0, least=0) > 0


def parse_cfg(text: str) -> list[Section]:
    sections: list[Section] = []
    for number, raw in enumerate(text.splitlines(), start=1):
        line = "".join(raw.partition("#")[0].split())
        if not line or line.startswith(";"):
            continue
        if line.startswith("[") and line.endswith("]"):
            sections.append(Section(_ALIASES.get(line[1:-1], line[1:-1]), line=number))
        elif "=" in line and sections:
            key, _, value = line.partition("=")
            sections[-1].options.setdefault(key, value)  # Darknet takes the first
        else:
            raise YoloError(f"line {number}: expected [section] or key=value, not {line:.40}")
    if len(sections) < 2 or sections[0].kind != "net":
        raise YoloError("not a Darknet .cfg, which has a [net] section and then layers")
    return sections


def render_cfg(sections: Iterable[Section]) -> str:
    return "\n".join(
        f"[{section.kind}]\n"
        + "".join(f"{key}={value}\n" for key, value in section.options.items())
        for section in sections
    )
