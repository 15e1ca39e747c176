"""Draws the picture of `corpuscle bench run/project` with h5py, swiftsimio and Matplotlib.

Its arguments are the snapshot and the picture. Time the whole process, as for the command.
"""

import sys

import h5py
import numpy as np
from matplotlib.image import imsave
from swiftsimio.visualisation.projection_backends import backends_parallel, kernels

PIXELS = 2048


def main() -> None:
    snapshot, picture = sys.argv[1:]
    with h5py.File(snapshot) as file:
        gas, side = file["PartType0"], file["Header"].attrs["BoxSize"]
        positions = gas["Coordinates"][:] / side
        lengths = gas["SmoothingLength"][:] / (side * kernels.kernel_gamma)
        masses = gas["Masses"][:]
    image = backends_parallel["fast"](
        x=positions[:, 0],
        y=positions[:, 1],
        m=masses.astype(np.float32),
        h=lengths.astype(np.float32),
        res=PIXELS,
        box_x=1.0,
        box_y=1.0,
    )
    imsave(picture, np.log10(image.T), cmap="inferno", origin="lower")
    print(f"swiftsimio: share of the mass in view {image.mean(dtype=float) / masses.sum():.5f}")


if __name__ == "__main__":
    main()
