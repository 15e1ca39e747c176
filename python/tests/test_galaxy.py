"""A snapshot's own maps and profiles, on a disk whose answers are known."""

import numpy as np
import pytest

import corpuscle

h5py = pytest.importorskip("h5py")
pytestmark = pytest.mark.filterwarnings("ignore::corpuscle.CorpuscleWarning")

CENTER, RADIUS, SPEED = np.array([300.0, -200.0, 50.0]), 10.0, 150.0


@pytest.fixture
def disk(tmp_path):
    """Uniform, of 10¹⁰ solar masses, turning about x."""
    turn = np.arange(8000)
    angle, radius = turn * np.pi * (3 - 5**0.5), RADIUS * np.sqrt((turn + 0.5) / len(turn))
    zero, cosine, sine = 0 * angle, np.cos(angle), np.sin(angle)
    with h5py.File(tmp_path / "disk.hdf5", "w") as file:
        file.create_group("Header").attrs.update(MassTable=[1 / len(turn), 0, 0, 0, 0, 0])
        file["PartType0/Coordinates"] = CENTER + (radius * np.array([zero, cosine, sine])).T
        file["PartType0/Velocities"] = SPEED * np.array([zero, -sine, cosine]).T + 40
        file["PartType0/SmoothingLength"] = zero + 1
        file["PartType0/Temperature"] = np.where(radius < RADIUS / 2, 1e4, 1e6)
    return corpuscle.load(tmp_path / "disk.hdf5")


def test_maps_are_turned_and_converted(disk, tmp_path):
    view = {"center": CENTER, "width": "24kpc", "pixels": 48, "file_units": "gadget"}
    density = disk.project(face_on=True, unit="Msun/pc^2", **view)
    assert density.normal == pytest.approx([1, 0, 0]) and density.unit == "Msun/pc^2"
    assert density.values[24, 24] == pytest.approx(1e4 / (np.pi * RADIUS**2), rel=0.02)
    _, beside = disk.project(["temperature", "column-density"], face_on=True, **view)
    assert 1e4 * beside.values == pytest.approx(density.values, rel=0.02, abs=0.1)

    fields = ["temperature", "velocity"]
    heat, velocity = disk.project(fields, edge_on=True, output=tmp_path / "both.svg", **view)
    assert heat.values[24, 40] == pytest.approx(1e6) and np.isnan(heat.values[0, 0])
    assert velocity.values[24, 43] == pytest.approx(SPEED, rel=0.05)
    assert "line-of-sight velocity" in (tmp_path / "both.svg").read_text()


def test_profiles_take_cuts_and_units(disk):
    rings = disk.profile(
        "temperature",
        center=CENTER,
        cylindrical=True,
        bins=2,
        min_radius=2,
        max_radius="8kpc",
        where="temperature > 1e5",
        mass_unit="Msun",
        file_units="gadget",
    )
    assert rings.radius == pytest.approx([8**0.5, 32**0.5])
    assert rings.density == pytest.approx([0, 39 / 48 * 1e10 / (np.pi * RADIUS**2)], rel=0.01)
    assert rings.mean[1] == pytest.approx(1e6) and "2 shells" in repr(rings)


def test_bad_words_name_their_argument(disk):
    for name, value in [("width", "3Msun"), ("center", "middle"), ("where", "hot"), ("width", -1)]:
        with pytest.raises(ValueError, match=name):
            disk.project(**{name: value})
