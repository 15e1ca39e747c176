"""The parameters and the initial conditions of a universe."""

import math
from typing import NamedTuple

import numpy as np

from . import _native
from ._call import Call, count, number, on_host, positive
from ._kinds import Array


class Cosmology(NamedTuple):
    """ΛCDM without radiation. Curvature makes up what the first two lack of 1.

    >>> PLANCK_2018._replace(omega_matter=0.3, omega_lambda=0.7).sigma_8
    0.8102
    """

    omega_matter: float
    omega_lambda: float
    omega_baryon: float
    hubble_parameter: float
    spectral_index: float
    sigma_8: float


PLANCK_2018 = Cosmology(*_native.PLANCK_2018)


class InitialConditions(NamedTuple):
    """Comoving positions in Mpc/h, peculiar velocities in km/s, and a particle's mass in 10¹⁰ M☉/h."""

    positions: Array
    velocities: Array
    mass: float


class Lattice(NamedTuple):
    cosmology: Cosmology
    spectrum: list[list[float]] | None
    cells: int
    side: float
    redshift: float
    seed: int
    fixed_amplitude: bool
    paired: bool


def scale_factor(redshift: float) -> float:
    if not -1 < (found := number("redshift", redshift)) < math.inf:
        raise ValueError(f"redshift must be finite and above -1, not {redshift}")
    return 1 / (1 + found)


def initial_conditions(
    cells: int,
    box: float,
    redshift: float = 49,
    *,
    cosmology: Cosmology = PLANCK_2018,
    spectrum: tuple[Array, Array] | None = None,
    seed: int = 1,
    fixed_amplitude: bool = False,
    paired: bool = False,
    like: Array | None = None,
    device: str | None = None,
) -> InitialConditions:
    """Returns a lattice of cells³ particles, displaced by Lagrangian perturbations of second order.

    Args:
        box: the side of the periodic cube, in Mpc/h.
        spectrum: k in h/Mpc and the linear P(k) at z = 0; by default Eisenstein and Hu's fit.
        seed: gives the same waves for any number of cells, and on any device.
        fixed_amplitude: gives each wave just the spectrum's amplitude.
        paired: reverses the sign of every wave.
        like: an array whose kind, device and precision the results take; by default NumPy's float32.
        device: "cpu", "cuda" or "cuda:N". By default that array's GPU, or else any.

    >>> start = initial_conditions(8, box=100)
    >>> start.positions.shape, round(start.mass)
    ((512, 3), 16859)
    """
    call = Call(device, like=np.zeros(0, np.float32) if like is None else like)
    table = (
        None
        if spectrum is None
        else [on_host("spectrum", part).ravel().tolist() for part in spectrum]
    )
    if table is not None and len(table) != 2:
        raise ValueError("spectrum must be two arrays, k and P(k)")
    lattice = Lattice(
        cosmology,
        table,
        count("cells", cells, least=2),
        positive("box", box),
        number("redshift", redshift),
        count("seed", seed, least=0),
        bool(fixed_amplitude),
        bool(paired),
    )
    results = call.empty(lattice.cells**3, 3), call.empty(lattice.cells**3, 3)
    mass = _native.initial_conditions(call.session, lattice, call.lend_all(*results))
    return InitialConditions(call.kind.finish(results[0]), call.kind.finish(results[1]), mass)
