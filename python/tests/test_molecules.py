"""Force fields, ensembles and the calculator for ASE."""

import numpy as np
import pytest

import corpuscle

LATTICE = 1.1 * np.indices((4, 4, 4)).reshape(3, -1).T
SHAKEN = LATTICE + np.random.default_rng(1).normal(0, 0.04, LATTICE.shape)


def test_a_table_is_the_potential_that_it_holds():
    r = np.linspace(0.5, 2, 1500)
    decay = np.exp(-1.5 * (r - 1.1))
    formula = corpuscle.MolecularDynamics(SHAKEN, 2, 4.4, morse=(0.7, 1.5, 1.1))
    table = corpuscle.MolecularDynamics(SHAKEN, 2, 4.4, table=(r, 0.7 * decay * (decay - 2)))
    np.testing.assert_allclose(table.forces, formula.forces, atol=1e-4)
    assert table.measure().energy == pytest.approx(formula.measure().energy, rel=1e-8)
    with pytest.raises(ValueError, match="within its table"):
        corpuscle.MolecularDynamics(SHAKEN, 2.1, 4.4, table=(r, decay))


def test_a_barostat_moves_the_box_and_frozen_atoms_stay():
    liquid = corpuscle.MolecularDynamics(SHAKEN, 2, 4.4, temperature=1, pressure=(20, None, 20))
    liquid.advance(200)
    assert liquid.cell[0, 0] < 4.3 and liquid.cell[1, 1] == 4.4
    assert liquid.measure().volume == pytest.approx(np.linalg.det(liquid.cell))

    types = np.arange(64) % 2
    solid = corpuscle.MolecularDynamics(SHAKEN, 2, 4.4, types=types, frozen=[0])
    assert solid.minimize().converged
    np.testing.assert_allclose(solid.positions[::2], SHAKEN[::2], atol=1e-12)
    radii, g = solid.radial_distribution(2, 20, types=(0, 1))
    assert g[radii < 0.8].max() == 0 and g.max() > 1


@pytest.fixture
def dimer(tmp_path):
    """The data and the settings of two charges on a spring."""
    (tmp_path / "data").write_text(
        "dimer\n2 atoms\n1 bonds\n1 atom types\n1 bond types\n"
        "0 20 xlo xhi\n0 20 ylo yhi\n0 20 zlo zhi\n\nMasses\n\n1 12\n\n"
        "Atoms # full\n\n7 1 1 -0.5 6.5 5 5\n3 1 1 0.5 5 5 5\n\nBonds\n\n1 1 3 7\n"
    )
    (tmp_path / "settings").write_text(
        "units real\npair_style coul/cut 5\nbond_style harmonic\nbond_coeff 1 100 1\n"
        "special_bonds coul 1 1 1\n"
    )
    return tmp_path / "data", tmp_path / "settings"


def test_lammps_files_start_a_simulation_in_their_units(dimer):
    pair = corpuscle.MolecularDynamics.from_lammps(*dimer, temperature=300)
    assert (pair.units, pair.ids.tolist(), pair.positions.dtype) == ("real", [3, 7], np.float32)
    np.testing.assert_allclose(pair.positions, [[5, 5, 5], [6.5, 5, 5]], atol=1e-5)
    found = pair.measure()
    assert found.potential_energy == pytest.approx(25 - 332.06371 / 4 / 1.5, rel=1e-5)
    assert found.temperature == pytest.approx(300, rel=1e-5)


def test_ase_gets_forces_and_stress_that_fit_the_energy(tmp_path, dimer):
    ase = pytest.importorskip("ase")
    from ase.build import bulk
    from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress

    from corpuscle.ase import Calculator

    salt = bulk("NaCl", "rocksalt", 5.6) * (2, 1, 1)
    salt.set_initial_charges([1, -1] * 2)
    salt.rattle(0.1)
    (tmp_path / "salt").write_text(
        "units metal\npair_style buck/coul/long 9\npair_coeff * * 0 1 0\n"
        "pair_coeff Na Cl 1256 0.317 0\nkspace_style pppm 1e-8\n"
    )
    salt.calc = Calculator(tmp_path / "salt")
    bonded = ase.Atoms("C2", [[1, 1, 1], [2, 2, 1]], cell=[20] * 3, pbc=True)
    bonded.calc = Calculator(dimer[1], data=dimer[0])
    argon = bulk("Ar", "fcc", 5.2, cubic=True)
    argon.rattle(0.1)
    argon.calc = Calculator(cutoff=8, epsilon=0.01, sigma=3.4, truncation="force-shifted")
    for atoms in (salt, bonded, argon):
        forces, stress = atoms.get_forces(), atoms.get_stress()
        np.testing.assert_allclose(forces, calculate_numerical_forces(atoms, 1e-5), atol=1e-5)
        np.testing.assert_allclose(stress, calculate_numerical_stress(atoms), atol=1e-6)
    energy = 100 * (2**0.5 - 1) ** 2 - 332.06371 / 4 / 2**0.5
    assert bonded.get_potential_energy() == pytest.approx(energy / 23.060549)
