"""How every feature kernel is compiled: on first use, once per installation, and free of the GIL."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# No fastmath: it would let the compiler reorder sums by an array's length, and drop the tests for NaN.
kernel = njit(cache=True, nogil=True, error_model="numpy")
