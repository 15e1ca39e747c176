"""Nearest neighbors, groups, and the pairs within a cutoff."""

from collections.abc import Callable
from dataclasses import dataclass

from . import _devices, _native
from ._call import Call, cells, count, number, on_host, periodic_box, positive
from ._kinds import Array


def nearest(
    positions: Array,
    k: int = 32,
    box: Array | None = None,
    *,
    queries: Array | None = None,
    device: str | None = None,
) -> tuple[Array, Array]:
    """Returns the distances and the indices (N, k) of each particle's nearest, itself first.

    Args:
        positions: (N, 3).
        box: the side or the sides of a periodic box.
        queries: (M, 3) places to search around, in place of the particles' own.
        device: "cpu", "cuda" or "cuda:N". By default the arrays' GPU, or else any.

    >>> distances, indices = nearest([[0, 0, 0], [1, 0, 0], [9.5, 0, 0]], k=2, box=10)
    >>> distances[0].tolist(), indices[0].tolist()
    ([0.0, 0.5], [0, 2])
    """
    call = Call(device, ["queries"], positions=positions, queries=queries)
    particles, k = _particles_and_k(call, k)
    rows = particles if queries is None else call.rows("queries")
    inputs = call.input("positions", particles, 3), call.input("queries", rows, 3)
    distances, indices = call.empty(rows, k), call.empty(rows, k, dtype="int32")
    _native.nearest(call.session, k, periodic_box(box), inputs, call.lend_all(distances, indices))
    return call.kind.finish(distances), call.kind.finish(indices)


def groups(
    positions: Array,
    linking_length: float,
    box: Array | None = None,
    *,
    min_members: int = 1,
    device: str | None = None,
) -> Array:
    """Returns each particle's friends-of-friends group (N,), counted from 0 by falling size.

    Args:
        positions: (N, 3).
        linking_length: the largest distance of two friends. It is a length, not a fraction.
        box: the side or the sides of a periodic box.
        min_members: the members of smaller groups get −1.
        device: "cpu", "cuda" or "cuda:N". By default the arrays' GPU, or else any.

    >>> groups([[5, 0, 0], [0.1, 0, 0], [9.9, 0, 0]], linking_length=0.3, box=10).tolist()
    [1, 0, 0]
    """
    call = Call(device, positions=positions)
    rows, length = call.rows("positions"), positive("linking_length", linking_length)
    settings = length, count("min_members", min_members), periodic_box(box)
    points, labels = call.input("positions", rows, 3), call.empty(rows, dtype="int32")
    _native.groups(call.session, settings, points, call.lend(labels))
    return call.kind.finish(labels)


def smoothing_lengths(
    positions: Array, k: int = 32, box: Array | None = None, *, device: str | None = None
) -> Array:
    """Returns the last column of the distances of `nearest`, without memory for the others.

    >>> smoothing_lengths([[0, 0, 0], [1, 0, 0], [3, 0, 0]], k=2).tolist()
    [1.0, 1.0, 2.0]
    """
    call = Call(device, positions=positions)
    rows, k = _particles_and_k(call, k)
    inputs, lengths = (call.input("positions", rows, 3), None), call.empty(rows)
    _native.nearest(call.session, k, periodic_box(box), inputs, (call.lend(lengths), None))
    return call.kind.finish(lengths)


def _particles_and_k(call: Call, k: int) -> tuple[int, int]:
    particles = call.rows("positions")
    if 0 < particles < count("k", k):
        raise ValueError(f"k must be at most the number of particles, {particles}, not {k}")
    return particles, count("k", k)


@dataclass(frozen=True, repr=False, eq=False)
class Pairs:
    """Each pair from both of its ends, by ascending `i`.

    Attributes:
        i, j: the indices of the two particles.
        shifts: (P, 3) integers, the cell's vectors to add to particle j.
        vectors: `positions[j] + shifts @ cell - positions[i]`.
        distances: their lengths.
    """

    i: Array
    j: Array
    shifts: Array
    distances: Array
    vectors: Array

    def __len__(self) -> int:
        return len(self.i)

    def __repr__(self) -> str:
        return f"<Pairs: {len(self):,} rows of i, j, shifts, distances and vectors>"


def _collect(call: Call, search: Callable[[Callable[[int], list[object]]], object]) -> Pairs:
    """Runs a search, which asks for the arrays once it knows their length."""
    arrays: list[Array] = []

    def allocate(pairs: int) -> list[object]:
        arrays[:] = [
            call.empty(*shape, dtype="int32") for shape in [(pairs,), (pairs,), (pairs, 3)]
        ]
        arrays.extend([call.empty(pairs), call.empty(pairs, 3)])
        return list(call.lend_all(*arrays))

    search(allocate)
    return Pairs(*map(call.kind.finish, arrays))


def neighbors(
    positions: Array,
    cutoff: float,
    cell: Array | None = None,
    pbc: Array = False,
    batch: Array | None = None,
    *,
    device: str | None = None,
) -> Pairs:
    """Finds all pairs closer than the cutoff, with every periodic image in reach.

    Args:
        positions: (N, 3), within the cell or not.
        cell: its vectors as rows, or the sides of a rectangular one. With `batch` it may be
            (B, 3, 3).
        pbc: whether space repeats along each of those: one flag or three. With `batch` it may be
            (B, 3).
        batch: (N,), each particle's system, counted from 0. Systems have no pairs between them.
        device: "cpu", "cuda" or "cuda:N". By default the arrays' GPU, or else any.

    >>> pairs = neighbors([[0.5, 0, 0], [9.5, 0, 0]], cutoff=2, cell=[10, 10, 10], pbc=True)
    >>> pairs.j.tolist(), pairs.shifts.tolist(), pairs.distances.tolist()
    ([1, 0], [[-1, 0, 0], [1, 0, 0]], [1.0, 1.0])
    """
    call = Call(device, ["batch"], positions=positions, batch=batch)
    cutoff = positive("cutoff", cutoff)
    rows = call.rows("positions")
    points = call.input("positions", rows, 3)
    if batch is None:
        box = _single(cell, pbc)
        return _collect(
            call, lambda arrays: _native.neighbors(call.session, cutoff, box, points, arrays)
        )
    inputs = points, call.input("batch", rows, dtype="int32")
    cell, pbc = None if cell is None else on_host("cell", cell), on_host("pbc", pbc)
    if cell is not None and cell.ndim == 3:
        systems = len(cell)
    elif pbc.ndim == 2:
        systems = len(pbc)
    else:
        systems = max(int(call.array("batch", (rows,), "int32").max()), 0) + 1 if rows else 0
        if systems > rows + 2**16:
            raise ValueError(f"batch must count the systems from 0, but it reaches {systems - 1}")
    vectors, periodic = cells(cell, pbc, systems)
    boxes = vectors, periodic.view("uint8")
    return _collect(
        call, lambda arrays: _native.batch_neighbors(call.session, cutoff, boxes, inputs, arrays)
    )


def _single(cell: Array | None, pbc: Array) -> tuple[Array, Array]:
    vectors, periodic = cells(cell, pbc)
    return vectors.tolist(), periodic.tolist()


class NeighborList:
    """The pairs of one system over many steps.

    Each update gives exactly the pairs within the cutoff. The particles are sorted into cells again
    only when one has moved half the skin, or the cell has changed too much.

    Args:
        skin: by default 16% of the cutoff.

    >>> search = NeighborList(cutoff=2, skin=1)
    >>> [len(search.update([[0, 0, 0], [x, 0, 0]])) for x in (2.2, 1.9, 1.0)], search.rebuilds
    ([0, 2, 2], 2)
    """

    def __init__(
        self, cutoff: float, skin: float | None = None, *, device: str | None = None
    ) -> None:
        self._cutoff, self._device = positive("cutoff", cutoff), device
        self._skin = None if skin is None else number("skin", skin)
        self._search = _native.PairSearch(self._cutoff, self._skin)
        self._session: _native.Session | None = None
        #: How often the particles have been sorted.
        self.rebuilds = 0

    def update(self, positions: Array, cell: Array | None = None, pbc: Array = False) -> Pairs:
        """Like `neighbors`, for the particles as they are now."""
        call, box = Call(self._device, positions=positions), _single(cell, pbc)
        if self._session not in (None, call.session):
            if not _devices.is_open(self._session):
                _devices.keep_forever(self._search)
            self._search = _native.PairSearch(self._cutoff, self._skin)
        self._session, points = call.session, call.input("positions", call.rows("positions"), 3)

        def search(allocate: Callable[[int], list[object]]) -> None:
            self.rebuilds += self._search.update(call.session, box, points, allocate)

        return _collect(call, search)

    def __repr__(self) -> str:
        return f"NeighborList(cutoff={self._cutoff}, skin={self._skin})"
