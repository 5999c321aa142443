"""Names for the array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

# numpy's stubs lose track of complex arithmetic, so this admits real arrays too.
Complexes = NDArray[np.inexact[Any]]
