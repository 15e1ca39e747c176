"""SPH maps, and the Mandelbrot set."""

import math
from typing import NamedTuple

import numpy as np

from . import _devices, _native, _searches
from ._call import (
    Call,
    Cell,
    count,
    counts_per_axis,
    number,
    per_axis,
    periodic_box,
    positive,
    sides_of,
)
from ._kinds import Array

# For each line of sight, the directions to the right and up.
_AXES = {
    "x": [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
    "y": [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]],
    "z": [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]],
}


class View(NamedTuple):
    pixels: list[int]
    center: list[float]
    width: float
    depth: float
    axes: list[list[float]]
    cell: Cell
    kernel: str
    slice: bool
    exact: bool


def project(
    positions: Array,
    masses: Array,
    smoothing_lengths: Array | None = None,
    pixels: int | tuple[int, int] = 512,
    center: Array | None = None,
    width: float | None = None,
    box: Array | None = None,
    *,
    values: Array | None = None,
    axis: str | Array = "z",
    depth: float = math.inf,
    slice: bool = False,
    kernel: str = "cubic",
    exact: bool = False,
    device: str | None = None,
) -> Array:
    """Returns a map of mass per area, indexed [vertical, horizontal] with both ascending.

    Args:
        positions: (N, 3).
        masses: (N,), or one for all.
        smoothing_lengths: the radius of each kernel's support. By default it holds 32 neighbors.
        pixels: a number, or the columns and the rows. Pixels are square.
        center, width: the view. By default it is the box, or else holds all the particles.
        box: the side or the sides of a periodic box.
        values: (N,). The map is then their mean, weighted by mass, and NaN where there is none.
        axis: the line of sight, "x", "y" or "z", or two vectors that point right and up.
        depth: keeps only the particles in a slab this thick about the center.
        slice: gives the mass per volume in the plane through the center.
        kernel: "cubic", "quartic", "quintic", "wendland-c2", "wendland-c4" or "wendland-c6".
        exact: is about 15 times as accurate for a single particle, and 5 times as slow.
        device: "cpu", "cuda" or "cuda:N". By default the arrays' GPU, or else any.

    >>> image = project([[0, 0, 0]], masses=3, smoothing_lengths=1, pixels=64, width=4)
    >>> round(float(image.sum()) * (4 / 64) ** 2, 4)
    3.0
    """
    call = Call(
        device,
        ["smoothing_lengths", "values"],
        positions=positions,
        masses=masses,
        smoothing_lengths=smoothing_lengths,
        values=values,
    )
    rows, (columns, lines) = call.rows("positions"), counts_per_axis("pixels", pixels, 2)
    if smoothing_lengths is None:
        lengths = _searches.smoothing_lengths(positions, min(32, max(rows, 1)), box, device=device)
        call = Call(
            device,
            ["values"],
            positions=positions,
            masses=masses,
            smoothing_lengths=lengths,
            values=values,
        )
    axes = _axes(axis)
    if center is None or width is None:
        center, width = _frame(call, box, axes, center, width, columns / lines)
    view = View(
        [columns, lines],
        per_axis("center", center),
        positive("width", width),
        number("depth", depth),
        axes,
        periodic_box(box),
        str(kernel),
        bool(slice),
        bool(exact),
    )
    scalars = (call.input(name, rows) for name in ("masses", "smoothing_lengths", "values"))
    inputs, image = (call.input("positions", rows, 3), *scalars), call.empty(lines, columns)
    _native.project(call.session, view, inputs, call.lend(image))
    return call.kind.finish(image)


def _axes(axis: str | Array) -> list[list[float]]:
    if isinstance(axis, str) and axis.lower() in _AXES:
        return _AXES[axis.lower()]
    if isinstance(axis, str) or np.shape(axis) != (2, 3):
        raise ValueError(f"axis must be 'x', 'y', 'z' or two vectors, not {axis!r}")
    return [per_axis("axis", vector) for vector in axis]


def _frame(
    call: Call,
    box: Array | None,
    axes: list[list[float]],
    center: Array | None,
    width: float | None,
    aspect: float,
) -> tuple[Array, float]:
    """Completes a view so that it shows the box, or else the particles with their supports."""
    rows = call.rows("positions")
    if box is not None:
        low, high = np.zeros(3), np.array(sides_of(box))
    elif rows == 0:
        raise ValueError("without particles or a box, center and width are needed")
    else:
        points, radii = call.on_host("positions", rows, 3), call.on_host("smoothing_lengths", rows)
        low, high = (points - radii[:, None]).min(0), (points + radii[:, None]).max(0)
    middle = (low + high) / 2 if center is None else np.array(per_axis("center", center))
    # A periodic box looks whole from any center.
    half = (high - low) / 2 if box is not None else np.maximum(high - middle, middle - low)
    right, up = (np.abs(vector) @ half / (np.linalg.norm(vector) or 1) for vector in axes)
    return middle, (2 * float(max(right, up * aspect)) or 1.0) if width is None else width


def mandelbrot(
    width: int = 1000,
    height: int = 2000,
    iterations: int = 255,
    *,
    real: tuple[float, float] = (-2.0, 1.0),
    imaginary: tuple[float, float] = (-1.0, 1.0),
    device: str | None = None,
) -> Array:
    """Returns each pixel's escape count, as a NumPy array of shape (height, width).

    A zoom that is too deep for float32 is computed in float64.

    >>> counts = mandelbrot(width=3, height=2, iterations=50)
    >>> counts.shape, int(counts.max())
    ((2, 3), 50)
    """
    size = count("width", width), count("height", height)
    if count("iterations", iterations, least=0) >= 2**32:
        raise ValueError(f"iterations must be below 2**32, not {iterations}")
    region = per_axis("real", real, 2), per_axis("imaginary", imaginary, 2)
    counts, notes = _native.mandelbrot(_devices.session(device), size, iterations, region)
    _devices.warn(notes)
    return np.asarray(counts)
