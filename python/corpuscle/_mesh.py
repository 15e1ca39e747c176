"""Deposit, gather and power spectra."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import _devices, _native
from ._call import Call, count, counts_per_axis, per_axis, sides_of
from ._kinds import Array


class Grid(NamedTuple):
    axes: list[tuple[int, float, float]]
    periodic: bool
    scheme: str


def _grid(nodes: Sequence[int], box: Array, origin: Array, periodic: bool, scheme: str) -> Grid:
    axes = zip(nodes, sides_of(box, len(nodes)), per_axis("origin", origin, len(nodes)))
    return Grid(list(axes), bool(periodic), str(scheme))


def deposit(
    positions: Array,
    mesh: int | Sequence[int],
    box: Array,
    weights: Array | None = None,
    scheme: str = "cic",
    *,
    origin: Array = 0.0,
    periodic: bool = True,
    device: str | None = None,
) -> Array:
    """Returns the weight on each node of a mesh, indexed [x, y, z]. Node 0 is at the origin.

    Args:
        positions: (N, 3), (N, 2) or (N, 1). The mesh has as many axes.
        mesh, box: the nodes and the length along each axis, or one number for all.
        weights: (N,); by default 1.
        scheme: "ngp", "cic", "tsc" or "pcs".
        periodic: wraps positions into the box. Otherwise what falls outside is lost.
        device: "cpu", "cuda" or "cuda:N". By default the arrays' GPU, or else any.

    >>> deposit([[0.25], [3.5]], mesh=4, box=4).tolist()
    [1.25, 0.25, 0.0, 0.5]
    """
    call = Call(device, ["weights"], positions=positions, weights=weights)
    rows, axes = call.rows("positions", (3, 2, 1)), call.shape("positions")[1]
    nodes = counts_per_axis("mesh", mesh, axes)
    grid = _grid(nodes, box, origin, periodic, scheme)
    inputs, result = (
        (call.input("positions", rows, axes), call.input("weights", rows)),
        call.empty(*nodes),
    )
    _native.deposit(call.session, grid, inputs, call.lend(result))
    return call.kind.finish(result)


def gather(
    field: Array,
    positions: Array,
    box: Array,
    scheme: str = "cic",
    *,
    origin: Array = 0.0,
    periodic: bool = True,
    device: str | None = None,
) -> Array:
    """Interpolates a field on a mesh to the positions. It is the adjoint of `deposit`.

    The field has a number at each node, or a vector with a component for each axis. The other
    arguments are those of `deposit`.

    >>> gather([0, 10, 20, 30], [[1.5], [3.5]], box=4).tolist()
    [15.0, 15.0]
    """
    call = Call(device, field=field, positions=positions)
    rows, axes = call.rows("positions", (3, 2, 1)), call.shape("positions")[1]
    shape = call.shape("field")
    if len(shape) < axes or shape[axes:] not in [(), (axes,)] or 0 in shape:
        raise ValueError(
            f"field must have {axes} axes, and for vectors one more of length {axes}, not {shape}"
        )
    grid = _grid(shape[:axes], box, origin, periodic, scheme)
    inputs = call.input("field", *shape), call.input("positions", rows, axes)
    result = call.empty(rows, *shape[axes:])
    _native.gather(call.session, grid, inputs, call.lend(result))
    return call.kind.finish(result)


@dataclass(frozen=True, repr=False, eq=False)
class Spectrum:
    """A power spectrum, in bins as wide as the box's fundamental wave number.

    Attributes:
        k: the mean wave number of each bin's modes.
        power: P(k), with the shot noise.
        modes: how many each bin has, counting both k and −k.
        shot_noise: V Σw² / (Σw)², or 0 for a cross spectrum.
        quadrupole, hexadecapole: these multipoles, if a line of sight was given.
    """

    k: Array
    power: Array
    modes: Array
    shot_noise: float
    quadrupole: Array | None
    hexadecapole: Array | None

    def __repr__(self) -> str:
        return f"<Spectrum of {len(self.k)} bins, with a shot noise of {self.shot_noise:.4g}>"


class Estimator(NamedTuple):
    nodes: int
    side: float
    scheme: str
    interlace: bool
    compensate: bool
    line_of_sight: int | None


def power_spectrum(
    positions: Array,
    mesh: int,
    box: float,
    weights: Array | None = None,
    scheme: str = "tsc",
    *,
    other_positions: Array | None = None,
    other_weights: Array | None = None,
    line_of_sight: str | None = None,
    interlace: bool = True,
    compensate: bool = True,
    device: str | None = None,
) -> Spectrum:
    """Measures the power spectrum of particles in a periodic cube.

    Args:
        positions, mesh, box, weights, scheme: as for `deposit`.
        other_positions, other_weights: a second set, for the cross spectrum.
        line_of_sight: "x", "y" or "z", to measure the quadrupole and the hexadecapole too.
        interlace: averages with a second mesh, half a cell away, which cancels most aliases.
        compensate: divides by the scheme's window.

    >>> points = np.random.default_rng(1).random((10_000, 3))
    >>> spectrum = power_spectrum(points, mesh=16, box=1)
    >>> bool(abs(spectrum.power[-1] / spectrum.shot_noise - 1) < 0.2)
    True
    """
    call = Call(
        device,
        ["weights", "other_positions", "other_weights"],
        positions=positions,
        weights=weights,
        other_positions=other_positions,
        other_weights=other_weights,
    )
    if other_positions is None and other_weights is not None:
        raise ValueError("other_weights needs other_positions")
    if len(sides := set(sides_of(box))) > 1:
        raise ValueError(f"box must be a cube, not {box}")
    if line_of_sight not in (None, "x", "y", "z"):
        raise ValueError(f"line_of_sight must be 'x', 'y' or 'z', not {line_of_sight!r}")
    axis = None if line_of_sight is None else "xyz".index(line_of_sight)
    estimator = Estimator(
        count("mesh", mesh), sides.pop(), str(scheme), bool(interlace), bool(compensate), axis
    )
    sets = []
    for prefix in [""] if other_positions is None else ["", "other_"]:
        rows = call.rows(prefix + "positions")
        sets.append(
            (call.input(prefix + "positions", rows, 3), call.input(prefix + "weights", rows))
        )
    found = _native.power_spectrum(call.session, estimator, sets)
    if found.pop("fft_on_host"):
        _devices.warn(
            ["the transforms ran on the CPU, as cuFFT was not found: pip install nvidia-cufft"]
        )
    bins = {
        name: call.kind.from_numpy(np.array(row))
        for name, row in found.items()
        if isinstance(row, list)
    }
    return Spectrum(**(found | bins))
