"""Imports, threads, signals, forks, the command, and the documentation's examples."""

import doctest
import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import corpuscle

ROOT = Path(__file__).parents[2]


def test_the_import_is_silent_and_needs_only_numpy(run_python):
    done = run_python(
        "import sys, corpuscle; corpuscle.gravity([[0, 0, 0]], 1)\n"
        "assert not {'scipy', 'h5py', 'torch', 'cupy', 'jax'} & set(sys.modules)"
    )
    assert (done.stdout, done.stderr) == ("", "")


@pytest.mark.parametrize("is_first", [True, False])
def test_other_libraries_work_beside_it(run_python, tmp_path, is_first):
    path = str(tmp_path / "snap.hdf5")
    own = f"import corpuscle; corpuscle.gravity([[0, 0, 0]], 1)\npath = {path!r}\n"
    uses = {
        "h5py": "import h5py\n",
        "torch": "import torch; torch.ones(2, device='cuda' if torch.cuda.is_available() else 'cpu').sum().item()\n",
        "cupy": "import cupy; cupy.ones(2).get()\n",
        "jax": "import jax; jax.device_put(1.0).item()\n",
    }
    others = "".join(use for name, use in uses.items() if importlib.util.find_spec(name))
    both = """
with h5py.File(path, "w") as file:
    file.create_group("Header").attrs["MassTable"] = [0, 2.0]
    file["PartType1/Coordinates"] = [[0.0, 0, 0], [1, 0, 0]]
bodies = corpuscle.load(path)[1]
print(corpuscle.gravity(bodies.positions, bodies.masses)[1].round(6).tolist())
"""
    pytest.importorskip("h5py")
    assert (
        run_python((own + others if is_first else others + own) + both).stdout == "[-2.0, -2.0]\n"
    )


def test_threads_share_a_device(random):
    clouds = [random.random((300 + 10 * index, 3)) for index in range(16)]

    def job(cloud):
        return corpuscle.neighbors(cloud, 0.2).distances.sum() + corpuscle.nearest(cloud)[0].sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(job, clouds)) == list(map(job, clouds))


def interrupt_soon():
    """The timer's thread needs the GIL, so this also shows that a call has released it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()


def test_ctrl_c_ends_a_call_that_would_take_an_hour(random):
    positions = random.random((3_000_000, 3))
    with pytest.raises(KeyboardInterrupt):
        interrupt_soon()
        corpuscle.gravity(positions, 1, method="direct", device="cpu")
    assert corpuscle.gravity([[0, 0, 0], [2, 0, 0]], 1, device="cpu")[1] == pytest.approx(
        [-0.5] * 2
    )


def test_ctrl_c_leaves_a_simulation_at_a_whole_step(random):
    start = random.normal(size=(50, 3)), np.zeros((50, 3)), 0.02, 1e-7, 0.1
    cluster, again = corpuscle.NBody(*start), corpuscle.NBody(*start)
    with pytest.raises(KeyboardInterrupt):
        interrupt_soon()
        cluster.advance(10**12)
    cluster.advance(5)
    seen = []
    again.advance(cluster.steps, progress=lambda *counts: seen.append(counts))
    assert cluster.velocities == pytest.approx(again.velocities, 1e-9)
    assert len(seen) > 1 and seen[-1] == (cluster.steps, cluster.steps)


def test_progress_is_shown_and_cleared(capsys, monkeypatch):
    monkeypatch.setattr(corpuscle._progress, "_DELAY_SECONDS", 0)
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    corpuscle.NBody([[0, 0, 0]], [[0, 0, 0]], 1, 1).advance(1000)
    assert re.fullmatch(r"(\r[\d,]+ of 1,000 steps, \d+ s left *)+\r +\r", capsys.readouterr().err)


def test_a_forked_process_computes_and_ends(run_python):
    program = """
import os, sys, numpy, corpuscle
points = numpy.random.default_rng(1).random((5000, 3))
expected = corpuscle.gravity(points, 1, 0.1)[1]
cluster = corpuscle.NBody(points, points, 1, 1e-3, 0.1, device="cpu")
if os.fork() == 0:
    cluster.advance(2)
    sys.exit(0 if numpy.allclose(corpuscle.gravity(points, 1, 0.1)[1], expected) else 1)
print(os.wait()[1], cluster.steps)
"""
    assert run_python(program).stdout == "0 0\n"


def test_the_command():
    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "corpuscle", *arguments],
            capture_output=True,
            text=True,
            check=False,
        )

    assert run("--version").stdout == f"corpuscle {corpuscle.__version__}\n"
    report = json.loads(run("mandelbrot", "--json").stdout)
    assert report["mean_count"] == pytest.approx(corpuscle.mandelbrot().mean())
    assert run("forces", "--no-such-option").returncode == 2


@pytest.mark.filterwarnings("ignore:the transforms ran")
def test_the_docstrings_examples():
    modules = [
        module for name, module in sys.modules.items() if name.partition(".")[0] == "corpuscle"
    ]
    results = [doctest.testmod(module) for module in modules]
    assert sum(result.attempted for result in results) > 20
    assert not any(result.failed for result in results)


@pytest.mark.filterwarnings("ignore::corpuscle.CorpuscleWarning")
@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "examples/python/snapshot_to_figure.ipynb"]
)
def test_the_manuals_examples(page, tmp_path, monkeypatch):
    text = (ROOT / page).read_text()
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    if page.endswith(".ipynb"):
        pytest.importorskip("matplotlib").use("agg")
        blocks = [
            "".join(cell["source"])
            for cell in json.loads(text)["cells"]
            if cell["cell_type"] == "code"
        ]
    assert blocks
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks), page, "exec"), {})  # noqa: S102


def test_forces_by_autograd(run_python):
    pytest.importorskip("torch")
    done = run_python((ROOT / "examples/python/autograd_forces.py").read_text())
    assert float(done.stdout.split()[-1]) < 1e-9
