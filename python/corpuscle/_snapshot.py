"""Snapshots of Gadget, AREPO, GIZMO, SWIFT and EAGLE."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _devices, _native
from ._call import count, on_host, positive
from ._galaxy import StreamedJobs
from ._kinds import Array
from ._progress import Reporter

_Region = tuple[list[float], list[float]]


class Particles(Mapping[str, Array]):
    """One type of a snapshot. Each lookup reads the file, and gives a NumPy array in its units.

    `particles["Density"]` is a dataset as stored, in float64. Letter case does not matter, and the
    common quantities are found under any code's name. The properties mean the same in all codes.
    """

    def __init__(
        self,
        snapshot: _native.Snapshot,
        index: int,
        total: int,
        fields: list[str],
        region: _Region | None = None,
    ) -> None:
        self._snapshot, self._index, self._total = snapshot, index, total
        self._fields, self._region = fields, region

    def region(self, low: Array, high: Array) -> "Particles":
        """The particles between two corners, which may be infinite. Any periodic image counts.

        Those with smoothing lengths are kept if their support overlaps the region, so a map of it
        is whole. Positions stay as stored.
        """
        corners = on_host("low", low), on_host("high", high)
        if any(corner.shape not in [(), (3,)] for corner in corners) or not np.all(
            corners[0] <= corners[1]
        ):
            raise ValueError(f"low and high must be the corners of a box, not {low} and {high}")
        if self._region is not None:
            raise ValueError("these particles are a region already")
        first, second = (np.broadcast_to(corner, 3).tolist() for corner in corners)
        return Particles(self._snapshot, self._index, self._total, self._fields, (first, second))

    @property
    def count(self) -> int:
        """How many particles there are. For a region this reads the file."""
        return self._total if self._region is None else len(self.positions)

    @property
    def positions(self) -> Array:
        """(N, 3)."""
        return self._read("positions")

    @property
    def velocities(self) -> Array:
        """(N, 3), as stored."""
        return self._read("velocities")

    @property
    def masses(self) -> Array:
        """(N,), also if the header has one for all."""
        return self._read("masses")

    @property
    def smoothing_lengths(self) -> Array:
        """(N,), the radius of each kernel's support, whatever the code stores."""
        return self._read("smoothing_lengths")

    @property
    def ids(self) -> Array:
        """(N,), in uint64."""
        return self._read("ids")

    def __getitem__(self, name: str) -> Array:
        if not isinstance(name, str):
            raise TypeError(f"a field's name is a string, not {name!r}")
        if name not in self:
            raise KeyError(
                f"type {self._index} has no field {name!r}; it has {', '.join(self._fields)}"
            )
        return self._read(_quantity(name), name)

    def __contains__(self, name: object) -> bool:
        try:
            self._snapshot.read(self._index, _quantity(str(name)), str(name), None)
        except ValueError:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def _read(self, quantity: str, name: str = "") -> Array:
        chunks, session = (
            self._snapshot.read(self._index, quantity, name, self._region),
            _devices.session("cpu"),
        )
        dtype = "uint64" if quantity == "ids" else "float64"
        rows, filled = (
            np.empty((self._total if self._region is None else 0, chunks.width), dtype),
            0,
        )
        with Reporter(None, self._total, "particles") as reporter:
            while chunk := chunks.next(session):
                start, columns = chunk[0], [np.asarray(column) for column in chunk[1]]
                end = filled + len(columns[0])
                if end > len(rows):
                    rows.resize((min(2 * end, self._total), chunks.width), refcheck=False)
                np.concatenate(columns, axis=1, out=rows[filled:end])
                filled = end
                reporter.update(start)
        rows.resize((filled, chunks.width) if chunks.width > 1 else (filled,), refcheck=False)
        return rows

    def __repr__(self) -> str:
        where = "" if self._region is None else f", from {self._region[0]} to {self._region[1]}"
        return f"<type {self._index}: {self._total:,} particles{where}, with {', '.join(self._fields)}>"


def _quantity(name: str) -> str:
    # float64 would round large IDs.
    return "ids" if name.lower() in ("particleids", "id") else "field"


class Snapshot(Mapping[int, Particles], StreamedJobs):
    """A snapshot's types of particle, by their numbers. See `load`.

    Attributes:
        box_size: the sides of the box, or None.
        box: the same if it is periodic along all axes, else None: what the jobs take as `box`.
        periodic: whether it repeats along each axis.
        time, redshift, hubble_parameter: from the header, or None.
        units: those of length, mass and velocity in cgs, or None.
        G: the constant of gravity in those units, or None.
        kernel: the SPH kernel's name, for `project`.
    """

    def __init__(
        self,
        path: str,
        native: _native.Snapshot,
        header: dict[str, Any],
        settings: tuple[bool | None, float | None],
    ) -> None:
        StreamedJobs.__init__(self, path, *settings)
        self.path = path
        self.format: str = header["format"]
        self.box_size: list[float] | None = header["box_size"]
        self.periodic: list[bool] = header["periodic"]
        self.box = self.box_size if all(self.periodic) else None
        self.time: float | None = header["time"]
        self.redshift: float | None = header["redshift"]
        self.hubble_parameter: float | None = header["hubble_parameter"]
        self.units: list[float] | None = header["units"]
        self.G: float | None = header["gravity_constant"]
        self.kernel: str = header["kernel"]
        self._types = {of[0]: Particles(native, *of) for of in header["types"]}

    def __getitem__(self, index: int) -> Particles:
        if count("a particle type", index, least=0) not in self._types:
            raise KeyError(f"there are no particles of type {index}; the types are {list(self)}")
        return self._types[index]

    def __iter__(self) -> Iterator[int]:
        return iter(self._types)

    def __len__(self) -> int:
        return len(self._types)

    def __repr__(self) -> str:
        types = ", ".join(f"{of.count:,} of type {index}" for index, of in self._types.items())
        return f"<{self.format} snapshot {self.path!r}: {types}>"


def load(
    path: str | os.PathLike[str], *, periodic: bool | None = None, kernel_gamma: float | None = None
) -> Snapshot:
    """Opens a snapshot, given any of its parts, their base name or their folder.

    Particles are read only when they are asked for, as in `snapshot[0]["Density"]`. What is assumed
    about the file comes as warnings.

    Args:
        periodic: overrules what the file says or its particles suggest.
        kernel_gamma: the support radius over the stored smoothing length, if the file is silent.
    """
    gamma = None if kernel_gamma is None else positive("kernel_gamma", kernel_gamma)
    native = _native.Snapshot(_devices.session("cpu"), os.path.abspath(path), periodic, gamma)
    header = native.header()
    _devices.warn(header["notes"])
    return Snapshot(os.fspath(path), native, header, (periodic, gamma))
