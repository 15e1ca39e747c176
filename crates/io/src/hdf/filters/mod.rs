//! Decoders for the common compression filters that HDF5 leaves to plugins.
//!
//! Each is a plain function from a filter's parameters and a stored chunk to the chunk's bytes.
//! `register` installs them in HDF5. SZIP needs the workaround in `szip_copy`.
//!
//! LZ4, zlib and Zstandard themselves come from crates. The filters around them are ours, because
//! `hdf5-metno` has no LZ4, Zstandard or bitshuffle filter, and builds C libraries for its LZF and
//! Blosc.

mod blocks;
mod codecs;
mod register;
mod shuffle;
mod stored;
mod szip;
mod szip_copy;

use std::ffi::{c_char, c_uint};
use std::ptr;

use hdf5::sync::sync;
use hdf5::{Dataset, h5check};
use hdf5_sys::h5p::{H5Pget_filter2, H5Pget_nfilters};
use hdf5_sys::h5z::{H5Z_FILTER_SZIP, H5Z_filter_t, H5Zfilter_avail};

pub(crate) use register::{register, take_failure};
pub(crate) use stored::{Pipeline, StoredChunk};
pub(crate) use szip_copy::SzipCopy;

/// A chunk's bytes, or why they cannot be decoded.
type Decoded<T = Vec<u8>> = Result<T, String>;

/// Takes a filter's parameters and a stored chunk.
type Decoder = fn(&[u32], &[u8]) -> Decoded;

/// SZIP's decoder is registered under this number, from the range that HDF5 keeps for private use.
const SZIP_ALIAS: H5Z_filter_t = 511;

/// Each filter's registered number, and its decoder.
const DECODERS: [(H5Z_filter_t, Decoder); 6] = [
    (32000, blocks::lzf),
    (32001, blocks::blosc),
    (32004, blocks::lz4),
    (32008, blocks::bitshuffle),
    (32015, blocks::zstandard),
    (SZIP_ALIAS, szip::decode),
];

/// HDF5's usual limit on a chunk. It keeps a damaged length from exhausting memory.
const MAX_CHUNK_LEN: usize = u32::MAX as usize;

/// One step of a dataset's pipeline.
struct Filter {
    id: H5Z_filter_t,
    /// As the file's writer gave it, which may be not at all.
    name: String,
    parameters: Vec<c_uint>,
}

/// Fails with the number and the name of a filter of `dataset` that cannot be decoded, if any.
pub(crate) fn check_available(dataset: &Dataset) -> hdf5::Result<()> {
    let Some(filter) = (pipeline(dataset)?.into_iter()).find(|of| !is_available(of.id)) else {
        return Ok(());
    };
    // Plugins often append a web address to their name.
    let name = match (filter.id, filter.name.split([';', ':']).next()) {
        (H5Z_FILTER_SZIP, _) => "SZIP in a virtual dataset; name one of the snapshot's parts",
        (_, None | Some("")) => "unnamed",
        (_, Some(name)) => name,
    };
    Err(format!(
        "it needs HDF5 filter {} ({name}), which is not supported; rewrite the file with \
         `h5repack -f GZIP=4` where that filter is installed",
        filter.id
    )
    .into())
}

fn is_available(id: H5Z_filter_t) -> bool {
    // SAFETY: the library is locked, and the call takes any number.
    sync(|| unsafe { H5Zfilter_avail(id) }) > 0
}

/// This goes through the C API, because `Dataset::filters` drops names and SZIP's parameters.
fn pipeline(dataset: &Dataset) -> hdf5::Result<Vec<Filter>> {
    let list = dataset.dcpl()?;
    // SAFETY: the library is locked and the list is open.
    let count = sync(|| h5check(unsafe { H5Pget_nfilters(list.id()) }))?;
    let filter = |index| {
        let (mut parameters, mut name) = (vec![0; 256], [0_u8; 256]);
        let mut len = parameters.len();
        // SAFETY: as above, both buffers have the sizes that are passed, and the call allows the
        // null pointers.
        let id = sync(|| unsafe {
            h5check(H5Pget_filter2(
                list.id(),
                index,
                ptr::null_mut(),
                &raw mut len,
                parameters.as_mut_ptr(),
                name.len(),
                name.as_mut_ptr().cast::<c_char>(),
                ptr::null_mut(),
            ))
        })?;
        parameters.truncate(len);
        let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(Filter {
            id,
            name: String::from_utf8_lossy(name).into_owned(),
            parameters,
        })
    };
    (0..count as c_uint).map(filter).collect()
}

fn damaged() -> String {
    "a compressed chunk is damaged".into()
}

/// Removes and returns the first `len` bytes of `input`.
fn take<'a>(input: &mut &'a [u8], len: usize) -> Decoded<&'a [u8]> {
    input.split_off(..len).ok_or_else(damaged)
}

fn take_array<const N: usize>(input: &mut &[u8]) -> Decoded<[u8; N]> {
    take(input, N)?.try_into().map_err(|_| damaged())
}

/// A buffer for a decoded chunk of the length that the file claims.
fn buffer(len: u64) -> Decoded {
    let len = usize::try_from(len)
        .ok()
        .filter(|&len| len <= MAX_CHUNK_LEN);
    bytemuck::allocation::try_zeroed_vec(len.ok_or_else(damaged)?)
        .map_err(|()| "there is no memory for a decoded chunk".into())
}
