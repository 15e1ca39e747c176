"""A calculator for ASE. Import it by name, as `corpuscle` itself does not need ASE."""

import tempfile
from collections.abc import Sequence
from typing import Any, ClassVar

import ase
import ase.io
import numpy as np
from ase.calculators import calculator

from ._molecules import MolecularDynamics, Path

# Of each unit style, in eV and in eV/Å³, with LAMMPS's constants.
_ENERGY = {"lj": 1.0, "metal": 1.0, "real": 1 / 23.060549}
_PRESSURE = {"lj": 1.0, "metal": 1 / 1.6021765e6, "real": _ENERGY["real"] / 68568.415}


class Calculator(calculator.Calculator):
    """Gives ASE the energy, the forces and the stress of any of Corpuscle's force fields.

    Args:
        settings: one or more files of LAMMPS's commands. Types are named by their elements, as in
            `pair_coeff Cu Cu`, and the charges are the atoms' initial ones.
        data: LAMMPS data with the types, bonds and charges of the same atoms, by ascending id.
        **options: with settings, those of `MolecularDynamics.from_lammps`. Without, the potential
            as `MolecularDynamics` takes it, in eV and Å, with types by ascending atomic number.

    >>> dimer = ase.Atoms("Ar2", [[0, 0, 0], [3.4 * 2 ** (1 / 6), 0, 0]])
    >>> dimer.calc = Calculator(cutoff=10, epsilon=0.01, sigma=3.4)
    >>> round(dimer.get_potential_energy(), 9)
    -0.01
    """

    implemented_properties: ClassVar[list[str]] = ["energy", "free_energy", "forces", "stress"]  # type: ignore[misc]

    def __init__(
        self,
        settings: Path | Sequence[Path] | None = None,
        data: Path | None = None,
        **options: Any,
    ) -> None:
        if settings is None and data is not None:
            raise ValueError("data needs settings")
        super().__init__()  # type: ignore[no-untyped-call]
        self._settings, self._data, self._options = settings, data, options
        self._simulation: MolecularDynamics | None = None

    def _start(self, atoms: Any) -> MolecularDynamics:
        if self._settings is None:
            types = np.unique(atoms.numbers, return_inverse=True)[1]
            of_atoms: dict[str, Any] = {"cell": atoms.cell.array, "pbc": atoms.pbc, "types": types}
            return MolecularDynamics(atoms.positions, **of_atoms | self._options)
        options: dict[str, Any] = {"dt": 0, "temperature": 0, "dtype": "float64", **self._options}
        if self._data is not None:
            return MolecularDynamics.from_lammps(self._data, self._settings, **options)
        # A copy without ASE's constraints, which would zero forces twice.
        plain = ase.Atoms(atoms.numbers, atoms.positions, cell=atoms.cell, pbc=atoms.pbc)
        plain.arrays |= {
            "masses": atoms.get_masses(),
            "initial_charges": atoms.get_initial_charges(),
        }
        with tempfile.TemporaryDirectory() as folder:
            ase.io.write(f"{folder}/atoms.xyz", plain)
            return MolecularDynamics.from_lammps(f"{folder}/atoms.xyz", self._settings, **options)

    def calculate(
        self,
        atoms: Any = None,
        properties: Sequence[str] = ("energy",),
        system_changes: Sequence[str] = tuple(calculator.all_changes),
    ) -> None:
        super().calculate(atoms, properties, system_changes)  # type: ignore[no-untyped-call]
        atoms, simulation, self._simulation = self.atoms, self._simulation, None
        if simulation is None or set(system_changes) - {"positions", "cell"}:
            simulation = self._start(atoms)
        simulation.set_positions(atoms.positions, atoms.cell.array)
        found, units = simulation.measure(), simulation.units
        energy = found.potential_energy * _ENERGY[units]
        self.results = {"energy": energy, "free_energy": energy}
        self.results["forces"] = simulation.forces * _ENERGY[units]
        if found.pressure_tensor is not None:
            stress = -_PRESSURE[units] * np.array(found.pressure_tensor)
            self.results["stress"] = stress[[0, 1, 2, 1, 0, 0], [0, 1, 2, 2, 2, 1]]
        self._simulation = simulation
