//! Chunks as they are stored, and their decoding outside HDF5, which runs one call at a time.

use hdf5::plist::dataset_create::ChunkOpts;
use hdf5::sync::sync;
use hdf5::{Dataset, h5check};
use hdf5_sys::h5::herr_t;
use hdf5_sys::h5d::H5Dread_chunk;
use hdf5_sys::h5i::hid_t;
use hdf5_sys::h5p::H5P_DEFAULT;
use hdf5_sys::h5z::{H5Z_FILTER_DEFLATE, H5Z_FILTER_FLETCHER32, H5Z_FILTER_SHUFFLE};

use super::{DECODERS, Decoded, Filter, buffer, damaged, pipeline, shuffle};

unsafe extern "C" {
    /// Public since HDF5 1.10.2, but missing from the bindings.
    fn H5Dget_chunk_storage_size(dataset: hid_t, offset: *const u64, len: *mut u64) -> herr_t;
}

const CHECKSUM_LEN: usize = 4;

pub(crate) struct StoredChunk {
    pub bytes: Vec<u8>,
    /// Bit i is set if the i-th filter was not applied.
    pub skipped_filters: u32,
}

impl StoredChunk {
    /// `offset` is the chunk's first element.
    pub fn read(dataset: &Dataset, offset: &[u64]) -> hdf5::Result<Self> {
        assert_eq!(offset.len(), dataset.ndim());
        let (offset, mut len, mut skipped_filters) = (offset.as_ptr(), 0, 0);
        // SAFETY: the library is locked, the dataset is open and has as many axes as there are
        // offsets, and the buffer has the length that HDF5 gives for the chunk.
        sync(|| unsafe {
            h5check(H5Dget_chunk_storage_size(
                dataset.id(),
                offset,
                &raw mut len,
            ))?;
            let mut bytes = buffer(len)?;
            h5check(H5Dread_chunk(
                dataset.id(),
                H5P_DEFAULT,
                offset,
                &raw mut skipped_filters,
                bytes.as_mut_ptr().cast(),
                #[cfg(hdf5_2)]
                &mut bytes.len(),
            ))?;
            Ok(Self {
                bytes,
                skipped_filters,
            })
        })
    }
}

/// A dataset's filters, all of which can be undone here.
pub(crate) struct Pipeline(Vec<Filter>);

impl Pipeline {
    /// `None` if only HDF5 can decode the chunks.
    pub fn of(dataset: &Dataset) -> hdf5::Result<Option<Self>> {
        let filters = pipeline(dataset)?;
        let is_known = |filter: &Filter| {
            [
                H5Z_FILTER_DEFLATE,
                H5Z_FILTER_SHUFFLE,
                H5Z_FILTER_FLETCHER32,
            ]
            .contains(&filter.id)
                || DECODERS.iter().any(|decoder| decoder.0 == filter.id)
        };
        let has_raw_edges = (dataset.dcpl()?.chunk_opts())
            .is_some_and(|options| options.contains(ChunkOpts::DONT_FILTER_PARTIAL_CHUNKS));
        Ok((filters.iter().all(is_known) && !has_raw_edges).then_some(Self(filters)))
    }

    /// The chunk's `len` bytes.
    pub fn decode(&self, chunk: StoredChunk, len: usize) -> Decoded {
        let mut bytes = chunk.bytes;
        for (index, filter) in self.0.iter().enumerate().rev() {
            if chunk.skipped_filters >> index & 1 == 1 {
                continue;
            }
            bytes = match DECODERS.iter().find(|decoder| decoder.0 == filter.id) {
                Some((_, decode)) => decode(&filter.parameters, &bytes)?,
                None if filter.id == H5Z_FILTER_DEFLATE => inflate(&bytes, len)?,
                None if filter.id == H5Z_FILTER_SHUFFLE => {
                    let size = filter.parameters.first().filter(|&&size| size > 0);
                    let mut restored = buffer(bytes.len() as u64)?;
                    shuffle::restore_bytes(
                        &bytes,
                        &mut restored,
                        *size.ok_or_else(damaged)? as usize,
                    );
                    restored
                }
                None => without_checksum(bytes)?,
            };
        }
        (bytes.len() == len).then_some(bytes).ok_or_else(damaged)
    }
}

/// `len` is the chunk's own length. An earlier filter may have made it a little longer.
fn inflate(input: &[u8], len: usize) -> Decoded {
    let mut output = buffer((len + len / 8 + 1024) as u64)?;
    let mut decoder = flate2::Decompress::new(true);
    match decoder.decompress(input, &mut output, flate2::FlushDecompress::Finish) {
        Ok(flate2::Status::StreamEnd) => output.truncate(decoder.total_out() as usize),
        _ => return Err(damaged()),
    }
    Ok(output)
}

/// Checks and removes Fletcher's checksum: the sum of the big-endian 16-bit words, and the sum of
/// their running sums, both modulo 65535.
fn without_checksum(mut bytes: Vec<u8>) -> Decoded {
    let len = bytes.len().checked_sub(CHECKSUM_LEN).ok_or_else(damaged)?;
    let (mut sum, mut sum_of_sums) = (0_u64, 0_u64);
    for piece in bytes[..len].chunks(1 << 16) {
        let (words, rest) = piece.as_chunks();
        for word in words
            .iter()
            .copied()
            .chain(rest.iter().map(|&last| [last, 0]))
        {
            sum += u64::from(u16::from_be_bytes(word));
            sum_of_sums += sum;
        }
        (sum, sum_of_sums) = (sum % 65535, sum_of_sums % 65535);
    }
    let stored = bytes[len..].as_chunks().0;
    let agrees = |word: fn([u8; 2]) -> u16| {
        [0, 1].map(|half| u64::from(word(stored[half])) % 65535) == [sum, sum_of_sums]
    };
    // HDF5 before 1.6.3 swapped the bytes of each half.
    if !agrees(u16::from_le_bytes) && !agrees(u16::from_be_bytes) {
        return Err("a chunk does not match its checksum".into());
    }
    bytes.truncate(len);
    Ok(bytes)
}
