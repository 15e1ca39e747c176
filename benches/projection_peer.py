"""Times swiftsimio's `fast` projection on the particles of `corpuscle bench projection`.

With a path as its argument, it also writes those particles there as a Gadget-style snapshot.
"""

import statistics
import sys
import time

import h5py
import numpy as np
from numpy.typing import NDArray
from splitmix import uniform
from swiftsimio.visualisation.projection_backends import backends_parallel, kernels

COUNT = 1 << 24
PIXELS = 2048
WIDTH = 10.0


def plummer() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Positions and support radii."""
    mass, height, turn = uniform(3 * COUNT).reshape(COUNT, 3).T
    root = np.cbrt((mass + 2.0**-25) * 0.985185)
    radius, cosine = root / np.sqrt(1 - root**2), 2 * height - 1
    ring, angle = radius * np.sqrt(1 - cosine**2), 2 * np.pi * turn
    positions = np.stack([ring * np.cos(angle), ring * np.sin(angle), radius * cosine], axis=1)
    return positions, np.cbrt(48 / COUNT) * (1 + radius**2) ** (5 / 6)


def main() -> None:
    positions, supports = plummer()
    masses = np.full(COUNT, 1 / COUNT, dtype=np.float32)
    for path in sys.argv[1:]:
        with h5py.File(path, "w") as file:
            file.create_group("Header").attrs["NumFilesPerSnapshot"] = 1
            file["PartType0/Coordinates"] = positions.astype(np.float32)
            file["PartType0/SmoothingLength"] = supports.astype(np.float32)
            file["PartType0/Masses"] = masses

    x, y = (positions[:, axis] / WIDTH + 0.5 for axis in (0, 1))
    lengths = (supports / WIDTH / kernels.kernel_gamma).astype(np.float32)
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        image = backends_parallel["fast"](x=x, y=y, m=masses, h=lengths, res=PIXELS)
        seconds.append(time.perf_counter() - start)
    milliseconds = 1e3 * statistics.median(seconds[1:])
    print(f"swiftsimio fast: {milliseconds:.0f} ms, mass in view {image.mean(dtype=float):.5f}")


if __name__ == "__main__":
    main()
