"""Gravity in open space, and in a periodic cube."""

from typing import NamedTuple

from . import _native
from ._call import Call, number, periodic_box
from ._kinds import Array


class ForceLaw(NamedTuple):
    softening: float
    gravity_constant: float
    method: str
    tolerance: float | None


def force_law(softening: float, G: float, method: str, tolerance: float | None) -> ForceLaw:
    tolerance = None if tolerance is None else number("tolerance", tolerance)
    return ForceLaw(number("softening", softening), number("G", G), str(method), tolerance)


def gravity(
    positions: Array,
    masses: Array,
    softening: float = 0.0,
    G: float = 1.0,
    *,
    box: Array | None = None,
    targets: Array | None = None,
    potential: bool = True,
    method: str = "auto",
    tolerance: float | None = None,
    device: str | None = None,
) -> tuple[Array, Array]:
    """Returns the acceleration (N, 3) and the potential (N,) of each body due to the others.

    Args:
        positions: (N, 3).
        masses: (N,), or one for all.
        softening: Plummer's ε, with which the potential is −G m / √(r² + ε²).
        G: the constant of gravity, in the units of the data.
        box: the side of a periodic cube. The field is then that of all images less the mean density,
            by TreePM, and the softening is the equivalent length of Gadget's spline.
        targets: (M, 3) places to compute the field at, in place of the bodies' own.
        potential: if false, the potential is `None`, and a direct sum takes a sixth less time.
        method: "direct", "tree", or "auto" for the faster.
        tolerance: the tree's typical relative error is below this; by default 4e-4, or in a box 1e-3.
        device: "cpu", "cuda" or "cuda:N". By default the arrays' GPU, or else any.

    >>> acceleration, potential = gravity([[0, 0, 0]], masses=8, targets=[[0, 0, 2]])
    >>> acceleration.round(6).tolist(), potential.round(6).tolist()
    ([[0.0, 0.0, -2.0]], [-4.0])
    """
    if box is not None and targets is not None:
        raise ValueError("targets are for open space; in a box, add them as bodies of mass 0")
    call = Call(device, ["targets"], positions=positions, masses=masses, targets=targets)
    bodies = call.rows("positions")
    rows = bodies if targets is None else call.rows("targets")
    inputs = (
        call.input("positions", bodies, 3),
        call.input("masses", bodies),
        call.input("targets", rows, 3),
    )
    acceleration, depths = call.empty(rows, 3), call.empty(rows) if potential else None
    law = force_law(softening, G, method, tolerance)
    outputs = call.lend_all(acceleration, depths)
    if box is None:
        _native.gravity(call.session, law, inputs, outputs)
    else:
        _native.periodic_gravity(call.session, (law, periodic_box(box)), inputs[:2], outputs)
    return call.kind.finish(acceleration), None if depths is None else call.kind.finish(depths)
