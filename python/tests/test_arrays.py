"""Kinds, strides, types and errors."""

import numpy as np
import pytest

import corpuscle
from corpuscle import _devices, _native

POINTS = np.array([[0.0, 0, 0], [1, 0, 0], [0, 2, 0]])
WITH_NAN = np.array([1, np.nan, 1])

LAYOUTS = {
    "columns of a table": lambda table: (table[:, 1:4], table[:, 0]),
    "every other row": lambda table: (table[::2, :3], table[::2, 5]),
    "every other column": lambda table: (table[:, ::2], table[:, 1]),
    "transposed": lambda table: (table[:3].T, table[3]),
    "backward": lambda table: (table[::-1, :3], table[::-1, 3]),
    "one row": lambda table: (table[:1, :3], table[:1, 3]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides(kind, dtype, random, layout):
    if (kind.library, layout) == ("torch", "backward"):
        pytest.skip("PyTorch has no negative strides")
    table = random.random((50, 6), dtype)
    positions, masses = map(np.ascontiguousarray, LAYOUTS[layout](table))
    strided = LAYOUTS[layout](kind(table))
    for job in [
        lambda *bodies: corpuscle.gravity(*bodies, 0.1)[0],
        lambda positions, masses: corpuscle.deposit(positions, 4, 1, masses),
        lambda *gas: corpuscle.project(*gas, 0.3, 8, box=1),
        lambda positions, _: corpuscle.neighbors(positions, 0.5).vectors,
        lambda positions, _: corpuscle.nearest(positions, 1, queries=positions[:1] + 1)[0],
    ]:
        assert kind.back(job(*strided)) == pytest.approx(job(positions, masses), 1e-4, 1e-4)


def test_unusual_numpy_arrays():
    expected = corpuscle.gravity(POINTS, 2)[0]
    packed = np.zeros(3, [("flag", "u1"), ("position", "f8", 3)])
    packed["position"] = POINTS
    read_only = POINTS.copy()
    read_only.flags.writeable = False
    for positions in [POINTS.astype(">f8"), POINTS.astype("i2"), packed["position"], read_only]:
        assert (corpuscle.gravity(positions, np.broadcast_to(2.0, 3))[0] == expected).all()


def test_the_precision_is_the_highest_of_the_arrays(kind):
    single = kind(POINTS.astype("float32"))
    for masses, expected in [
        (1.5, "float32"),
        ([1, 2, 3], "float32"),
        (kind(np.ones(3)), "float64"),
    ]:
        assert kind.back(corpuscle.gravity(single, masses)[1]).dtype == expected


@pytest.mark.parametrize(
    ("call", "exception", "words"),
    [
        (
            lambda: corpuscle.gravity(POINTS.T[:, :2], 1),
            ValueError,
            r"positions must have the shape \(N, 3\)",
        ),
        (
            lambda: corpuscle.gravity(POINTS, [1, 2]),
            ValueError,
            r"masses must have the shape \(3,\)",
        ),
        (lambda: corpuscle.gravity(POINTS, None), TypeError, "masses"),
        (lambda: corpuscle.gravity(POINTS + 0j, 1), TypeError, "positions must hold"),
        (lambda: corpuscle.gravity("file.txt", 1), TypeError, "positions must hold"),
        (lambda: corpuscle.gravity([[0, 0, 0], [1]], 1), ValueError, "positions is no array"),
        (lambda: corpuscle.gravity(POINTS, 1, softening="0.1"), TypeError, "softening"),
        (lambda: corpuscle.gravity(POINTS, 1, softening=-1), ValueError, "softening"),
        (lambda: corpuscle.gravity(POINTS, 1, method="fmm"), ValueError, "method must be one of"),
        (lambda: corpuscle.gravity(POINTS, 1, device="tpu"), ValueError, "device must be"),
        (lambda: corpuscle.gravity(POINTS, 1, device="cuda:99"), ValueError, "device: "),
        (lambda: corpuscle.nearest(POINTS, k=4), ValueError, "k must be at most"),
        (lambda: corpuscle.nearest(POINTS, k=1.5), TypeError, "k must be an integer"),
        (lambda: corpuscle.deposit(POINTS, 4, box=0), ValueError, "box must be positive"),
        (lambda: corpuscle.deposit(POINTS, 10**5, 1), MemoryError, "allocate"),
        (lambda: corpuscle.power_spectrum(POINTS, 4000, 1), MemoryError, "memory"),
        (lambda: corpuscle.neighbors(POINTS, 1, pbc=True), ValueError, "pbc needs a cell"),
        (
            lambda: corpuscle.neighbors(POINTS, 1, [np.eye(3)], True, [0, 0, 1]),
            ValueError,
            "batch: ",
        ),
        (lambda: corpuscle.neighbors(POINTS, 1, batch=[0, -1, 0]), ValueError, "batch: "),
        (
            lambda: corpuscle.neighbors(POINTS, 1, batch=[0.5, 0, 0]),
            TypeError,
            "batch must hold integers",
        ),
        (lambda: corpuscle.MolecularDynamics(POINTS, 2, masses=[1, 2, 3]), ValueError, "masses"),
        (lambda: corpuscle.load("no such snapshot"), FileNotFoundError, "no such snapshot"),
    ],
)
def test_errors_name_the_argument(call, exception, words):
    with pytest.raises(exception, match=words):
        call()


def test_a_nan_is_named_and_the_next_call_works(kind):
    points, ones, bad = kind(POINTS), kind(np.ones(3)), kind(WITH_NAN)
    bad_points = kind(POINTS * WITH_NAN[:, None])
    for name, call in [
        ("positions", lambda: corpuscle.gravity(bad_points, ones)),
        ("masses", lambda: corpuscle.gravity(points, bad)),
        ("targets", lambda: corpuscle.gravity(points, ones, targets=bad_points)),
        ("masses", lambda: corpuscle.project(points, bad, ones, box=4)),
        ("smoothing_lengths", lambda: corpuscle.project(points, ones, bad, box=4)),
        ("weights", lambda: corpuscle.deposit(points, 4, 4, bad)),
        ("queries", lambda: corpuscle.nearest(points, 2, queries=bad_points)),
        ("positions", lambda: corpuscle.neighbors(bad_points, 2)),
        ("velocities", lambda: corpuscle.NBody(points, bad_points, ones, 0.1)),
    ]:
        with pytest.raises(ValueError, match=f"^{name}: .* particle 1 is not finite"):
            call()
        assert kind.back(corpuscle.gravity(points, ones)[1])[0] == pytest.approx(-1.5)


def test_memory_that_other_calls_keep_is_given_up(random):
    positions = random.random((20_000, 3))
    corpuscle.free_memory()
    corpuscle.project(positions, 1, 0.01, pixels=1500, box=1)
    try:
        corpuscle.set_memory_limit(12_000_000)
        assert corpuscle.deposit(positions, 8, 1).sum() == pytest.approx(20_000)
        with pytest.raises(MemoryError, match="memory limit"):
            corpuscle.project(positions, 1, 0.01, pixels=1500, box=1)
    finally:
        corpuscle.set_memory_limit(None)


def test_results_for_other_libraries_go_by_dlpack():
    session = _devices.session("cpu")
    lengths, positions = _native.DeviceArray(session, [3], "float64"), np.c_[POINTS, POINTS][:, :3]
    lent = (positions.__dlpack__(), None), (lengths.__dlpack__(), None)
    _native.nearest(session, 2, (np.eye(3).tolist(), [False] * 3), *lent)
    found = np.from_dlpack(lengths)
    del lengths, lent
    assert found.tolist() == [1, 1, 2]


def test_arrays_on_two_devices_are_refused(gpu_kind):
    with pytest.raises(ValueError, match="masses is on the CPU, but positions on cuda:0"):
        corpuscle.gravity(gpu_kind(POINTS), np.ones(3))
    with pytest.raises(ValueError, match="device is cpu"):
        corpuscle.gravity(gpu_kind(POINTS), 1, device="cpu")


def test_work_on_the_callers_stream_comes_first(gpu_kind):
    if gpu_kind.library == "jax":
        pytest.skip("JAX has no streams of the caller's")
    library = gpu_kind.module
    stream = library.cuda.Stream(**({"non_blocking": True} if gpu_kind.library == "cupy" else {}))
    slow, weights = gpu_kind(np.full((4096, 4096), 1 / 4096)), gpu_kind(np.zeros(3))
    positions = gpu_kind(POINTS)
    corpuscle.deposit(positions, 2, 4, weights)
    with stream if gpu_kind.library == "cupy" else library.cuda.stream(stream):
        for _ in range(30):
            slow = slow @ slow
        weights += 4096 * slow[0, 0]
        mesh = corpuscle.deposit(positions, 2, 4, weights)
    assert gpu_kind.back(mesh).sum() == pytest.approx(3)


def test_gravity_may_leave_out_the_potential():
    acceleration, potential = corpuscle.gravity(POINTS, 2, potential=False)
    assert potential is None
    np.testing.assert_allclose(acceleration, corpuscle.gravity(POINTS, 2)[0], rtol=1e-14)
