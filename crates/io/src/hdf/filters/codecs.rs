//! The compression algorithms. Each fills its output exactly, or fails.

use std::io::Read;

use super::{Decoded, damaged, take, take_array};

pub(super) type Codec = fn(&[u8], &mut [u8]) -> Decoded<()>;

pub(super) fn lz4(input: &[u8], output: &mut [u8]) -> Decoded<()> {
    let written = lz4_flex::block::decompress_into(input, output).ok();
    (written == Some(output.len()))
        .then_some(())
        .ok_or_else(damaged)
}

pub(super) fn zstandard(input: &[u8], output: &mut [u8]) -> Decoded<()> {
    let written = ruzstd::decoding::FrameDecoder::new()
        .decode_all(input, output)
        .ok();
    (written == Some(output.len()))
        .then_some(())
        .ok_or_else(damaged)
}

pub(super) fn zlib(input: &[u8], output: &mut [u8]) -> Decoded<()> {
    let mut decoder = flate2::bufread::ZlibDecoder::new(input);
    // Reading on to the end checks the checksum.
    let rest = decoder
        .read_exact(output)
        .and_then(|()| decoder.read(&mut [0]));
    matches!(rest, Ok(0)).then_some(()).ok_or_else(damaged)
}

pub(super) fn blosclz(input: &[u8], output: &mut [u8]) -> Decoded<()> {
    let written = lzf_family(input, output, true)?;
    (written == output.len()).then_some(()).ok_or_else(damaged)
}

/// Decodes LZF, or BloscLZ, which adds longer and farther matches to it. Neither has a maintained
/// crate. Returns the number of bytes written.
///
/// A control byte below 32 is followed by that many literal bytes, plus one. Any other starts a
/// match, with a length in its top three bits and the high bits of a distance in the others.
pub(super) fn lzf_family(mut input: &[u8], output: &mut [u8], is_blosc: bool) -> Decoded<usize> {
    let next = |input: &mut &[u8]| take_array(input).map(|[byte]| usize::from(byte));
    let mut written = 0;
    while !input.is_empty() {
        // BloscLZ keeps a marker in the top bits of its first byte.
        let control = next(&mut input)? & if is_blosc && written == 0 { 31 } else { 255 };
        if control < 32 {
            let target = output
                .get_mut(written..=written + control)
                .ok_or_else(damaged)?;
            target.copy_from_slice(take(&mut input, control + 1)?);
            written += control + 1;
            continue;
        }
        let mut len = (control >> 5) + 2;
        let mut goes_on = control >> 5 == 7;
        while goes_on {
            let more = next(&mut input)?;
            (len, goes_on) = (len + more, is_blosc && more == 255);
        }
        let mut distance = ((control & 31) << 8 | next(&mut input)?) + 1;
        if is_blosc && distance == 1 << 13 {
            distance += usize::from(u16::from_be_bytes(take_array(&mut input)?));
        }
        if distance > written || len > output.len() - written {
            return Err(damaged());
        }
        // A match may overlap its own output, and then repeats.
        let (start, end) = (written - distance, written + len);
        while written < end {
            let step = (written - start).min(end - written);
            output.copy_within(start..start + step, written);
            written += step;
        }
    }
    Ok(written)
}
