"""Writes a tilted, turning disk of 2²⁴ gas particles, to time centering and orienting on.

python galaxy.py FILE.hdf5
"""

import sys

import h5py
import numpy as np


def main(path: str, count: int = 2**24) -> None:
    random = np.random.default_rng(1)
    # An exponential disk with a scale radius of 3 kpc.
    radius, angle = random.gamma(2, 3, count), random.uniform(0, 2 * np.pi, count)
    cosine, sine = np.cos(angle), np.sin(angle)
    tilt = np.array([[0.8, 0, -0.6], [0, 1, 0], [0.6, 0, 0.8]])
    positions = np.stack([radius * cosine, radius * sine, random.laplace(0, 0.2, count)], 1)
    velocities = 200 * np.stack([-sine, cosine, 0 * sine], 1)
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(
            MassTable=[1 / count, 0, 0, 0, 0, 0],
            UnitLength_in_cm=3.085678e21,
            UnitMass_in_g=1.989e43,
            UnitVelocity_in_cm_per_s=1e5,
        )
        file["PartType0/Coordinates"] = positions @ tilt + 500
        file["PartType0/Velocities"] = (velocities @ tilt).astype("f4")
        file["PartType0/SmoothingLength"] = (0.02 * np.exp(radius / 9)).astype("f4")


if __name__ == "__main__":
    main(sys.argv[1])
