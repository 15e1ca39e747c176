"""Simulations, which stay on their device between calls."""

import time
from typing import Generic, NamedTuple, TypeVar

from . import _devices, _native
from ._call import Call, count, number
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

    >>> binary = NBody([[-1, 0, 0], [1, 0, 0]], [[0, -0.5, 0], [0, 0.5, 0]], masses=1, dt=3.14159 / 500)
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
