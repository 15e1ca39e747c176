"""Maps and profiles of a snapshot, centered, turned and in physical units."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _devices, _native
from ._call import count, per_axis, positive
from ._kinds import Array

# A number in the file's units, or text such as "30kpc".
Length = float | str
Path = str | os.PathLike[str]


@dataclass(frozen=True, repr=False, eq=False)
class Map:
    """A map of one field.

    Attributes:
        values: by row and column, both ascending. A mean is NaN where there is no weight.
        unit: that of the values, or None if it is not known.
        center, extent: the view's middle, and its width and height, in the file's units.
        normal: the line of sight, pointing at the viewer.
        bulk_velocity: what a map of velocities is measured from.
    """

    values: Array
    unit: str | None
    center: list[float]
    extent: list[float]
    normal: list[float]
    bulk_velocity: float | None

    def __repr__(self) -> str:
        rows, columns = self.values.shape
        return f"<Map: {columns} x {rows} pixels in {self.unit or 'code units'}>"


@dataclass(frozen=True, repr=False, eq=False)
class Profile:
    """A row for each shell.

    Attributes:
        circular_velocity: in km/s if the file has units.
        mean: that of the field by mass, or None.
        center: in the file's units.
    """

    radius: Array
    density: Array
    enclosed_mass: Array
    circular_velocity: Array
    particles: Array
    mean: Array | None
    center: list[float]
    length_unit: str | None
    mass_unit: str | None

    def __repr__(self) -> str:
        unit = self.length_unit or "code units"
        return f"<Profile: {len(self.radius)} shells out to {self.radius[-1]:.3g} {unit}>"


def _length(name: str, value: Length | None) -> str | None:
    return value if value is None or isinstance(value, str) else repr(positive(name, value))


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple, range)) else [value]


class StreamedJobs:
    """The jobs that read a snapshot themselves, so that it need not fit the memory."""

    def __init__(self, path: str, periodic: bool | None, kernel_gamma: float | None) -> None:
        self._file = {"path": os.path.abspath(path), "periodic": periodic}
        self._kernel_gamma = kernel_gamma

    def _subject(
        self,
        types: int | Sequence[int],
        center: str | Array | None,
        normal: Array | None,
        depth: Length | None,
        where: str | Sequence[str],
        output: Path | Sequence[Path],
        file_units: str | None,
    ) -> dict[str, Any]:
        """What to look at and from where, checked, as both jobs take it."""
        if center is not None and not isinstance(center, str):
            center = ",".join(map(repr, per_axis("center", center)))
        return self._file | {
            "types": [count("types", index, least=0) for index in _several(types)],
            "center": center,
            "normal": None if normal is None else per_axis("normal", normal),
            "depth": _length("depth", depth),
            "cuts": _several(where),
            "outputs": _several(output),
            "file_units": file_units,
        }

    def project(
        self,
        field: str | Sequence[str] = "column-density",
        *,
        types: int | Sequence[int] = 0,
        center: str | Array | None = None,
        width: Length | None = None,
        depth: Length | None = None,
        face_on: bool = False,
        edge_on: bool = False,
        normal: Array | None = None,
        pixels: int = 1024,
        weight: str | None = None,
        where: str | Sequence[str] = (),
        unit: str | None = None,
        file_units: str | None = None,
        output: Path | Sequence[Path] = (),
        device: str | None = None,
    ) -> Any:
        """Returns the `Map` of a field, or a list of them for a list of fields.

        Args:
            field: "column-density", or one whose mean is shown: "temperature", "number-density",
                "velocity", "dispersion" or a dataset.
            center: a point, "auto", "potential", "id:N" or "group:N:FILE".
            width, depth: a number in the file's units, or text such as "30kpc".
            face_on, edge_on: looks along or across the angular momentum.
            normal: any line of sight instead, pointing at the viewer. By default it is z.
            weight: a field to weigh by, in place of the mass.
            where: cuts such as "temperature < 3e4".
            unit: such as "Msun/pc^2". By default the file's.
            file_units: for a file that gives none: "gadget", or as in "kpc,1e10Msun,km/s".
            output: figures (.pdf, .svg, .png) or arrays (.npy, .hdf5) to write.
            device: "cpu", "cuda" or "cuda:N". By default any GPU.
        """
        if face_on + edge_on + (normal is not None) > 1:
            raise ValueError("give only one of face_on, edge_on and normal")
        subject = self._subject(types, center, normal, depth, where, output, file_units)
        settings = {
            "fields": _several(field),
            "weight": weight,
            "unit": unit,
            "width": _length("width", width),
            "pixels": count("pixels", pixels),
            "face_on": bool(face_on),
            "edge_on": bool(edge_on),
            "kernel_gamma": self._kernel_gamma,
        }
        found, notes = _native.project_snapshot(_devices.session(device), subject, settings)
        _devices.warn(notes)
        maps = [Map(np.asarray(of.pop("values")), **of) for of in found]
        return maps[0] if isinstance(field, str) else maps

    def profile(
        self,
        field: str | None = None,
        *,
        types: int | Sequence[int] = (),
        center: str | Array = "auto",
        bins: int = 30,
        min_radius: Length | None = None,
        max_radius: Length | None = None,
        cylindrical: bool = False,
        normal: Array | None = None,
        depth: Length | None = None,
        where: str | Sequence[str] = (),
        length_unit: str | None = None,
        mass_unit: str | None = None,
        file_units: str | None = None,
        output: Path | Sequence[Path] = (),
    ) -> Profile:
        """Sums all types, or those given, in shells that are equally wide in log r.

        Args:
            field: one whose mean is wanted too.
            cylindrical: takes rings about the angular momentum, or about `normal`. The density is
                then that on the surface, within `depth`.
            length_unit, mass_unit: such as "kpc" and "Msun". By default the file's.
            output: plots (.pdf, .svg, .png) or tables (.csv) to write.

        The others are as for `project`.
        """
        subject = self._subject(types, center, normal, depth, where, output, file_units)
        settings = {
            "field": field,
            "bins": count("bins", bins),
            "min_radius": _length("min_radius", min_radius),
            "max_radius": _length("max_radius", max_radius),
            "cylindrical": bool(cylindrical),
            "length_unit": length_unit,
            "mass_unit": mass_unit,
        }
        found, notes = _native.profile(_devices.session("cpu"), subject, settings)
        _devices.warn(notes)
        for name in ("radius", "density", "enclosed_mass", "circular_velocity"):
            found[name] = np.array(found[name])
        found["particles"] = np.array(found["particles"], "int64")
        found["mean"] = None if field is None else np.array(found["mean"])
        return Profile(**found)
