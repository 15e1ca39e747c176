"""Simulations in which each body has a time step of its own."""

import math

from . import _native
from ._call import Call, number, positive
from ._cosmology import PLANCK_2018, Cosmology, scale_factor
from ._gravity import ForceLaw, force_law
from ._kinds import Array
from ._progress import Progress, Reporter
from ._simulations import Conserved, OnDevice


class _Blocks(OnDevice[_native.Blocks]):
    def __init__(
        self,
        call: Call,
        law: ForceLaw,
        accuracy: float | None,
        universe: tuple[Cosmology, float, float] | None,
    ) -> None:
        rows, eta = (
            call.rows("positions"),
            None if accuracy is None else positive("accuracy", accuracy),
        )
        positive("softening", law.softening)
        arrays = [call.on_host(name, rows, 3) for name in ("positions", "velocities")]
        arrays.append(call.on_host("masses", rows))
        super().__init__(call, _native.Blocks(call.session, (law, eta), universe, arrays))

    def _advance_to(self, stop: float, progress: Progress) -> None:
        ends = self._native.schedule(self._session, stop)
        with Reporter(progress, len(ends), "steps") as reporter:
            for done, end in enumerate(ends, 1):
                self._native.step_to(self._session, end)
                reporter.update(done)


class AdaptiveNBody(_Blocks):
    """Bodies under their own gravity in open space, each with a step of √(2 accuracy softening/|a|) at most.

    The accuracy is 0.025 by default. The other arguments are those of `gravity`.

    >>> binary = AdaptiveNBody([[-1, 0, 0], [1, 0, 0]], [[0, -0.3, 0], [0, 0.3, 0]], 1, softening=1e-4)
    >>> binary.advance_to(10)
    >>> binary.time, round(binary.conserved().energy, 3)
    (10.0, -0.41)
    """

    def __init__(
        self,
        positions: Array,
        velocities: Array,
        masses: Array,
        softening: float,
        G: float = 1.0,
        *,
        accuracy: float | None = None,
        method: str = "auto",
        tolerance: float | None = None,
        device: str | None = None,
    ) -> None:
        call = Call(device, positions=positions, velocities=velocities, masses=masses)
        super().__init__(call, force_law(softening, G, method, tolerance), accuracy, None)

    def advance_to(self, time: float, *, progress: Progress = None) -> None:
        """Goes on to a later time. After Ctrl-C all bodies are at one time, and can go on."""
        if not self.time <= number("time", time) < math.inf:
            raise ValueError(f"time must be finite and at least {self.time}, not {time}")
        self._advance_to(time, progress)

    @property
    def time(self) -> float:
        """The time since the start."""
        return self._native.time(self._session)

    def conserved(self) -> Conserved:
        """The energy and the momenta now."""
        return Conserved(**self._native.measure(self._session))

    def __repr__(self) -> str:
        return self._describe(f"time {self.time:g}")


class Universe(_Blocks):
    """A periodic cube of an expanding universe, by TreePM with individual time steps.

    Args:
        positions: (N, 3), comoving, in Mpc/h.
        velocities: (N, 3), peculiar, in km/s.
        masses: (N,) or one for all, in 10¹⁰ M☉/h. They must add up to the cosmology's.
        box: the side, in Mpc/h.
        redshift: that of these arrays.
        softening: the spline's comoving Plummer-equivalent length; by default 1/40 of the spacing.
        accuracy: as for `AdaptiveNBody`.
        tolerance: as for `gravity`.

    >>> from corpuscle import initial_conditions
    >>> universe = Universe(*initial_conditions(8, box=100, redshift=9), box=100, redshift=9)
    >>> universe.advance_to(8)
    >>> round(universe.redshift, 9)
    8.0
    """

    def __init__(
        self,
        positions: Array,
        velocities: Array,
        masses: Array,
        box: float,
        redshift: float,
        softening: float | None = None,
        *,
        cosmology: Cosmology = PLANCK_2018,
        accuracy: float | None = None,
        tolerance: float | None = None,
        device: str | None = None,
    ) -> None:
        call = Call(device, positions=positions, velocities=velocities, masses=masses)
        side = positive("box", box)
        if softening is None:
            softening = side / max(1, call.rows("positions")) ** (1 / 3) / 40
        law = force_law(softening, _native.GRAVITY_CONSTANT, "auto", tolerance)
        super().__init__(call, law, accuracy, (cosmology, side, scale_factor(redshift)))

    def advance_to(self, redshift: float, *, progress: Progress = None) -> None:
        """Goes on to a lower redshift. After Ctrl-C all bodies are at one time, and can go on."""
        if scale_factor(redshift) < self._native.time(self._session):
            raise ValueError(f"redshift must be at most {self.redshift}, not {redshift}")
        self._advance_to(scale_factor(redshift), progress)

    @property
    def redshift(self) -> float:
        """That of the positions."""
        return 1 / self._native.time(self._session) - 1

    @property
    def velocities(self) -> Array:
        """A copy of the peculiar velocities."""
        return self._copy("velocities") * (1 + self.redshift)

    def __repr__(self) -> str:
        return self._describe(f"redshift {self.redshift:.3f}")
