"""`kind` runs a test on the arrays of each library that is installed, on each device it has."""

import importlib
import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import corpuscle

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class Kind(NamedTuple):
    library: str
    on_gpu: bool

    @property
    def module(self):
        return importlib.import_module("jax.numpy" if self.library == "jax" else self.library)

    def __call__(self, array):
        if self.library == "torch":
            return self.module.tensor(array, device="cuda" if self.on_gpu else "cpu")
        if self.library == "jax":
            import jax

            jax.config.update("jax_enable_x64", True)
            return jax.device_put(array, jax.devices("gpu" if self.on_gpu else "cpu")[0])
        return self.module.asarray(array)

    def back(self, array):
        """A result in NumPy, after checking that it came in this kind and on its device."""
        example = self(np.zeros(1))
        assert type(array) is type(example)
        assert array.__dlpack_device__() == example.__dlpack_device__()
        if self.library == "cupy":
            return array.get()
        return array.numpy(force=True) if self.library == "torch" else np.asarray(array)


def has_gpu():
    return corpuscle.device_name().startswith("cuda")


def available(kind):
    pytest.importorskip(kind.library)
    if kind.on_gpu and not has_gpu():
        pytest.skip("needs a GPU")
    return kind


ON_GPU = [Kind(library, True) for library in ["cupy", "torch", "jax"]]
ON_HOST = [Kind(library, False) for library in ["numpy", "torch", "jax"]]


@pytest.fixture(params=ON_HOST + ON_GPU, ids=lambda kind: kind.library + "-gpu" * kind.on_gpu)
def kind(request):
    return available(request.param)


@pytest.fixture(params=ON_GPU, ids=lambda kind: kind.library)
def gpu_kind(request):
    return available(request.param)


@pytest.fixture(params=["float32", "float64"])
def dtype(request):
    return request.param


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture
def run_python():
    """Runs a program in a process of its own, which must succeed."""

    def run(program):
        done = subprocess.run(
            [sys.executable, "-c", program],
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run
