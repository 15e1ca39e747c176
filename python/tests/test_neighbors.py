"""Lists of pairs against ASE and vesin."""

import numpy as np
import pytest

import corpuscle

TILTED = [[7.0, 0.0, 0.0], [2.5, 6.0, 0.0], [-1.0, 3.0, 8.0]]
# The cell, its periodic axes, and the number of atoms.
SYSTEMS = {
    "triclinic": (TILTED, [True] * 3, 60),
    "slab": ([[6.0, 0.0, 0.0], [3.0, 5.0, 0.0], [0.0, 0.0, 0.0]], [True, True, False], 40),
    "wire": (TILTED, [False, True, False], 30),
    "smaller than the cutoff": (0.2 * np.array(TILTED), [True] * 3, 3),
    "molecule": (np.zeros((3, 3)), [False] * 3, 25),
    "single atom": (2 * np.eye(3), [True] * 3, 1),
}


def system(name, random):
    cell, pbc, atoms = SYSTEMS[name]
    return 4 * random.normal(size=(atoms, 3)), np.array(cell), np.array(pbc)


def table(i, j, shifts, vectors):
    keys = np.column_stack([i, j, shifts])
    order = np.lexsort(keys.T)
    return keys[order].tolist(), vectors[order]


def from_ase(positions, cell, pbc, cutoff):
    ase, lists = pytest.importorskip("ase"), pytest.importorskip("ase.neighborlist")
    return lists.neighbor_list("ijSD", ase.Atoms(positions=positions, cell=cell, pbc=pbc), cutoff)


def from_vesin(positions, cell, pbc, cutoff):
    # It wants a vector for an open axis too.
    cell = cell + np.diag(~cell.any(axis=1))
    search = pytest.importorskip("vesin").NeighborList(cutoff=cutoff, full_list=True)
    return search.compute(positions, cell, pbc, "ijSD")


def from_all_images(positions, cell, pbc, cutoff):
    rows = np.linalg.pinv(cell * pbc[:, None]).T
    most = np.ceil(
        (cutoff + 2 * np.linalg.norm(positions, axis=1).max()) * np.linalg.norm(rows, axis=1)
    )
    most = (most * pbc).astype(int)
    shifts = np.indices(2 * most + 1).reshape(3, -1).T - most
    vectors = (positions - positions[:, None])[:, :, None] + shifts @ cell
    distances = np.linalg.norm(vectors, axis=-1)
    i, j, image = np.nonzero((distances > 0) & (distances < cutoff))
    return i, j, shifts[image], vectors[i, j, image]


def assert_same(pairs, expected, back=np.asarray):
    keys, vectors = table(*map(back, (pairs.i, pairs.j, pairs.shifts, pairs.vectors)))
    expected = table(*expected)
    assert keys == expected[0]
    assert vectors == pytest.approx(expected[1], abs=1e-10)
    assert back(pairs.distances) == pytest.approx(np.linalg.norm(back(pairs.vectors), axis=1))
    assert (np.diff(back(pairs.i)) >= 0).all()


@pytest.mark.parametrize("reference", [from_ase, from_vesin])
@pytest.mark.parametrize("name", SYSTEMS)
def test_one_system(name, reference, random):
    positions, cell, pbc = system(name, random)
    expected = reference(positions, cell, pbc, 4.5)
    assert_same(corpuscle.neighbors(positions, 4.5, cell, pbc), expected)
    assert_same(corpuscle.neighbors(positions, 4.5, cell, pbc, batch=0), expected)


def test_a_batch_is_its_systems_one_after_another(kind, random):
    systems = [system(name, random) for name in SYSTEMS]
    positions, cells, pbc = zip(*systems)
    sizes = [len(own) for own in positions]
    parts = [from_all_images(*each, 3.5) for each in systems]
    parts = [
        (i + first, j + first, *rest) for (i, j, *rest), first in zip(parts, np.cumsum([0, *sizes]))
    ]
    batch = np.repeat(np.arange(len(sizes)), sizes)
    arrays = np.concatenate(positions), np.array(cells), np.array(pbc), batch
    positions, cells, pbc, batch = map(kind, arrays)
    pairs = corpuscle.neighbors(positions, 3.5, cells, pbc, batch)
    assert_same(pairs, [np.concatenate(column) for column in zip(*parts)], kind.back)


def test_a_list_with_a_skin_is_exact_and_rebuilds_only_when_it_must(kind, random):
    positions, cell, pbc = system("triclinic", random)
    search, rebuilds = corpuscle.NeighborList(3, skin=1), []
    for step in range(5):
        moved = positions.copy()
        moved[0, 0] += 0.2 * step
        pairs = search.update(kind(moved), cell, pbc)
        assert_same(pairs, from_all_images(moved, cell, pbc, 3), kind.back)
        rebuilds.append(search.rebuilds)
    assert rebuilds == [1, 1, 1, 2, 2]


def test_no_atoms_and_no_pairs(kind):
    for positions in [np.zeros((0, 3)), 9 * np.eye(3)]:
        for batch in [None, kind(np.zeros(len(positions), int))]:
            pairs = corpuscle.neighbors(kind(positions), 1, batch=batch)
            assert (len(pairs), kind.back(pairs.vectors).shape) == (0, (0, 3))
