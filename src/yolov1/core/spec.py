"""The description that travels inside every model file."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self

from yolov1.core import limits
from yolov1.core.errors import YoloError, reason
from yolov1.core.voting import RULES, Voting

FORMAT_VERSION = 3
METADATA_KEY = "yolov1"
CELL_PX = 16  # in the default design; a Darknet network states its grid

Encoding = Literal["bounded", "linear"]
Resize = Literal["stretch", "stretch-corners"]


@dataclass(frozen=True)
class ModelSpec:
    """All that is needed to rebuild a network and to run it."""

    network: str
    class_names: tuple[str, ...]
    input_size: tuple[int, int]
    """Width and height in pixels."""
    grid: tuple[int, int]
    """Columns and rows."""
    boxes_per_cell: int = 2
    backbone: str | None = None
    """A timm model's name."""
    cfg: str | None = None
    """Darknet layers, after the backbone if there is one. Without them, the default neck."""
    encoding: Encoding = "bounded"
    """How raw outputs become a prediction; "linear" is the paper's way."""
    resize: Resize = "stretch"
    """Antialiased bilinear, or Darknet's bilinear with aligned corners."""
    conf: float = 0.3
    iou: float = 0.45
    full_vote: int = 0
    """In box voting, the cells whose votes make a full score; 0 for no voting."""
    soft_iou: float | None = None
    """With voting, boxes may overlap up to this instead of `iou`, at the cost of a lower score."""
    voting_rules: int = 1
    """Which of `voting.RULES`."""
    classifier: bool = False
    """True for what `pretrain` makes: the start of a detector, which finds no boxes itself."""

    def __post_init__(self) -> None:
        sides, most_px = self.input_size + self.grid, limits.INPUT_SIDE_PX
        rules = {
            f"there must be 1 to {limits.CLASSES:,} classes, each with a name": (
                0 < len(self.class_names) <= limits.CLASSES
                and all(isinstance(name, str) for name in self.class_names)
            ),
            f"input size and grid must be 1 to {most_px} a side": (
                len(self.input_size) == len(self.grid) == 2
                and all(isinstance(side, int) and 0 < side <= most_px for side in sides)
            ),
            f"there must be 1 to {limits.BOXES_PER_CELL} boxes a cell": (
                isinstance(self.boxes_per_cell, int)
                and 0 < self.boxes_per_cell <= limits.BOXES_PER_CELL
            ),
            "conf and iou must lie between 0 and 1": all(
                0 <= value <= 1 for value in (self.conf, self.iou, self.largest_iou)
            ),
            "the full vote must be a count of cells": (
                isinstance(self.full_vote, int) and 0 <= self.full_vote <= most_px**2
            ),
            "a backbone or Darknet layers must be given": (
                bool(self.backbone or self.cfg)
                and all(isinstance(text, str | None) for text in (self.backbone, self.cfg))
            ),
            "unknown encoding, resizing or voting rules": (
                self.encoding in ("bounded", "linear")
                and self.resize in ("stretch", "stretch-corners")
                and self.voting_rules in RULES
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise YoloError(rule)

    @property
    def voting(self) -> Voting | None:
        if not self.full_vote:
            return None
        rules = RULES[self.voting_rules]
        return Voting(self.full_vote, self.grid, rules, soft=self.soft_iou is not None)

    @property
    def largest_iou(self) -> float:
        return self.soft_iou or self.iou

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | None, source: Path) -> Self:
        if text is None:
            raise YoloError(f"{source}: another tool's model; it has no yolov1 description")
        if len(text) > limits.DESCRIPTION_BYTES:
            raise YoloError(f"{source}: its description is past {limits.DESCRIPTION_BYTES:,} bytes")
        try:
            fields: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in json.loads(text).items()
            }
            version = fields.pop("format_version")
            if version == 1:  # the encoding implied the voting
                fields["full_vote"] = 0 if fields.get("encoding") == "linear" else 5
            if version in (1, 2, FORMAT_VERSION):
                return cls(**fields)
        except (
            YoloError,
            ValueError,
            TypeError,
            KeyError,
            AttributeError,
            RecursionError,
        ) as error:
            raise YoloError(f"{source}: damaged model description ({reason(error)})") from error
        raise YoloError(
            f"{source}: has format version {version}, and this yolov1 reads up to version "
            f"{FORMAT_VERSION}; upgrade yolov1"
        )
