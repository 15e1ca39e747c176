"""Simulations, which stay on their device between calls."""

import time
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from . import _devices, _native
from ._call import Call, Cell, cells, count, number, on_host, per_axis, positive
from ._gravity import force_law
from ._kinds import Array
from ._progress import Progress, Reporter

# Steps are taken in batches of about this long, between which Ctrl-C is heard.
_BATCH_SECONDS = 0.1


_Native = TypeVar("_Native", bound="_native._Particles")


class OnDevice(Generic[_Native]):
    def __init__(self, call: Call, native: _Native) -> None:
        self._native, self._rows = native, call.rows("positions")
        self._kind, self._dtype, self._started_on = call.kind, call.dtype, call.session

    @property
    def _session(self) -> _native.Session:
        if _devices.is_open(self._started_on):
            return self._started_on
        if self._started_on.gpu is not None:
            raise RuntimeError("a simulation on a GPU cannot be used after a fork")
        return _devices.session("cpu")

    def _copy(self, name: str) -> Array:
        result = self._kind.empty((self._rows, 3), self._dtype, self._session)
        self._native.copy(self._session, name, self._kind.lend(result, self._session.stream))
        return self._kind.finish(result)

    @property
    def positions(self) -> Array:
        """A copy of the present positions. Only a `Universe` wraps them into its box."""
        return self._copy("positions")

    @property
    def velocities(self) -> Array:
        """A copy of the present velocities."""
        return self._copy("velocities")

    def __len__(self) -> int:
        return self._rows

    def _describe(self, moment: str) -> str:
        where = f"in {self._dtype} on {self._started_on.name}"
        return f"<{type(self).__name__} of {self._rows:,} particles at {moment}, {where}>"


class _Simulation(OnDevice["_native.Bodies | _native.Molecules"]):
    _batch = 1

    def advance(self, steps: int = 1, *, progress: Progress = None) -> None:
        """Takes so many steps. After Ctrl-C the simulation is at a whole step, and can go on.

        Args:
            progress: True or False shows or hides a line on the standard error, which by default
                is shown in a terminal or a notebook. A function gets the steps done and `steps`.
        """
        done, steps = 0, count("steps", steps, least=0)
        with Reporter(progress, steps, "steps") as reporter:
            while done < steps:
                batch, start = min(self._batch, steps - done), time.perf_counter()
                self._native.advance(self._session, batch)
                rate = batch / (time.perf_counter() - start)
                self._batch = max(1, min(4 * self._batch, int(rate * _BATCH_SECONDS)))
                done += batch
                reporter.update(done)

    @property
    def steps(self) -> int:
        """How many have been taken."""
        return self._native.clock(self._session)[0]

    @property
    def time(self) -> float:
        """The time since the start."""
        return self._native.clock(self._session)[1]

    def __repr__(self) -> str:
        return self._describe(f"step {self.steps}")


class Conserved(NamedTuple):
    """The totals of an N-body system."""

    energy: float
    kinetic_energy: float
    potential_energy: float
    momentum: list[float]
    angular_momentum: list[float]


class NBody(_Simulation):
    """Bodies under their own gravity in open space, by the leapfrog with one time step.

    The arguments after `dt` are those of `gravity`.

    >>> binary = NBody([[-1, 0, 0], [1, 0, 0]], [[0, -0.5, 0], [0, 0.5, 0]], masses=1, dt=np.pi / 500)
    >>> binary.advance(1000)  # half an orbit
    >>> round(float(binary.positions[0, 0]), 3), round(binary.conserved().energy, 5)
    (1.0, -0.25)
    """

    def __init__(
        self,
        positions: Array,
        velocities: Array,
        masses: Array,
        dt: float,
        softening: float = 0.0,
        G: float = 1.0,
        *,
        method: str = "auto",
        tolerance: float | None = None,
        device: str | None = None,
    ) -> None:
        call = Call(device, positions=positions, velocities=velocities, masses=masses)
        rows, law = call.rows("positions"), force_law(softening, G, method, tolerance)
        arrays = [call.on_host(name, rows, 3) for name in ("positions", "velocities")]
        arrays.append(call.on_host("masses", rows))
        super().__init__(call, _native.Bodies(call.session, law, number("dt", dt), arrays))

    def conserved(self) -> Conserved:
        """The energy and the momenta now."""
        return Conserved(**self._native.measure(self._session))


class Measurement(NamedTuple):
    """The state of atoms as a whole. There is no pressure in open space."""

    energy: float
    kinetic_energy: float
    potential_energy: float
    temperature: float
    pressure: float | None
    momentum: list[float]


class Model(NamedTuple):
    cell: Cell
    cutoff: float
    masses: list[float]
    lennard_jones: list[tuple[float, float]]
    buckingham: list[float] | None
    mixing: str
    truncation: str
    tail_corrections: bool
    dt: float
    temperature: float | None
    langevin: tuple[float, float] | None
    seed: int


class MolecularDynamics(_Simulation):
    """Atoms with a pair potential, by velocity Verlet, in units where Boltzmann's constant is 1.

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
        truncation: "plain", "shifted" or "force-shifted".
        tail_corrections: adds to energy and pressure what a uniform fluid has beyond the cutoff.
        langevin, friction: the temperature and the rate of a thermostat.
        seed: another draws other velocities and other noise.
        device: "cpu", "cuda" or "cuda:N". By default the arrays' GPU, or else any.

    >>> lattice = 1.2 * np.indices((5, 5, 5)).reshape(3, -1).T
    >>> gas = MolecularDynamics(lattice, cutoff=2.5, cell=6, temperature=1, truncation="shifted")
    >>> start = gas.measure().energy
    >>> gas.advance(100)
    >>> abs(gas.measure().energy / start - 1) < 2e-3
    True
    """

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
        truncation: str = "plain",
        tail_corrections: bool = False,
        langevin: float | None = None,
        friction: float = 1.0,
        seed: int = 1,
        device: str | None = None,
    ) -> None:
        if velocities is not None and temperature is not None:
            raise ValueError("give velocities or temperature, not both")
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
        vectors, periodic = cells(cell, cell is not None if pbc is None else pbc)
        model = Model(
            (vectors.tolist(), periodic.tolist()),
            positive("cutoff", cutoff),
            masses,
            list(zip(epsilon, sigma)),
            None if buckingham is None else per_axis("buckingham", buckingham),
            str(mixing),
            str(truncation),
            bool(tail_corrections),
            number("dt", dt),
            None if temperature is None else number("temperature", temperature),
            None
            if langevin is None
            else (number("langevin", langevin), number("friction", friction)),
            count("seed", seed, least=0),
        )
        super().__init__(call, _native.Molecules(call.session, model, [points, speeds, kinds]))

    @property
    def forces(self) -> Array:
        """The present force on each atom, without the thermostat's."""
        return self._copy("forces")

    def measure(self) -> Measurement:
        """The energies, the temperature and the pressure now."""
        return Measurement(**self._native.measure(self._session))
