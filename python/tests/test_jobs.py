"""Each job against NumPy or SciPy."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

import corpuscle


def direct_sum(targets, positions, masses, softening):
    apart = positions[None].astype(float) - targets[:, None]
    squared = (apart**2).sum(-1)
    inverse = np.where(squared > 0, (squared + softening**2) ** -0.5, 0)
    return (apart * (masses * inverse**3)[..., None]).sum(1), -(masses * inverse).sum(1)


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(("method", "tolerance"), [("direct", 1e-6), ("tree", 1e-3)])
def test_gravity(kind, dtype, random, method, tolerance):
    positions, masses = random.normal(size=(700, 3)).astype(dtype), random.random(700).astype(dtype)
    targets = random.normal(size=(40, 3)).astype(dtype)
    for at, named in [(positions, {}), (targets, {"targets": kind(targets)})]:
        found = corpuscle.gravity(kind(positions), kind(masses), 0.05, G=3, method=method, **named)
        for field, expected in zip(map(kind.back, found), direct_sum(at, positions, masses, 0.05)):
            assert field.dtype == dtype
            assert error(field, 3 * expected) < tolerance


def test_many_bodies_with_a_negative_mass_are_summed_directly(random):
    positions, masses = random.random((36_000, 3), "float32"), np.ones(36_000, "float32")
    masses[7] = -5
    acceleration, _ = corpuscle.gravity(positions, masses, 0.01)
    assert error(acceleration[:9], direct_sum(positions[:9], positions, masses, 0.01)[0]) < 1e-5


def test_a_map_is_the_kernel_integrated_along_the_line_of_sight(kind, dtype):
    one = kind(np.array([[0.0, 0.5, -0.25]], dtype))
    image = corpuscle.project(one, 2, 1, pixels=(80, 64), center=0, width=4, axis="x")
    y, z, x = np.meshgrid(*((np.arange(n) + 0.5 - n / 2) / 20 for n in (80, 64, 40)))
    q = np.sqrt(x**2 + (y - 0.5) ** 2 + (z + 0.25) ** 2)
    spline = 8 / np.pi * np.where(q < 0.5, 1 - 6 * q**2 * (1 - q), 2 * np.clip(1 - q, 0, 1) ** 3)
    assert error(kind.back(image), 2 * spline.sum(-1) / 20) < 0.01


@pytest.mark.parametrize("box", [None, 5.0])
def test_the_default_view_holds_all_the_mass(kind, random, box):
    positions, masses = 5 * random.random((500, 3)), random.random(500)
    image = kind.back(corpuscle.project(kind(positions), kind(masses), pixels=128, box=box))
    radii = cKDTree(positions).query(positions, 32)[0][:, -1:]
    width = box or ((positions + radii).max(0) - (positions - radii).min(0))[:2].max()
    assert image.sum() * (width / 128) ** 2 == pytest.approx(masses.sum(), 1e-4)


def test_a_mean_is_nan_where_there_is_no_mass():
    image = corpuscle.project([[0, 0, 0]] * 2, [1, 3], 1, 16, 0, 8, values=[10, 2])
    assert image[8, 8] == pytest.approx(4, 1e-5)
    assert np.isnan(image[0, 0])


@pytest.mark.parametrize("nodes", [(7,), (6, 9), (5, 4, 8)])
def test_deposit_and_gather(kind, dtype, random, nodes):
    axes, box = len(nodes), np.array([2.0, 3.0, 5.0][: len(nodes)])
    positions, weights = (
        (9 * random.normal(size=(300, axes))).astype(dtype),
        random.random(300).astype(dtype),
    )
    field = random.random((*nodes, axes)).astype(dtype)
    place, mesh, values = positions / box * nodes, np.zeros(nodes), np.zeros((300, axes))
    for corner in np.ndindex(*[2] * axes):
        node = np.floor(place).astype(int) + corner
        share, index = (1 - abs(place - node)).prod(1), tuple((node % nodes).T)
        np.add.at(mesh, index, share * weights)
        values += share[:, None] * field[index]

    assert (
        error(kind.back(corpuscle.deposit(kind(positions), nodes, box, kind(weights))), mesh) < 2e-5
    )
    assert error(kind.back(corpuscle.gather(kind(field), kind(positions), box)), values) < 2e-5
    first = corpuscle.gather(kind(field)[..., 0], kind(positions), box)
    assert error(kind.back(first), values[:, 0]) < 2e-5


@pytest.mark.filterwarnings("ignore:the transforms ran")
def test_the_spectrum_is_that_of_numpys_transform(kind, random):
    positions = 10 * random.random((2000, 3))
    spectrum = corpuscle.power_spectrum(
        kind(positions), 16, 10, scheme="cic", interlace=False, compensate=False
    )
    power = abs(np.fft.fftn(corpuscle.deposit(positions, 16, 10) / 2000)) ** 2 * 1000
    shell = np.rint(np.linalg.norm(np.meshgrid(*[np.fft.fftfreq(16, 1 / 16)] * 3), axis=0))
    for number in range(1, 6):
        assert kind.back(spectrum.modes)[number - 1] == (shell == number).sum()
        assert kind.back(spectrum.power)[number - 1] == pytest.approx(power[shell == number].mean())
    assert spectrum.shot_noise == pytest.approx(0.5)

    again = corpuscle.power_spectrum(
        positions, 16, 10, other_positions=positions, line_of_sight="z"
    )
    assert again.power == pytest.approx(corpuscle.power_spectrum(positions, 16, 10).power)
    assert (again.shot_noise, again.quadrupole.shape) == (0, again.k.shape)


@pytest.mark.parametrize("box", [None, [1.0, 2.0, 1.5]])
def test_nearest(kind, dtype, random, box):
    positions, queries = random.random((600, 3), dtype), random.random((30, 3), dtype)
    tree = cKDTree(positions, boxsize=box)
    for at, named in [(positions, {}), (queries, {"queries": kind(queries)})]:
        distances, indices = map(kind.back, corpuscle.nearest(kind(positions), 9, box, **named))
        expected = tree.query(at, 9)
        assert distances == pytest.approx(expected[0], abs=1e-6)
        assert (indices == expected[1]).all()


@pytest.mark.parametrize(("corner", "side"), [(-2 - 1j, 3), (-0.7436439 + 0.1318259j, 1e-7)])
def test_mandelbrot(corner, side):
    real, imaginary = ((start, start + side) for start in (corner.real, corner.imag))
    counts = corpuscle.mandelbrot(60, 40, 1500, real=real, imaginary=imaginary)
    c = corner + side * np.add.outer(1j * np.arange(40) / 40, np.arange(60) / 60)
    z, expected = np.zeros_like(c), np.zeros(c.shape, int)
    for _ in range(1500):
        z = np.where(abs(z) <= 2, z * z + c, z)
        expected += abs(z) <= 2
    assert len(np.unique(expected)) > 20
    # Near the set's edge, a count depends on whether a multiply-add is fused.
    assert (counts != expected).mean() < 0.03


def test_a_binary_keeps_its_orbit(kind, dtype):
    positions = kind(np.array([[-1, 0, 0], [1, 0, 0]], dtype))
    binary = corpuscle.NBody(positions, [[0, -1, 0], [0, 1, 0]], 2, dt=np.pi / 400, G=2)
    binary.advance(200)
    assert (binary.steps, binary.time) == (200, pytest.approx(np.pi / 2))
    assert kind.back(binary.positions)[1] == pytest.approx([0, 1, 0], abs=1e-4)
    assert kind.back(binary.velocities)[1] == pytest.approx([-1, 0, 0], abs=1e-4)
    assert binary.conserved().energy == pytest.approx(-2, 1e-6)
    assert f"2 particles at step 200, in {dtype}" in repr(binary)


def test_a_mixture_has_the_forces_of_a_plain_sum(kind, dtype, random):
    lattice = (1.2 * np.indices((5, 5, 5)).reshape(3, -1).T).astype(dtype)
    types, sigma, epsilon = random.integers(2, size=125), np.array([1, 0.8]), np.array([1, 0.5])
    mixture = corpuscle.MolecularDynamics(
        kind(lattice),
        2.5,
        6,
        types=kind(types),
        sigma=sigma,
        epsilon=epsilon,
        masses=[1, 3],
        temperature=2,
    )
    assert mixture.measure().temperature == pytest.approx(2, 1e-5)
    mixture.advance(50)
    positions = kind.back(mixture.positions).astype(float)
    apart = (positions[:, None] - positions + 3) % 6 - 3
    r = np.linalg.norm(apart, axis=-1) + 9 * np.eye(125)
    depth = np.sqrt(np.outer(epsilon[types], epsilon[types])) * (r < 2.5)
    sixth = (np.add.outer(sigma[types], sigma[types]) / 2 / r) ** 6
    forces = (apart * (24 * depth * (2 * sixth**2 - sixth) / r**2)[..., None]).sum(1)
    assert error(kind.back(mixture.forces), forces) < 1e-4
    found = mixture.measure()
    assert found.potential_energy == pytest.approx((2 * depth * (sixth**2 - sixth)).sum(), 1e-4)
    squares = (kind.back(mixture.velocities) ** 2).sum(1)
    assert found.kinetic_energy == pytest.approx(squares @ (0.5 + types), 1e-5)
