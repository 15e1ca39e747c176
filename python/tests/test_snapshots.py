"""Snapshots against h5py."""

import os
from pathlib import Path

import numpy as np
import pytest

import corpuscle

h5py = pytest.importorskip("h5py")


@pytest.fixture
def written(tmp_path, random):
    count = 1_100_000
    gas = {
        "Coordinates": 10 * random.random((count, 3), "float32"),
        "SmoothingLength": np.full(count, 0.25),
        "Density": random.random(count),
        "Metals": random.random((count, 2)),
        "ParticleIDs": np.arange(count, dtype="uint64") + 2**60,
    }
    with h5py.File(tmp_path / "snap.hdf5", "w") as file:
        file.create_group("Header").attrs.update(
            BoxSize=10.0, Time=2.0, MassTable=[3.0, 0, 0, 0, 0, 0]
        )
        file.create_group("Parameters").attrs["PeriodicBoundariesOn"] = 1
        for name, values in gas.items():
            file[f"PartType0/{name}"] = values
    return tmp_path / "snap.hdf5", gas


@pytest.mark.filterwarnings("ignore::corpuscle.CorpuscleWarning")
def test_fields_and_regions(written):
    path, stored = written
    snapshot = corpuscle.load(path)
    assert (list(snapshot), snapshot.box, snapshot.time) == ([0], [10.0] * 3, 2.0)
    gas = snapshot[0]
    assert set(gas) == set(stored) and "densities" in gas and "Temperature" not in gas
    for name, values in stored.items():
        assert np.array_equal(gas[name], values)
    assert (gas.masses == 3).all()
    assert "1,100,000 of type 0" in repr(snapshot)

    # Across a face of the box, with the supports that reach in.
    slab = gas.region([-1, -np.inf, -np.inf], [1, np.inf, np.inf])
    is_in = abs((stored["Coordinates"][:, 0].astype(float) + 5) % 10 - 5) <= 1.25
    assert np.array_equal(slab.ids, stored["ParticleIDs"][is_in])
    assert np.array_equal(slab["Metals"], stored["Metals"][is_in])
    assert slab.count == is_in.sum()
    with pytest.raises(KeyError, match="it has .*Density"):
        gas["Temperature"]
    with pytest.raises(KeyError, match=r"the types are \[0\]"):
        snapshot[4]


def test_what_is_assumed_is_a_warning(written):
    with h5py.File(written[0], "a") as file:
        del file["Parameters"]
    with pytest.warns(corpuscle.CorpuscleWarning) as notes:
        assert corpuscle.load(written[0]).box is None
    assert any("space is open" in str(note.message) for note in notes)


@pytest.mark.skipif("CORPUSCLE_DATA" not in os.environ, reason="set CORPUSCLE_DATA")
@pytest.mark.filterwarnings("ignore::corpuscle.CorpuscleWarning")
def test_a_real_box_is_mapped_whole():
    path = Path(os.environ["CORPUSCLE_DATA"], "hdf5", "gadget4_lcdm_gas_z1.hdf5")
    snapshot = corpuscle.load(path)
    gas = snapshot[0]
    with h5py.File(path) as file:
        assert np.array_equal(gas["Density"], file["PartType0/Density"])
    image = corpuscle.project(
        gas.positions, gas.masses, gas.smoothing_lengths, 64, box=snapshot.box
    )
    assert image.mean() * snapshot.box[0] ** 2 == pytest.approx(gas.masses.sum(), 1e-5)
