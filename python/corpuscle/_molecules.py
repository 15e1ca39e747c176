"""Molecular dynamics."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from . import _devices, _native
from ._call import Call, Cell, cells, count, number, on_host, per_axis, positive
from ._kinds import Array
from ._simulations import _Simulation

Path = str | os.PathLike[str]
Table = tuple[Array, Array]
Pressure = float | Sequence[float | None] | None


class Measurement(NamedTuple):
    """The state of atoms as a whole. There is no pressure in open space."""

    energy: float
    kinetic_energy: float
    potential_energy: float
    temperature: float
    pressure: float | None
    momentum: list[float]
    pressure_tensor: list[list[float]] | None
    volume: float | None
    virial: float


class Minimum(NamedTuple):
    """Where a minimization has ended. `force` is the rms force on an atom."""

    iterations: int
    force: float
    converged: bool


class Model(NamedTuple):
    cell: Cell
    cutoff: float
    masses: list[float]
    lennard_jones: list[tuple[float, float]]
    buckingham: list[float] | None
    morse: list[float] | None
    tables: list[tuple[tuple[int, int], list[float], list[float]]]
    mixing: str
    truncation: str
    tail_corrections: bool
    frozen: list[bool]


class Course(NamedTuple):
    dt: float | None
    temperature: float | None
    langevin: float | None
    rescale: float | None
    friction: float | None
    pressure: list[float | None]
    seed: int


class Files(NamedTuple):
    data: Path
    settings: list[Path]
    ewald_tolerance: float | None
    rigid_water: bool
    fix_hydrogen: bool
    frozen: list[str]
    is_double: bool | None
    will_move: bool


def _optional(name: str, value: float | None) -> float | None:
    return None if value is None else number(name, value)


def _course(pressure: Pressure, seed: int, **numbers: float | None) -> Course:
    given = {name: _optional(name, value) for name, value in numbers.items()}
    if given["langevin"] is not None and given["rescale"] is not None:
        raise ValueError("give langevin or rescale, not both")
    pressures = [] if pressure is None else np.asarray(pressure, object).reshape(-1).tolist()
    if len(pressures) not in (0, 1, 3):
        raise ValueError("pressure must be one number, or one for each axis")
    if pressures and given["langevin"] is None and given["rescale"] is None:
        if given["temperature"] is None:
            raise ValueError("pressure needs a temperature to hold: give rescale or langevin")
        given["rescale"] = given["temperature"]
    along = [_optional("pressure", value) for value in pressures]
    return Course(pressure=along, seed=count("seed", seed, least=0), **given)


def _tables(
    table: Table | Mapping[tuple[int, int], Table] | None, types: int
) -> list[tuple[tuple[int, int], list[float], list[float]]]:
    if table is None:
        return []
    if not isinstance(table, Mapping):
        table = {(a, b): table for a in range(types) for b in range(a, types)}
    return [
        (pair, on_host("table", r).ravel().tolist(), on_host("table", energy).ravel().tolist())
        for pair, (r, energy) in table.items()
    ]


class MolecularDynamics(_Simulation):
    """Atoms with a pair potential, by velocity Verlet, in units where Boltzmann's constant is 1.

    `from_lammps` makes one of a metal or of molecules, in LAMMPS's units.

    Args:
        positions: (N, 3).
        cutoff: where the potential ends.
        cell, pbc: as for `neighbors`, except that a cell is periodic by default.
        velocities: (N, 3). Or `temperature` draws them; by default the atoms start at rest.
        types: (N,), each atom's type, counted from 0.
        masses, epsilon, sigma: one for each type, or one for all. The potential is
            4ε((σ/r)¹² − (σ/r)⁶).
        mixing: "arithmetic" or "geometric", the mean of σ for two types. That of ε is geometric.
        buckingham: A, ρ and C of A exp(−r/ρ) − C/r⁶, for all pairs in place of that potential.
        morse: likewise D, a and r₀ of D(exp(−2a(r − r₀)) − 2 exp(−a(r − r₀))).
        table: likewise ascending distances that reach the cutoff, and the energies at those. Or a
            dict of such tables, with one for each pair of types (a, b).
        truncation: "plain", "shifted" or "force-shifted".
        tail_corrections: adds to energy and pressure what a uniform fluid has beyond the cutoff.
        langevin, rescale: the temperature of either thermostat: Langevin's, or stochastic velocity
            rescaling. `friction` is its rate.
        pressure: what a barostat holds: one number, or one for each axis, where None keeps the
            length. Without a thermostat it rescales to `temperature`.
        frozen: the types whose atoms stay where they are.
        seed: another draws other velocities and other noise.
        device: "cpu", "cuda" or "cuda:N". By default the arrays' GPU, or else any.

    >>> lattice = 1.2 * np.indices((5, 5, 5)).reshape(3, -1).T
    >>> gas = MolecularDynamics(lattice, cutoff=2.5, cell=6, temperature=1, truncation="shifted")
    >>> start = gas.measure().energy
    >>> gas.advance(100)
    >>> abs(gas.measure().energy / start - 1) < 2e-3
    True
    """

    _native: _native.Molecules

    def __init__(
        self,
        positions: Array,
        cutoff: float,
        cell: Array | None = None,
        pbc: Array | None = None,
        *,
        dt: float = 0.005,
        velocities: Array | None = None,
        temperature: float | None = None,
        types: Array | None = None,
        masses: Array = 1.0,
        epsilon: Array = 1.0,
        sigma: Array = 1.0,
        mixing: str = "arithmetic",
        buckingham: tuple[float, float, float] | None = None,
        morse: tuple[float, float, float] | None = None,
        table: Table | Mapping[tuple[int, int], Table] | None = None,
        truncation: str = "plain",
        tail_corrections: bool = False,
        langevin: float | None = None,
        rescale: float | None = None,
        friction: float = 1.0,
        pressure: Pressure = None,
        frozen: Sequence[int] = (),
        seed: int = 1,
        device: str | None = None,
    ) -> None:
        if velocities is not None and temperature is not None:
            raise ValueError("give velocities or temperature, not both")
        if sum(potential is not None for potential in (buckingham, morse, table)) > 1:
            raise ValueError("give only one of buckingham, morse and table")
        call = Call(
            device,
            ["velocities"],
            positions=positions,
            velocities=velocities,
            types=0 if types is None else types,
        )
        rows = call.rows("positions")
        points, kinds = (
            call.on_host("positions", rows, 3),
            call.on_host("types", rows, dtype="int32"),
        )
        speeds = (
            np.zeros_like(points) if velocities is None else call.on_host("velocities", rows, 3)
        )
        if rows and not 0 <= kinds.min() <= kinds.max() < 1024:
            raise ValueError("types must be from 0 to 1023")
        by_type = {"masses": masses, "epsilon": epsilon, "sigma": sigma}
        # Without types, a number for each atom must not pass for one for each type.
        listed = 1 if types is None else max(on_host(*each).size for each in by_type.items())
        number_of_types = max(int(kinds.max(initial=0)) + 1, listed if listed < rows else 1)
        masses, epsilon, sigma = (per_axis(*each, number_of_types) for each in by_type.items())
        if not set(frozen) <= set(range(number_of_types)):
            raise ValueError(f"frozen must list types from 0 to {number_of_types - 1}")
        vectors, periodic = cells(cell, cell is not None if pbc is None else pbc)
        model = Model(
            (vectors.tolist(), periodic.tolist()),
            positive("cutoff", cutoff),
            masses,
            list(zip(epsilon, sigma)),
            None if buckingham is None else per_axis("buckingham", buckingham),
            None if morse is None else per_axis("morse", morse),
            _tables(table, number_of_types),
            str(mixing),
            str(truncation),
            bool(tail_corrections),
            [kind in frozen for kind in range(number_of_types)],
        )
        course = _course(
            pressure,
            seed,
            dt=dt,
            temperature=temperature,
            langevin=langevin,
            rescale=rescale,
            friction=friction,
        )
        super().__init__(
            call, _native.Molecules(call.session, model, course, [points, speeds, kinds])
        )
        self.units, self.ids, self.types = "lj", np.arange(rows), np.array(kinds)
        self.type_names = [str(kind) for kind in range(number_of_types)]

    @classmethod
    def from_lammps(
        cls,
        data: Path,
        settings: Path | Sequence[Path],
        *,
        dt: float | None = None,
        temperature: float | None = None,
        langevin: float | None = None,
        rescale: float | None = None,
        friction: float | None = None,
        pressure: Pressure = None,
        rigid_water: bool = False,
        fix_hydrogen: bool = False,
        frozen: Sequence[str | int] = (),
        ewald_tolerance: float | None = None,
        dtype: str | None = None,
        seed: int = 1,
        device: str | None = None,
    ) -> "MolecularDynamics":
        """Starts as `corpuscle md DATA --settings FILE` does, whose options these are.

        All quantities are in the settings' `units`. The arrays are NumPy's, and the attributes
        `ids`, `types` and `type_names` tell which atom each row is.

        Args:
            data: LAMMPS data, or any other file of atoms.
            settings: one or more files of LAMMPS's commands for the force field.
            dtype: "float32" or "float64". By default the first, unless it would spoil a result.
        """
        if dtype is not None and np.dtype(dtype).name not in ("float32", "float64"):
            raise ValueError(f"dtype must be float32 or float64, not {dtype}")
        files = Files(
            data,
            [settings] if isinstance(settings, str | os.PathLike) else list(settings),
            _optional("ewald_tolerance", ewald_tolerance),
            bool(rigid_water),
            bool(fix_hydrogen),
            [str(kind) for kind in frozen],
            None if dtype is None else np.dtype(dtype).name == "float64",
            will_move=dt != 0,
        )
        course = _course(
            pressure,
            seed,
            dt=dt,
            temperature=temperature,
            langevin=langevin,
            rescale=rescale,
            friction=friction,
        )
        native, read = _native.Molecules.read(_devices.session(device), files, course)
        _devices.warn(read["notes"])
        like = np.empty((len(read["ids"]), 3), "float64" if read["is_double"] else "float32")
        own = cls.__new__(cls)
        _Simulation.__init__(own, Call(device, positions=like), native)
        own.units, own.type_names = read["units"], read["type_names"]
        own.ids, own.types = np.array(read["ids"]), np.array(read["types"])
        return own

    @property
    def cell(self) -> Array:
        """The present box's vectors as rows, which a barostat changes."""
        return np.array(self._native.cell(self._session)[0])

    def set_positions(self, positions: Array, cell: Array | None = None) -> None:
        """Puts the atoms elsewhere, and perhaps in another box with the same periodic axes."""
        vectors, periodic = self._native.cell(self._session)
        if cell is not None:
            vectors = cells(cell, periodic)[0].tolist()
        points = np.ascontiguousarray(on_host("positions", positions))
        if points.shape != (len(self), 3):
            raise ValueError(f"positions must have the shape {(len(self), 3)}, not {points.shape}")
        self._native.set_positions(self._session, (vectors, periodic), points)

    def minimize(self, tolerance: float | None = None, max_iterations: int = 100_000) -> Minimum:
        """Moves the atoms downhill, until their rms force is within `tolerance` or stops falling.

        The default is 0.001, or 0.01 in real and 0.0001 in metal units.

        >>> pair = MolecularDynamics([[0, 0, 0], [0.3, 0, 0]], cutoff=2.5)
        >>> pair.minimize().converged, round(pair.measure().potential_energy, 4)
        (True, -1.0)
        """
        most = count("max_iterations", max_iterations, least=0)
        return Minimum(
            *self._native.minimize(self._session, _optional("tolerance", tolerance), most)
        )

    def radial_distribution(
        self, distance: float, bins: int = 100, types: tuple[int, int] | None = None
    ) -> tuple[Array, Array]:
        """The bins' radii and g(r) now, out to `distance`: of all atoms, or between two `types`."""
        rows = self._native.radial_distribution(
            self._session, positive("distance", distance), count("bins", bins), types
        )
        radii, g = np.array(rows).T
        return radii, g

    @property
    def forces(self) -> Array:
        """The present force on each atom, without those of a thermostat and of constraints."""
        return self._copy("forces")

    def measure(self) -> Measurement:
        """The energies, the temperature and the pressure now."""
        return Measurement(**self._native.measure(self._session))
