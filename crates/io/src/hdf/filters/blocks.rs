//! How each filter cuts a chunk into blocks, and frames them.

use std::io::Read;

use super::codecs::{self, Codec};
use super::{Decoded, MAX_CHUNK_LEN, buffer, damaged, shuffle, take, take_array};

/// h5py's filter: one block, whose decoded length is at most the third parameter.
pub(super) fn lzf(parameters: &[u32], input: &[u8]) -> Decoded {
    // An earlier filter may have added a header. No three bytes of LZF give more than 264.
    let stated = parameters.get(2).filter(|&&len| len > 0);
    let mut output = buffer(stated.map_or(88 * input.len() as u64, |&len| u64::from(len) + 1024))?;
    let written = codecs::lzf_family(input, &mut output, false)?;
    output.truncate(written);
    Ok(output)
}

/// One Zstandard frame.
pub(super) fn zstandard(_: &[u32], input: &[u8]) -> Decoded {
    let decoder = ruzstd::decoding::StreamingDecoder::new(input).map_err(|_| damaged())?;
    let mut output = Vec::new();
    (decoder.take(MAX_CHUNK_LEN as u64).read_to_end(&mut output)).map_err(|_| damaged())?;
    Ok(output)
}

/// The lengths of the chunk and of a block, then each block after its stored length.
pub(super) fn lz4(_: &[u32], mut input: &[u8]) -> Decoded {
    let (mut output, block_len) = take_lengths(&mut input)?;
    for block in output.chunks_mut(block_len) {
        unless_stored(codecs::lz4, take_block(&mut input)?, block)?;
    }
    Ok(output)
}

/// The parameters are a version of two numbers, the bytes in a value, the values in a block, and
/// the codec. With a codec, the framing is that of [`lz4`].
pub(super) fn bitshuffle(parameters: &[u32], mut input: &[u8]) -> Decoded {
    let parameter = |index| parameters.get(index).map_or(0, |&value| value as usize);
    let size = Some(parameter(2))
        .filter(|&size| size > 0)
        .ok_or_else(damaged)?;
    let codec: Option<Codec> = match parameter(4) {
        0 => None,
        2 => Some(codecs::lz4),
        3 => Some(codecs::zstandard),
        other => {
            return Err(format!(
                "bitshuffle's codec number {other} is not supported"
            ));
        }
    };
    let (mut output, block_len) = match (codec, parameter(3)) {
        (Some(_), _) => take_lengths(&mut input)?,
        (None, 0) => (input.to_vec(), (8192 / size / 8 * 8).max(128) * size),
        (None, values) => (input.to_vec(), values * size),
    };
    // Values past the last multiple of eight are stored as they are.
    let shuffled_len = output.len() - output.len() % (8 * size);
    let (shuffled, rest) = output.split_at_mut(shuffled_len);
    let mut scratch = buffer(block_len.min(shuffled_len) as u64)?;
    for block in shuffled.chunks_mut(block_len) {
        let scratch = &mut scratch[..block.len()];
        match codec {
            Some(codec) => codec(take_block(&mut input)?, scratch)?,
            None => scratch.copy_from_slice(take(&mut input, block.len())?),
        }
        shuffle::restore_bits(scratch, block, size);
    }
    rest.copy_from_slice(take(&mut input, rest.len())?);
    Ok(output)
}

/// Blosc 1: a header of 16 bytes, the offset of each block, and the blocks.
pub(super) fn blosc(_: &[u32], chunk: &[u8]) -> Decoded {
    let take_length =
        |input: &mut &[u8]| Decoded::Ok(u32::from_le_bytes(take_array(input)?) as usize);
    let mut input = chunk;
    let [version, _, flags, size] = take_array(&mut input)?;
    let (len, block_len) = (take_length(&mut input)?, take_length(&mut input)?);
    take_length(&mut input)?;
    let [by_bytes, is_stored, by_bits, is_unsplit] = [1, 2, 4, 16].map(|bit| flags & bit != 0);
    let size = usize::from(size);
    if version > 2 || size == 0 || block_len == 0 {
        return Err(damaged());
    }
    if is_stored {
        return take(&mut input, len).map(<[u8]>::to_vec);
    }
    let codec: Codec = match flags >> 5 {
        0 => codecs::blosclz,
        1 => codecs::lz4,
        2 => {
            return Err("Blosc's codec Snappy is not supported; rewrite the file with zstd".into());
        }
        3 => codecs::zlib,
        4 => codecs::zstandard,
        _ => return Err(damaged()),
    };
    let (mut output, mut scratch) = (buffer(len as u64)?, buffer(block_len.min(len) as u64)?);
    for block in output.chunks_mut(block_len) {
        let mut stored = chunk.get(take_length(&mut input)?..).ok_or_else(damaged)?;
        // A whole block of small values is compressed as one stream for each byte of a value.
        let is_split =
            !is_unsplit && block.len() == block_len && size <= 16 && block_len / size >= 128;
        let scratch = &mut scratch[..block.len()];
        for stream in scratch.chunks_mut(block.len() / if is_split { size } else { 1 }) {
            let stored_len = take_length(&mut stored)?;
            unless_stored(codec, take(&mut stored, stored_len)?, stream)?;
        }
        match (by_bytes, by_bits) {
            (true, _) => shuffle::restore_bytes(scratch, block, size),
            (_, true) => shuffle::restore_bits(scratch, block, size),
            _ => block.copy_from_slice(scratch),
        }
    }
    Ok(output)
}

/// A buffer for the chunk, and the length of a block.
fn take_lengths(input: &mut &[u8]) -> Decoded<(Vec<u8>, usize)> {
    let output = buffer(u64::from_be_bytes(take_array(input)?))?;
    match u32::from_be_bytes(take_array(input)?) {
        0 => Err(damaged()),
        block_len => Ok((output, block_len as usize)),
    }
}

fn take_block<'a>(input: &mut &'a [u8]) -> Decoded<&'a [u8]> {
    let len = u32::from_be_bytes(take_array(input)?);
    take(input, len as usize)
}

/// A block that did not shrink is stored as it is.
fn unless_stored(codec: Codec, input: &[u8], output: &mut [u8]) -> Decoded<()> {
    if input.len() != output.len() {
        return codec(input, output);
    }
    output.copy_from_slice(input);
    Ok(())
}
