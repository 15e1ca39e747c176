//! Undoes the reordering that makes numbers compress better.
//!
//! `input` and `output` are equally long, and hold values of `size` bytes.

/// The input has the first byte of every value, then every second byte, and so on.
pub(super) fn restore_bytes(input: &[u8], output: &mut [u8], size: usize) {
    /// With the size known, this is vectorized.
    fn interleave<const SIZE: usize>(input: &[u8], output: &mut [u8]) {
        let values = output.as_chunks_mut::<SIZE>().0;
        let planes: [_; SIZE] =
            std::array::from_fn(|byte| &input[byte * values.len()..][..values.len()]);
        for (index, value) in values.iter_mut().enumerate() {
            *value = std::array::from_fn(|byte| planes[byte][index]);
        }
    }
    let count = input.len() / size;
    match size {
        4 => interleave::<4>(input, output),
        8 => interleave::<8>(input, output),
        _ => {
            for (byte, plane) in input.chunks_exact(count.max(1)).take(size).enumerate() {
                for (value, &stored) in output.chunks_exact_mut(size).zip(plane) {
                    value[byte] = stored;
                }
            }
        }
    }
    output[count * size..].copy_from_slice(&input[count * size..]);
}

/// The input has the first bit of every value, then every second bit, and so on. Unless the values
/// are a multiple of eight, they were left as they are.
pub(super) fn restore_bits(input: &[u8], output: &mut [u8], size: usize) {
    let count = input.len() / size;
    let shuffled = if count.is_multiple_of(8) {
        count * size
    } else {
        0
    };
    let plane_len = count / 8;
    for (group, values) in output[..shuffled].chunks_exact_mut(8 * size).enumerate() {
        for byte in 0..size {
            let planes = std::array::from_fn(|bit| input[(8 * byte + bit) * plane_len + group]);
            for (value, restored) in transpose(planes).into_iter().enumerate() {
                values[value * size + byte] = restored;
            }
        }
    }
    output[shuffled..].copy_from_slice(&input[shuffled..]);
}

/// Transposes 8 × 8 bits, by swapping the off-diagonal corners of blocks of 2, 4 and 8 a side.
fn transpose(rows: [u8; 8]) -> [u8; 8] {
    let mut bits = u64::from_le_bytes(rows);
    for (shift, corners) in [
        (7, 0x00aa_00aa_00aa_00aa),
        (14, 0x0000_cccc_0000_cccc),
        (28, 0x0000_0000_f0f0_f0f0),
    ] {
        let differences = (bits ^ (bits >> shift)) & corners;
        bits ^= differences | differences << shift;
    }
    bits.to_le_bytes()
}
