"""Periodic gravity, groups and universes."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

import corpuscle


@pytest.mark.parametrize("box", [None, 30])
def test_groups_are_scipys_connected_components(kind, dtype, box):
    points = corpuscle.initial_conditions(30, box=30, redshift=1).positions.astype(dtype)
    labels = kind.back(corpuscle.groups(kind(points), 0.45, box))
    pairs = cKDTree(points, boxsize=box).query_pairs(0.45, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(points),) * 2)
    count, expected = connected_components(graph, directed=False)
    assert labels.max() + 1 == count == len(set(zip(labels, expected, strict=True)))
    sizes = np.bincount(labels)
    assert sizes[0] > 100 and (np.diff(sizes) <= 0).all()
    large = kind.back(corpuscle.groups(kind(points), 0.45, box, min_members=20))
    assert (large == np.where(sizes[labels] >= 20, labels, -1)).all()


def test_a_displaced_lattice_feels_the_linear_force(kind):
    start = corpuscle.initial_conditions(16, 100, 999, spectrum=([0.06, 2], [1e3, 1e-12]))
    sites = np.indices((16,) * 3).reshape(3, -1).T * 100 / 16
    moved = (start.positions - sites + 50) % 100 - 50
    pull = kind.back(corpuscle.gravity(kind(start.positions), 1, 0.1, box=100, tolerance=1e-5)[0])
    assert (pull * moved).sum() / (moved**2).sum() == pytest.approx(
        4 * np.pi * 16**3 / 1e6, rel=0.01
    )


def test_a_universe_follows_perturbation_theory(kind):
    like, spectrum = kind(np.zeros(1, "float32")), ([0.015, 0.2], [2e5, 2e-8])
    start, later = (
        corpuscle.initial_conditions(8, 400, z, spectrum=spectrum, like=like) for z in (9, 7)
    )
    universe = corpuscle.Universe(*start, box=400, redshift=9)
    universe.advance_to(7)
    found, expected = kind.back(universe.velocities), kind.back(later.velocities)
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)
    assert "512 particles at redshift 7.000" in repr(universe)
    with pytest.raises(ValueError, match="redshift must be at most"):
        universe.advance_to(8)


def test_bad_universes_are_refused():
    start = corpuscle.initial_conditions(4, 100)
    with pytest.raises(ValueError, match="masses add up"):
        corpuscle.Universe(*start, box=100000, redshift=49)
    with pytest.raises(ValueError, match="cover the box's modes"):
        corpuscle.initial_conditions(4, 100, spectrum=([1, 2], [1, 1]))
    with pytest.raises(ValueError, match="cube"):
        corpuscle.gravity(start.positions, 1, box=[100, 100, 50])


@pytest.mark.parametrize("over_h", [False, True])
def test_the_command_starts_from_swifts_initial_conditions(tmp_path, over_h):
    h5py = pytest.importorskip("h5py")
    spectrum, h = ([0.015, 0.2], [2e5, 2e-8]), corpuscle.PLANCK_2018.hubble_parameter
    start, later = (corpuscle.initial_conditions(8, 400, z, spectrum=spectrum) for z in (9, 7))
    unit = 1 if over_h else 1 / h
    with h5py.File(tmp_path / "swift.hdf5", "w") as file:
        counts = [0, 512, 0, 0, 0, 0]
        header = {"BoxSize": 400 * unit, "NumPart_ThisFile": counts, "NumPart_Total": counts}
        file.create_group("Header").attrs.update(header)
        units = file.create_group("Units").attrs
        units["Unit length in cgs (U_L)"], units["Unit mass in cgs (U_M)"] = 3.085678e24, 1.989e43
        units["Unit time in cgs (U_t)"] = 3.085678e19
        file["PartType1/Coordinates"] = start.positions.astype(float) * unit
        file["PartType1/Velocities"] = start.velocities * (10**0.5 if over_h else 1)
        file["PartType1/Masses"] = np.full(512, start.mass * unit)
        file["PartType1/ParticleIDs"] = np.arange(512)[::-1] + 7

    def run(options):
        line = f"nbody swift.hdf5 --softening 1 --redshift 9 --until-redshift 7 -o out {options}"
        command = [sys.executable, "-m", "corpuscle", *line.split(), "--omega-matter=0.3111"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    if over_h:
        assert "--velocities gadget" in run("--no-movie").stderr
    done = run("--no-movie --velocities gadget" if over_h else "--no-movie")
    assert done.returncode == 0, done.stderr
    with h5py.File(tmp_path / "out/final.hdf5") as file:
        error = file["PartType1/Velocities"][:] / 8**0.5 - later.velocities
        assert np.linalg.norm(error) < 0.02 * np.linalg.norm(later.velocities)
        assert file["PartType1/ParticleIDs"][0] == 518
        side = file["Header"].attrs["BoxSize"] * file["Parameters"].attrs["UnitLength_in_cm"]
        assert side == pytest.approx(400 * 3.085678e24, rel=1e-5)
