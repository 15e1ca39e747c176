//! The caller's arrays, as views on the device of a job.

use std::ffi::CStr;
use std::slice;

use bytemuck::Pod;
use corpuscle::{Buffer, Device, DeviceKind, View, ViewMut};
use pyo3::buffer::{ElementType, PyUntypedBuffer};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::dlpack;
use crate::error::{Result, invalid};

/// Evaluates `$body` with `$type` as the precision of an array.
macro_rules! in_precision_of {
    ($array:expr, $type:ident => $body:expr) => {
        if $array.is_double() {
            type $type = f64;
            $body
        } else {
            type $type = f32;
            $body
        }
    };
}

/// The memory of an array, from NumPy's buffer or from a DLPack capsule.
pub struct Array {
    layout: Layout,
    /// Keeps the memory alive.
    _owner: Box<dyn Send + Sync>,
}

pub struct Layout {
    pub address: u64,
    pub shape: Vec<usize>,
    /// In bytes; `None` for C order.
    pub strides: Option<Vec<isize>>,
    pub item_size: usize,
    pub is_float: bool,
    pub is_on_gpu: bool,
    pub is_writable: bool,
}

impl FromPyObject<'_, '_> for Array {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        if let Ok(capsule) = object.cast::<PyCapsule>() {
            let (layout, _owner) = (
                dlpack::layout(&capsule)?,
                Box::new(capsule.to_owned().unbind()),
            );
            return Ok(Self { layout, _owner });
        }
        let buffer = PyUntypedBuffer::get(&object)?;
        let is_float =
            |format: &CStr| matches!(ElementType::from_format(format), ElementType::Float { .. });
        let layout = Layout {
            address: buffer.buf_ptr() as u64,
            shape: buffer.shape().to_vec(),
            strides: (!buffer.is_c_contiguous()).then(|| buffer.strides().to_vec()),
            item_size: buffer.item_size(),
            is_float: is_float(buffer.format()),
            is_on_gpu: false,
            is_writable: !buffer.readonly(),
        };
        let _owner = Box::new(buffer);
        Ok(Self { layout, _owner })
    }
}

/// An array's rows on a device: its own memory if it lies there, else a copy.
pub enum Input<'a, V> {
    InPlace(View<'a, V>),
    Copied(Buffer<V>),
}

impl<V: Pod> Input<'_, V> {
    pub fn view(&self) -> View<'_, V> {
        match self {
            Self::InPlace(view) => *view,
            Self::Copied(buffer) => buffer.view(),
        }
    }
}

/// Where a job writes a result, which [`finish`](Self::finish) brings into the caller's array.
pub enum Output<'a, V> {
    InPlace(ViewMut<'a, V>),
    ForHost(Buffer<V>, &'a mut [V]),
}

impl<V: Pod> Output<'_, V> {
    pub fn view_mut(&mut self) -> ViewMut<'_, V> {
        match self {
            Self::InPlace(view) => view.view_mut(),
            Self::ForHost(buffer, _) => buffer.view_mut(),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::InPlace(_) => Ok(()),
            Self::ForHost(buffer, values) => Ok(buffer.view().read(values)?),
        }
    }
}

impl Array {
    pub fn is_double(&self) -> bool {
        self.layout.is_float && self.layout.item_size == size_of::<f64>()
    }

    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The number of rows of type `V`, and the bytes from one to the next.
    fn rows<V>(&self) -> Result<(usize, usize)> {
        let Layout {
            address,
            shape,
            strides,
            item_size,
            ..
        } = &self.layout;
        let (bytes, size) = (shape.iter().product::<usize>() * item_size, size_of::<V>());
        let rows = match (&shape[..], strides.as_deref()) {
            (_, None) if bytes.is_multiple_of(size) => Some((bytes / size, size as isize)),
            (&[len] | &[len, 1], Some(&[stride, ..])) if *item_size == size => Some((len, stride)),
            (&[len, width], Some(&[stride, inner]))
                if width * item_size == size && inner == *item_size as isize =>
            {
                Some((len, stride))
            }
            _ => None,
        };
        let is_aligned = bytes == 0 || address.is_multiple_of(align_of::<V>() as u64);
        (rows.filter(|rows| rows.1 > 0 && is_aligned && *item_size == align_of::<V>()))
            .map(|(len, stride)| (len, stride as usize))
            .ok_or_else(|| {
                invalid(format!(
                    "an array of shape {shape:?} is not rows of {size} bytes"
                ))
            })
    }

    /// Whether `device` can use the memory in place. A GPU's array comes only with its own GPU.
    fn lies_on(&self, device: &Device) -> Result<bool> {
        match (self.layout.is_on_gpu, device.kind() == DeviceKind::Cuda) {
            (true, false) => Err(invalid(format!(
                "an array on a GPU cannot be used on {device}"
            ))),
            (is_on_gpu, is_gpu) => Ok(is_on_gpu == is_gpu),
        }
    }

    /// The session waits for the device before the array is released.
    pub fn input<'a, V: Pod>(&'a self, device: &'a Device) -> Result<Input<'a, V>> {
        let ((len, stride), address) = (self.rows::<V>()?, self.layout.address);
        if len == 0 {
            return Ok(Input::Copied(device.zeros(0)?));
        }
        // SAFETY: the owner keeps these rows alive until the job has finished, and the capsule was
        // made for the device's stream.
        let view = |device| unsafe { View::<V>::from_raw_strided(device, address, len, stride) };
        if self.lies_on(device)? {
            return Ok(Input::InPlace(view(device)?));
        }
        Ok(Input::Copied(match stride == size_of::<V>() {
            // SAFETY: likewise, and the rows are aligned and lie side by side on the host.
            true => device.upload(unsafe { slice::from_raw_parts(address as *const V, len) })?,
            false => device.upload(&self.to_vec::<V>()?)?,
        }))
    }

    /// Copies an array of the host's.
    pub fn to_vec<V: Pod>(&self) -> Result<Vec<V>> {
        Ok(self.input(&Device::cpu())?.view().to_vec()?)
    }

    /// For an array that the package has just allocated, and so is no other argument's memory.
    pub fn output<'a, V: Pod>(&'a mut self, device: &'a Device) -> Result<Output<'a, V>> {
        let ((len, stride), address) = (self.rows::<V>()?, self.layout.address);
        if stride != size_of::<V>() || !self.layout.is_writable {
            return Err(invalid(
                "a result needs a contiguous array that can be written",
            ));
        }
        // SAFETY: as for an input, and nothing else refers to this memory.
        unsafe {
            Ok(match len {
                0 => Output::ForHost(device.zeros(0)?, &mut []),
                _ if self.lies_on(device)? => {
                    Output::InPlace(ViewMut::from_raw(device, address, len))
                }
                _ => Output::ForHost(
                    device.zeros(len)?,
                    slice::from_raw_parts_mut(address as *mut V, len),
                ),
            })
        }
    }
}

pub fn optional<'a, V: Pod>(
    array: &'a Option<Array>,
    device: &'a Device,
) -> Result<Option<Input<'a, V>>> {
    array.as_ref().map(|array| array.input(device)).transpose()
}
