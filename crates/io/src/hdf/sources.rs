//! The sources of a virtual dataset.
//!
//! This goes through the C API, because `DatasetCreate::virtual_map` fails on a mapping of one
//! block of rows, which is what SWIFT writes.

use std::ffi::c_char;
use std::ptr;

use hdf5::plist::DatasetCreate;
use hdf5::sync::sync;
use hdf5::{Dataset, Dataspace, h5check};
use hdf5_sys::h5i::hid_t;
use hdf5_sys::h5p::{
    H5Pget_virtual_count, H5Pget_virtual_dsetname, H5Pget_virtual_filename, H5Pget_virtual_vspace,
};

pub(crate) struct Source {
    /// As stored: often relative to the virtual file, and `.` for that file itself.
    pub file: String,
    pub dataset: String,
    /// How many values of the virtual dataset it provides.
    pub values: usize,
}

pub(crate) fn of(dataset: &Dataset) -> hdf5::Result<Vec<Source>> {
    let list = dataset.dcpl()?;
    let mut count = 0;
    // SAFETY: the library is locked, the list is open, and `count` outlives the call.
    sync(|| h5check(unsafe { H5Pget_virtual_count(list.id(), &raw mut count) }))?;
    let source = |index| {
        // SAFETY: the library is locked and the list is open. The call returns a new dataspace,
        // whose only owner is the handle made from it.
        let space: Dataspace =
            sync(|| unsafe { hdf5::from_id(h5check(H5Pget_virtual_vspace(list.id(), index))?) })?;
        Ok(Source {
            file: name(&list, index, H5Pget_virtual_filename)?,
            dataset: name(&list, index, H5Pget_virtual_dsetname)?,
            values: space.selection_size(),
        })
    };
    (0..count).map(source).collect()
}

/// Writes at most the given number of bytes, and returns the length of the whole name.
type NameGetter = unsafe extern "C" fn(hid_t, usize, *mut c_char, usize) -> isize;

fn name(list: &DatasetCreate, index: usize, get: NameGetter) -> hdf5::Result<String> {
    sync(|| {
        // SAFETY: the library is locked and the list is open; a null buffer asks for the length.
        let len = h5check(unsafe { get(list.id(), index, ptr::null_mut(), 0) })? as usize;
        let mut bytes = vec![0_u8; len + 1];
        // SAFETY: as above, and the buffer has the size that is passed.
        h5check(unsafe { get(list.id(), index, bytes.as_mut_ptr().cast(), bytes.len()) })?;
        Ok(String::from_utf8_lossy(&bytes[..len]).into_owned())
    })
}
