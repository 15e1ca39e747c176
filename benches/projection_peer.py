"""Times swiftsimio's `fast` projection on the particles of `corpuscle bench projection`."""

import numpy as np
from plummer import sphere
from swiftsimio.visualisation.projection_backends import backends_parallel, kernels
from timing import median_ms

COUNT = 1 << 24
PIXELS = 2048
WIDTH = 10.0


def main() -> None:
    positions, radii = sphere(COUNT)
    supports = np.cbrt(48 / COUNT) * (1 + radii**2) ** (5 / 6)
    masses = np.full(COUNT, 1 / COUNT, dtype=np.float32)

    x, y = (positions[:, axis] / WIDTH + 0.5 for axis in (0, 1))
    lengths = (supports / WIDTH / kernels.kernel_gamma).astype(np.float32)
    milliseconds, image = median_ms(
        lambda: backends_parallel["fast"](x=x, y=y, m=masses, h=lengths, res=PIXELS), runs=3
    )
    print(f"swiftsimio fast: {milliseconds:.0f} ms, mass in view {image.mean(dtype=float):.5f}")


if __name__ == "__main__":
    main()
