"""What a user can ask of a run. This module does not need PyTorch."""

from dataclasses import dataclass
from numbers import Real

from yolov1.core.errors import YoloError

_WHOLE_NUMBERS = ("epochs", "size", "grid", "boxes", "batch", "seed")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Whatever is None is chosen from the data and the machine."""

    minutes: float | None = None
    """The length of the whole run, validation and export included."""
    epochs: int | None = None
    network: str | None = None
    """`default`, `large`, one of the paper's networks, a timm backbone's name, or a `.cfg` file."""
    recipe: str | None = None
    """`default` or `paper`."""
    init: str | None = None
    """A model, a classifier from `pretrain` or Darknet `.weights` to start from."""
    teacher: str | None = None
    """The timm name of a pretrained network whose features the detector also learns."""
    split: str | None = None
    seed: int | None = None
    size: int | None = None
    """The side of the network's input in pixels."""
    grid: int | None = None
    """The paper's S."""
    boxes: int | None = None
    """The paper's B."""
    batch: int | None = None
    lr: float | None = None
    augment: bool | None = None

    def __post_init__(self) -> None:
        for name in ("minutes", "lr", *_WHOLE_NUMBERS):
            kind: type = int if name in _WHOLE_NUMBERS else float
            if (value := getattr(self, name)) is None:
                continue
            if not isinstance(value, Real) or (kind is int and value % 1 != 0):
                raise YoloError(f"{name} must be of type {kind.__name__}, not {value!r}")
            object.__setattr__(self, name, kind(value))  # JSON takes none of NumPy's numbers
        if self.minutes is not None and self.epochs is not None:
            raise YoloError("give minutes or epochs, not both")
        for name in ("minutes", "epochs", "size", "grid", "boxes", "batch", "lr"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1e9:
                raise YoloError(f"{name} must be above 0 and below a billion, not {value}")
        if self.seed is not None and not 0 <= self.seed < 2**63:
            raise YoloError(f"seed must be 0 or more and below 2**63, not {self.seed}")
        if self.recipe not in (None, "default", "paper"):
            raise YoloError(f"unknown recipe '{self.recipe}'; expected default or paper")
