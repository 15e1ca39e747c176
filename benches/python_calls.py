"""Times repeated calls on CuPy arrays, with the sizes of the rows of `corpuscle bench`."""

from collections.abc import Callable
from functools import partial

import cupy as cp
import numpy as np
from timing import median_ms

import corpuscle


def uniform(*shape: int) -> cp.ndarray:
    return cp.random.default_rng(1).random(shape, dtype=cp.float32)


def report(row: str, call: Callable[[], object]) -> None:
    print(f"{row:20} {median_ms(call, 15)[0]:8.3f} ms", flush=True)


def gravity(bodies: int) -> None:
    positions, masses = uniform(bodies, 3), uniform(bodies)
    for potential, row in [(False, f"gravity/{bodies}"), (True, "with the potential")]:
        call = partial(corpuscle.gravity, potential=potential, method="direct")
        report(row, partial(call, positions, masses, 0.01))


def meshes() -> None:
    positions, field = uniform(512**3, 3), uniform(512, 512, 512)
    report("deposit/random", lambda: corpuscle.deposit(positions, 512, box=1))
    report("gather/random", lambda: corpuscle.gather(field, positions, box=1))


def nearest() -> None:
    positions = uniform(2**24, 3)
    report("knn/periodic", lambda: corpuscle.nearest(positions, 32, box=1))


def batch(systems: int = 256, atoms: int = 512, density: float = 0.08) -> None:
    side = (atoms / density) ** (1 / 3)
    positions, cells = (
        side * uniform(systems * atoms, 3),
        np.tile(side * np.eye(3), (systems, 1, 1)),
    )
    of_atoms = cp.arange(systems * atoms, dtype=cp.int32) // atoms
    report("neighbors/batch", lambda: corpuscle.neighbors(positions, 5.0, cells, True, of_atoms))


if __name__ == "__main__":
    gravity(10240)
    gravity(102400)
    meshes()
    nearest()
    batch()
