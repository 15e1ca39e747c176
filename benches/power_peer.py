"""Prints abacusutils' power spectrum of the dark matter in Gadget-2's lcdm_gas_littleendian.dat.

The file's path is the argument. tests/suite/real_files.rs holds the figures.
"""

import sys

import numpy as np
from abacusnbody.analysis.power_spectrum import calc_power
from numpy.typing import NDArray

SIDE = 50000.0
NODES = 32


def dark_matter(path: str) -> NDArray[np.float32]:
    """The positions of type 1. Each block of the file lies between two lengths of 4 bytes."""
    gas, dark = (int(count) for count in np.fromfile(path, "<i4", count=2, offset=4))
    start = 4 + 256 + 4 + 4 + 12 * gas
    return np.fromfile(path, "<f4", count=3 * dark, offset=start).reshape(dark, 3)


def main() -> None:
    # The bin at the Nyquist frequency is left out, as abacusutils counts its plane of z twice.
    edges = (np.arange(NODES // 2) + 0.5) * 2 * np.pi / SIDE
    table = calc_power(
        dark_matter(sys.argv[1]),
        SIDE,
        kbins=edges,
        paste="TSC",
        nmesh=NODES,
        compensated=True,
        interlaced=True,
        poles=[2, 4],
        nthread=1,
    )
    print("modes, k, monopole, quadrupole, hexadecapole")
    for row in table:
        figures = (row["k_avg"], row["power"], *row["poles"])
        print(row["N_mode"], *(f"{figure:.5e}" for figure in figures), sep=", ")


if __name__ == "__main__":
    main()
