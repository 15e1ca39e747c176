"""The random numbers of the benchmarks' inputs."""

import numpy as np
from numpy.typing import NDArray


def uniform(count: int, start: int = 0) -> NDArray[np.float64]:
    """The outputs of SplitMix64 from seed 0, from number `start` on, in [0, 1)."""
    z = np.arange(start + 1, start + count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray((z ^ z >> np.uint64(31)) >> np.uint64(40), dtype=np.float64) / 2**24
