"""The Plummer sphere of the benchmarks: scale radius 1, cut at 10."""

import numpy as np
from numpy.typing import NDArray
from splitmix import uniform


def sphere(count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Positions and radii."""
    mass, height, turn = uniform(3 * count).reshape(count, 3).T
    root = np.cbrt((mass + 2.0**-25) * 0.985185)
    radius, cosine = root / np.sqrt(1 - root**2), 2 * height - 1
    ring, angle = radius * np.sqrt(1 - cosine**2), 2 * np.pi * turn
    return np.stack([ring * np.cos(angle), ring * np.sin(angle), radius * cosine], axis=1), radius
