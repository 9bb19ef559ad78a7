"""Names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Pixels = NDArray[np.uint8]  # (height, width, 3), RGB
type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Flags = NDArray[np.bool_]
