"""The kinds of array: how each library's are converted, lent to a job, and made for its results."""

import functools
import sys
from typing import Any

import numpy as np

from . import _native

# An array of NumPy, CuPy, PyTorch, JAX or another library that has DLPack, or nested lists.
Array = Any

_DLPACK_HOST = (1, 3)
_DLPACK_CUDA = (2, 13)


@functools.cache
def _name_of(dtype: Any) -> str:
    """NumPy takes microseconds to spell a type's name, which shows in a short call."""
    return str(dtype.name)


def is_in_rows(shape: tuple[int, ...], strides: tuple[int, ...], size: int) -> bool:
    """Whether a job can use an array in place: its rows are contiguous, and ascend evenly."""
    if len(shape) == 0 or len(shape) > 2:
        return False
    width = shape[1] if len(shape) == 2 else 1
    return (width == 1 or strides[1] == size) and width * size <= strides[0] < 2**31


class Kind:
    """NumPy's arrays. All others in main memory become these, without a copy."""

    gpu: int | None = None

    def adopt(self, array: Array) -> Array:
        return np.asarray(array)

    def type_of(self, array: Array) -> str:
        return _name_of(array.dtype)

    def convert(self, array: Array, dtype: str, whole: bool) -> Array:
        """An array that a job can use in place. If `whole`, it is contiguous."""
        array = array.astype(dtype, copy=False)
        fits = not whole and is_in_rows(array.shape, array.strides, array.itemsize)
        return np.require(array, requirements=["A"] if fits else ["A", "C"])

    def lend(self, array: Array, stream: int) -> object:
        return array

    def empty(self, shape: tuple[int, ...], dtype: str, session: _native.Session) -> Array:
        return np.empty(shape, dtype)

    def finish(self, result: Array) -> Array:
        """What the caller gets for an array from `empty`."""
        return result

    def from_numpy(self, array: Array) -> Array:
        return self.finish(array)

    def to_numpy(self, array: Array) -> Array:
        return array


class TorchOnHost(Kind):
    def adopt(self, array: Array) -> Array:
        return array.numpy(force=True)

    def finish(self, result: Array) -> Array:
        return sys.modules["torch"].from_numpy(result)


class OtherOnHost(Kind):
    def __init__(self, example: Array) -> None:
        self._example = example

    def adopt(self, array: Array) -> Array:
        return np.asarray(array) if hasattr(array, "__array__") else np.from_dlpack(array)

    def finish(self, result: Array) -> Array:
        if not hasattr(self._example, "__array_namespace__"):
            return result
        return self._example.__array_namespace__().asarray(result, device=self._example.device)


class OnGpu(Kind):
    """The arrays of a library that follows the array API standard, such as JAX."""

    def __init__(self, example: Array, gpu: int) -> None:
        self._example, self.gpu = example, gpu

    @property
    def _library(self) -> Any:
        return self._example.__array_namespace__()

    def adopt(self, array: Array) -> Array:
        return array

    def type_of(self, array: Array) -> str:
        return str(array.dtype).rpartition(".")[2]

    def convert(self, array: Array, dtype: str, whole: bool) -> Array:
        if self.type_of(array) == dtype:
            return array
        return self._library.astype(array, getattr(self._library, dtype))

    def lend(self, array: Array, stream: int) -> object:
        # The library makes that stream wait for its own work on the array.
        return array.__dlpack__(stream=stream)

    def empty(self, shape: tuple[int, ...], dtype: str, session: _native.Session) -> Array:
        return _native.DeviceArray(session, shape, dtype)

    def finish(self, result: Array) -> Array:
        return self._library.from_dlpack(result)

    def from_numpy(self, array: Array) -> Array:
        return self._library.asarray(array, device=self._example.device)

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array)


class CuPy(OnGpu):
    def type_of(self, array: Array) -> str:
        return _name_of(array.dtype)

    def convert(self, array: Array, dtype: str, whole: bool) -> Array:
        is_usable = array.flags.c_contiguous or (
            not whole and is_in_rows(array.shape, array.strides, array.itemsize)
        )
        if is_usable and array.dtype == dtype:
            return array
        with array.device:
            return array.astype(dtype, order="C")

    def lend(self, array: Array, stream: int) -> object:
        with array.device:
            return array.__dlpack__(stream=stream)

    def empty(self, shape: tuple[int, ...], dtype: str, session: _native.Session) -> Array:
        with self._example.device:
            return sys.modules["cupy"].empty(shape, dtype)

    def finish(self, result: Array) -> Array:
        return result

    def from_numpy(self, array: Array) -> Array:
        with self._example.device:
            return sys.modules["cupy"].asarray(array)

    def to_numpy(self, array: Array) -> Array:
        return array.get()


class TorchOnGpu(OnGpu):
    def adopt(self, array: Array) -> Array:
        return array.detach()

    def convert(self, array: Array, dtype: str, whole: bool) -> Array:
        array = array.to(getattr(sys.modules["torch"], dtype))
        fits = not whole and is_in_rows(array.shape, array.stride(), 1)
        return array if fits else array.contiguous()

    def lend(self, array: Array, stream: int) -> object:
        with sys.modules["torch"].cuda.device(self.gpu):
            return array.__dlpack__(stream=stream)

    def empty(self, shape: tuple[int, ...], dtype: str, session: _native.Session) -> Array:
        return self._example.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))

    def finish(self, result: Array) -> Array:
        return result

    def from_numpy(self, array: Array) -> Array:
        return sys.modules["torch"].tensor(array, device=self._example.device)

    def to_numpy(self, array: Array) -> Array:
        return array.numpy(force=True)


NUMPY = Kind()


def kind_of(name: str, array: Array) -> Kind:
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return NUMPY
    # No library is imported here, so none is needed.
    library, (place, index) = type(array).__module__.partition(".")[0], array.__dlpack_device__()
    is_torch = "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)
    if place in _DLPACK_HOST:
        return TorchOnHost() if is_torch else OtherOnHost(array)
    if place not in _DLPACK_CUDA:
        raise ValueError(f"{name} is neither in main memory nor on an NVIDIA GPU")
    return (TorchOnGpu if is_torch else CuPy if library == "cupy" else OnGpu)(array, index)
