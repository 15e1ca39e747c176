"""Checks a call's arguments, and brings its arrays to one device and one precision."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _devices
from ._kinds import NUMPY, Array, Kind, kind_of

# A box's vectors, and whether space repeats along each.
Cell = tuple[Any, Any]
OPEN: Cell = ([[0.0] * 3] * 3, [False] * 3)

# DLPack's stream for an array that needs no synchronization.
_NO_WAIT = -1


class Argument(NamedTuple):
    array: Array
    kind: Kind
    # Numbers and lists take on the device and the precision of the arrays.
    is_plain: bool


def adopt(name: str, value: Array) -> Argument:
    kind = kind_of(name, value)
    try:
        array = kind.adopt(value)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} is no array of numbers: {error}") from None
    dtype = kind.type_of(array)
    if dtype not in ("float32", "float64") and "int" not in dtype and dtype != "bool":
        raise TypeError(f"{name} must hold float32, float64 or integers, not {dtype}")
    return Argument(array, kind, isinstance(value, (list, tuple, int, float, np.generic)))


def on_host(name: str, value: Array, dtype: str = "float64") -> Array:
    """A small argument, of any kind, as a NumPy array."""
    array, kind, _ = adopt(name, value)
    return np.array(kind.to_numpy(array), dtype, order="C")


def number(name: str, value: Any) -> float:
    try:
        return float(value + 0)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a number, not {value!r}") from None


def positive(name: str, value: Any) -> float:
    if not 0 < (found := number(name, value)) < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value}")
    return found


def count(name: str, value: Any, least: int = 1) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= whole < 2**63:
        raise ValueError(f"{name} must be at least {least} and below 2**63, not {whole}")
    return whole


def per_axis(name: str, value: Array, axes: int = 3) -> list[float]:
    """One number for all axes, or one for each."""
    numbers = [float(value)] if isinstance(value, (int, float)) else on_host(name, value).tolist()
    numbers = numbers if isinstance(numbers, list) else [numbers]
    if len(numbers) not in (1, axes) or not all(
        isinstance(part, float) and math.isfinite(part) for part in numbers
    ):
        raise ValueError(f"{name} must be a finite number or {axes} of them, not {value}")
    return numbers * (axes // len(numbers))


def counts_per_axis(name: str, value: int | Sequence[int], axes: int) -> list[int]:
    each = list(value) if isinstance(value, (list, tuple, np.ndarray)) else [value] * axes
    if len(each) != axes:
        raise ValueError(f"{name} must be an integer or {axes} of them, not {value}")
    return [count(name, part) for part in each]


def sides_of(box: Array, axes: int = 3) -> list[float]:
    return [positive("box", side) for side in per_axis("box", box, axes)]


def periodic_box(box: Array | None) -> Cell:
    if box is None:
        return OPEN
    x, y, z = sides_of(box)
    return [[x, 0, 0], [0, y, 0], [0, 0, z]], [True] * 3


def cells(cell: Array | None, pbc: Array, systems: int | None = None) -> Cell:
    """ASE's `cell` and `pbc` as arrays: of one system, or with a row for each of `systems`."""
    periodic = on_host("pbc", pbc, "bool")
    if cell is None and periodic.any():
        raise ValueError("pbc needs a cell")
    vectors = np.zeros((3, 3)) if cell is None else on_host("cell", cell)
    if vectors.shape in [(), (3,)]:
        vectors = np.eye(3) * vectors
    rows = () if systems is None else (systems,)
    if vectors.shape not in [(3, 3), (*rows, 3, 3)] or not np.isfinite(vectors).all():
        raise ValueError(f"cell must be finite, of shape {(*rows, 3, 3)}, not {vectors.shape}")
    if periodic.shape not in [(), (3,), (*rows, 3)]:
        raise ValueError(f"pbc must be one flag, or of shape {(*rows, 3)}, not {periodic.shape}")
    return np.full((*rows, 3, 3), vectors), np.full((*rows, 3), periodic)


class Call:
    """The arrays of one call. The first decides the kind of the results, and where it runs."""

    def __init__(
        self, device: str | None, optional: Sequence[str] = (), **arrays: Array | None
    ) -> None:
        self._given = {
            name: adopt(name, array) for name, array in arrays.items() if array is not None
        }
        first = next(iter(arrays))
        for name in arrays:
            if name not in self._given and name not in optional:
                raise TypeError(f"{name} must be an array, not None")
        self.kind = self._given[first].kind
        for name, other in self._given.items():
            if not other.is_plain and other.kind.gpu != self.kind.gpu:
                raise ValueError(
                    f"{name} is on {_place(other.kind)}, but {first} on {_place(self.kind)}"
                )
        gpu = self.kind.gpu
        self.session = _devices.session(device if gpu is None or device else f"cuda:{gpu}")
        if gpu is not None and self.session.gpu != gpu:
            raise ValueError(f"device is {device}, but {first} is on {_place(self.kind)}")
        types = {of.kind.type_of(of.array) for of in self._given.values() if not of.is_plain}
        self.dtype = "float32" if "float32" in types and "float64" not in types else "float64"

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(self._given[name].array.shape)

    def rows(self, name: str, widths: Sequence[int] = (3,)) -> int:
        """The length of an array of vectors."""
        shape = self.shape(name)
        if len(shape) != 2 or shape[1] not in widths:
            wanted = " or ".join(f"(N, {width})" for width in widths)
            raise ValueError(f"{name} must have the shape {wanted}, not {shape}")
        return shape[0]

    def array(self, name: str, shape: tuple[int, ...], dtype: str | None = None) -> Array:
        """An argument as the call's type. One number stands for as many equal ones as are needed."""
        array, kind, is_plain = self._given[name]
        if dtype == "int32" and "float" in kind.type_of(array) and 0 not in shape:
            raise TypeError(f"{name} must hold integers, not {kind.type_of(array)}")
        if array.shape == () and len(shape) == 1:
            array, is_plain = np.full(shape, kind.to_numpy(array)), True
        if tuple(array.shape) != shape:
            raise ValueError(f"{name} must have the shape {shape}, not {tuple(array.shape)}")
        if is_plain:
            with np.errstate(over="ignore"):
                array = NUMPY.convert(array, dtype or self.dtype, whole=True)
            return array if self.kind.gpu is None else self.kind.from_numpy(array)
        return kind.convert(array, dtype or self.dtype, whole=name == "field")

    def input(self, name: str, *shape: int, dtype: str | None = None) -> object:
        """An argument for a job, or `None` if it was not given."""
        if name not in self._given:
            return None
        given = self._given[name]
        kind = self.kind if given.is_plain else given.kind
        return kind.lend(self.array(name, shape, dtype), self.session.stream)

    def on_host(self, name: str, *shape: int, dtype: str | None = None) -> Array:
        given = self._given[name]
        kind = self.kind if given.is_plain else given.kind
        array = kind.to_numpy(self.array(name, shape, dtype))
        if not (is_finite := np.isfinite(array)).all():
            row = np.argwhere(~is_finite)[0, 0]
            raise ValueError(f"{name}: the value of particle {row} is not finite")
        return array

    def empty(self, *shape: int, dtype: str | None = None) -> Array:
        try:
            return self.kind.empty(shape, dtype or self.dtype, self.session)
        except (RuntimeError, ValueError, OverflowError) as error:
            # Only some libraries raise MemoryError themselves.
            raise MemoryError(f"no memory for a result of shape {shape}: {error}") from None

    def lend(self, result: Array) -> object:
        return self.kind.lend(result, self.session.stream)

    def lend_all(self, *results: Array | None) -> tuple[object, ...]:
        """Lends new arrays. The job waits for their stream once, which covers them all."""
        streams = [self.session.stream] + [_NO_WAIT] * (len(results) - 1)
        return tuple(
            None if result is None else self.kind.lend(result, stream)
            for result, stream in zip(results, streams, strict=True)
        )


def _place(kind: Kind) -> str:
    return "the CPU" if kind.gpu is None else f"cuda:{kind.gpu}"
