"""Times individual steps against the shared step of the same energy error, on a halo with a cusp.

python cusp.py [BODIES] [END]
"""

import sys
import time

import numpy as np
from numpy.typing import NDArray

import corpuscle

Array = NDArray[np.float64]

SOFTENING = 1e-3


def jaffe(bodies: int) -> tuple[Array, Array]:
    """ρ ∝ 1/(r² (1 + r)²) out to r = 100 with G = M = 1, and the velocities of Jeans's equation."""
    random = np.random.default_rng(1)
    within = random.uniform(0, 100 / 101, (bodies, 1))
    r, directions = within / (1 - within), random.normal(size=(bodies, 3))
    variance = 0.5 - 2 * r - 9 * r**2 - 6 * r**3 + 6 * (r * (1 + r)) ** 2 * np.log1p(1 / r)
    positions = r * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return positions, np.sqrt(variance) * random.normal(size=(bodies, 3))


def run(halo: list[NDArray[np.float32]], end: float, steps: int | None) -> tuple[float, float]:
    """The seconds and the relative change of energy, with so many shared steps or with individual ones."""
    arguments = (halo[0], halo[1], 1 / len(halo[0]))
    simulation = (
        corpuscle.AdaptiveNBody(*arguments, SOFTENING)
        if steps is None
        else corpuscle.NBody(*arguments, end / steps, SOFTENING)
    )
    before, start = simulation.conserved().energy, time.perf_counter()
    if isinstance(simulation, corpuscle.AdaptiveNBody):
        simulation.advance_to(end, progress=False)
    else:
        simulation.advance(steps or 0, progress=False)
    error = abs(simulation.conserved().energy / before - 1)
    seconds = time.perf_counter() - start
    print(f"{steps or 'individual':>10} steps {seconds:8.2f} s   error {error:.1e}", flush=True)
    return seconds, error


def main(bodies: int, end: float) -> None:
    halo = [array.astype(np.float32) for array in jaffe(bodies)]
    individual, allowed = run(halo, end, None)
    steps, too_coarse = 256, 0.0
    while (shared := run(halo, end, steps))[1] > allowed:
        steps, too_coarse = round(steps * 2**0.5), shared[0]
    print(f"the gain is between {too_coarse / individual:.1f} and {shared[0] / individual:.1f}")


if __name__ == "__main__":
    given = sys.argv[1:]
    main(int(given[0]) if given else 2**22, float(given[1]) if given[1:] else 0.25)
