//! DLPack, by which array libraries lend each other their memory: a capsule holds a C struct.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::slice;
use std::sync::Arc;

use corpuscle::Buffer;
use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::array::Layout;
use crate::error::{Result, invalid};
use crate::session::Session;

/// A consumer that takes over the tensor renames the capsule.
const UNCONSUMED: &CStr = c"dltensor";

const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_MANAGED: i32 = 13;

const SIGNED: u8 = 0;
const FLOAT: u8 = 2;

/// `DLManagedTensor`, with its `DLTensor` written out.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    axes: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements; null for C order.
    strides: *const i64,
    byte_offset: u64,
    manager: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Tensor)>,
}

/// Looks at a tensor without taking it over, so that the capsule still frees it.
pub fn layout(capsule: &Bound<PyCapsule>) -> PyResult<Layout> {
    let tensor = capsule.pointer_checked(Some(UNCONSUMED))?.cast::<Tensor>();
    // SAFETY: a capsule of this name holds a tensor, which lives as long as it does.
    let tensor = unsafe { tensor.as_ref() };
    if ![CPU, CUDA, CUDA_MANAGED].contains(&tensor.device_type) || tensor.lanes != 1 {
        return Err(PyTypeError::new_err(
            "an array is neither in main memory nor on an NVIDIA GPU",
        ));
    }
    // SAFETY: each of the two is null or has a number for each axis.
    let per_axis = |numbers: *const i64| unsafe {
        (!numbers.is_null()).then(|| slice::from_raw_parts(numbers, tensor.axes as usize))
    };
    let (shape, item_size) = (
        per_axis(tensor.shape).unwrap_or_default(),
        usize::from(tensor.bits / 8),
    );
    let is_in_c_order = |strides: &&[i64]| {
        let is_dense = |axis: usize| strides[axis] == shape[axis + 1..].iter().product::<i64>();
        shape.contains(&0) || (0..shape.len()).all(|axis| shape[axis] == 1 || is_dense(axis))
    };
    let in_bytes = |strides: &[i64]| {
        strides
            .iter()
            .map(|&stride| stride as isize * item_size as isize)
            .collect()
    };
    Ok(Layout {
        address: tensor.data as u64 + tensor.byte_offset,
        shape: shape.iter().map(|&len| len as usize).collect(),
        strides: per_axis(tensor.strides)
            .filter(|strides| !is_in_c_order(strides))
            .map(in_bytes),
        item_size,
        is_float: tensor.code == FLOAT,
        is_on_gpu: tensor.device_type != CPU,
        is_writable: true,
    })
}

struct Memory {
    words: Buffer<u32>,
    shape: Vec<i64>,
    code: u8,
    bits: u8,
    place: (i32, i32),
}

/// A result for a library whose own arrays cannot be written to, such as JAX.
#[pyclass(frozen, module = "corpuscle._native")]
pub struct DeviceArray(Arc<Memory>);

#[pymethods]
impl DeviceArray {
    #[new]
    fn new(session: &Session, shape: Vec<usize>, dtype: &str) -> Result<Self> {
        let (code, bits) = match dtype {
            "float32" => (FLOAT, 32),
            "float64" => (FLOAT, 64),
            "int32" => (SIGNED, 32),
            other => return Err(invalid(format!("no result has the type {other}"))),
        };
        let len = (shape.iter()).fold(usize::from(bits / 32), |len, &side| {
            len.saturating_mul(side)
        });
        Ok(Self(Arc::new(Memory {
            words: session.device.zeros(len.max(1))?,
            shape: shape.into_iter().map(|side| side as i64).collect(),
            code,
            bits,
            place: session.gpu.map_or((CPU, 0), |index| (CUDA, index as i32)),
        })))
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        self.0.place
    }

    /// The job that filled it has been waited for, so the consumer's stream needs no ordering.
    #[pyo3(signature = (*, stream = None))]
    fn __dlpack__<'py>(&self, py: Python<'py>, stream: Option<i64>) -> PyResult<Bound<'py, PyAny>> {
        let (memory, _) = (&self.0, stream);
        let tensor = Box::into_raw(Box::new(Tensor {
            data: memory.words.view().ptr().address() as _,
            device_type: memory.place.0,
            device_id: memory.place.1,
            axes: memory.shape.len() as i32,
            code: memory.code,
            bits: memory.bits,
            lanes: 1,
            shape: memory.shape.as_ptr(),
            strides: ptr::null(),
            byte_offset: 0,
            manager: Arc::into_raw(Arc::clone(memory)).cast_mut().cast(),
            deleter: Some(delete),
        }));
        // SAFETY: the name is static, and the destructor is made for this tensor.
        unsafe {
            let capsule =
                ffi::PyCapsule_New(tensor.cast(), UNCONSUMED.as_ptr(), Some(delete_unconsumed));
            Bound::from_owned_ptr_or_err(py, capsule)
        }
    }
}

/// # Safety
/// The tensor is from [`DeviceArray::__dlpack__`], and is not used again.
unsafe extern "C" fn delete(tensor: *mut Tensor) {
    // SAFETY: guaranteed by the caller.
    drop(unsafe { Arc::from_raw(Box::from_raw(tensor).manager.cast::<Memory>()) });
}

/// # Safety
/// The capsule is from [`DeviceArray::__dlpack__`], and is being destroyed.
unsafe extern "C" fn delete_unconsumed(capsule: *mut ffi::PyObject) {
    // SAFETY: guaranteed by the caller, and a consumer would have renamed it.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, UNCONSUMED.as_ptr()) == 1 {
            delete(ffi::PyCapsule_GetPointer(capsule, UNCONSUMED.as_ptr()).cast());
        }
    }
}
