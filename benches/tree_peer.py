"""Times jz-fmm at order 4 on the bodies of `corpuscle bench tree`, the tree's build included.

The optional arguments are the numbers of bodies.
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from jzfmm import FMMConfig, PlummerKernel
from jzfmm.fmm import fast_multipole_method
from jztree.data import PosMass
from numpy.typing import NDArray
from plummer import sphere
from timing import median_ms

SOFTENING = 1e-3
SAMPLES = 2048
SETTINGS = FMMConfig(p=4, kernel=PlummerKernel(softening=SOFTENING))


def direct_sum(positions: NDArray[np.float32], targets: slice) -> NDArray[np.float64]:
    """The accelerations of some of the bodies in f64, for a total mass of 1."""

    def pull(sources: jax.Array, target: jax.Array) -> jax.Array:
        offsets = sources - target[:, None]
        squared = jnp.sum(offsets**2, axis=0) + SOFTENING**2
        return jnp.mean(offsets / (squared * jnp.sqrt(squared)), axis=1)

    with jax.enable_x64():
        sources, compiled = jnp.asarray(positions.T, dtype=jnp.float64), jax.jit(pull)
        return np.array([compiled(sources, at) for at in positions[targets].astype(np.float64)])


def report(count: int) -> None:
    positions = sphere(count)[0].astype(np.float32)
    # One mass for all spares the peer a gather.
    bodies = PosMass(pos=jnp.asarray(positions), mass=jnp.float32(1 / count))
    solve = jax.jit(lambda bodies: fast_multipole_method(bodies, SETTINGS))
    milliseconds, field = median_ms(lambda: jax.block_until_ready(solve(bodies)), runs=21)

    targets = slice(0, count, count // SAMPLES | 1)
    exact = direct_sum(positions, targets)
    misses = np.asarray(field.force())[targets] - exact
    errors = np.linalg.norm(misses, axis=1) / np.linalg.norm(exact, axis=1)
    median, tail = np.percentile(errors, [50, 99])
    print(
        f"tree/{count} peer {milliseconds:.3f} ms   error {median:.2e}   error p99 {tail:.2e}"
        "   jz-fmm, order 4",
        flush=True,
    )


def main() -> None:
    for count in map(int, sys.argv[1:] or (1 << 20, 1 << 24)):
        report(count)


if __name__ == "__main__":
    main()
