"""Times abacusutils' TSC on the particles of `corpuscle bench deposit/tsc`.

The optional argument is the number of nodes a side. NUMBA_NUM_THREADS sets the threads.
"""

import sys
import time

import numba
import numpy as np
from abacusnbody.analysis.tsc import tsc_parallel
from numpy.typing import NDArray
from splitmix import uniform


def random_positions(side: int) -> NDArray[np.float32]:
    """Drawn a plane's worth at a time, to keep the 64-bit temporaries small."""
    numbers = np.empty((side, 3 * side**2), dtype=np.float32)
    for index, row in enumerate(numbers):
        row[:] = uniform(row.size, start=index * row.size)
    return numbers.reshape(-1, 3)


def main() -> None:
    side = int(sys.argv[1]) if len(sys.argv) > 1 else 512
    positions = random_positions(side)
    mesh = np.empty((side,) * 3, dtype=np.float32)

    def milliseconds(stripes: int | None, sort: bool) -> float:
        # In the peer's favor, neither zeroing the mesh nor wrapping is timed.
        mesh.fill(0)
        start = time.perf_counter()
        tsc_parallel(positions, mesh, 1.0, wrap=False, npartition=stripes, sort=sort)
        return 1e3 * (time.perf_counter() - start)

    # Its documentation suggests finer stripes than its default, and sorting.
    finest = side // 2 if side % 4 == 0 else side // 6 * 2
    milliseconds(finest, False)  # compiles
    for stripes, sort in [(finest, False), (None, False), (side // 8 * 2, False), (finest, True)]:
        best = min(milliseconds(stripes, sort) for _ in range(2))
        print(
            f"abacusutils tsc, npartition={stripes}, sort={sort}: {best:.0f} ms "
            f"on {numba.get_num_threads()} threads, mass kept {mesh.mean(dtype=float):.7f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
