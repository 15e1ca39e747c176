"""Particle computations on the GPU, or on the CPU where there is none.

Each call takes NumPy arrays, lists, or the arrays of CuPy, PyTorch or JAX, and answers in the kind
of its first array, on the same device. It computes in float32 if its arrays of floats all are.

>>> import corpuscle
>>> acceleration, potential = corpuscle.gravity([[0, 0, 0], [2, 0, 0]], masses=[4, 1])
>>> acceleration[1].round(6).tolist(), potential.round(6).tolist()
([-1.0, 0.0, 0.0], [-0.5, -2.0])
"""

from ._block_steps import AdaptiveNBody, Universe
from ._cosmology import PLANCK_2018, Cosmology, InitialConditions, initial_conditions
from ._devices import CorpuscleWarning, device_name, free_memory, set_memory_limit
from ._galaxy import Map, Profile
from ._gravity import gravity
from ._maps import mandelbrot, project
from ._mesh import Spectrum, deposit, gather, power_spectrum
from ._molecules import Measurement, Minimum, MolecularDynamics
from ._native import VERSION as __version__
from ._searches import NeighborList, Pairs, groups, nearest, neighbors, smoothing_lengths
from ._simulations import Conserved, NBody
from ._snapshot import Particles, Snapshot, load

__all__ = [
    "PLANCK_2018",
    "AdaptiveNBody",
    "Conserved",
    "CorpuscleWarning",
    "Cosmology",
    "InitialConditions",
    "Map",
    "Measurement",
    "Minimum",
    "MolecularDynamics",
    "NBody",
    "NeighborList",
    "Pairs",
    "Particles",
    "Profile",
    "Snapshot",
    "Spectrum",
    "Universe",
    "__version__",
    "deposit",
    "device_name",
    "free_memory",
    "gather",
    "gravity",
    "groups",
    "initial_conditions",
    "load",
    "mandelbrot",
    "nearest",
    "neighbors",
    "power_spectrum",
    "project",
    "set_memory_limit",
    "smoothing_lengths",
]
