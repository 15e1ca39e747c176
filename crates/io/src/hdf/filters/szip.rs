//! SZIP: the adaptive Rice coding of CCSDS 121.0, on lines of samples.
//!
//! A line is coded in blocks, and padded to a whole number of them. The decoder is our own because
//! `libaec` is a C library, and `tensogram-szip` 0.24 misreads some of the streams that it writes.

use super::{Decoded, buffer, damaged, shuffle, take_array};

/// Among the filter's options: samples are big-endian, and are coded as differences.
const BIG_ENDIAN: u32 = 16;
const NEAREST_NEIGHBOR: u32 = 32;

/// A run of blocks of zeros ends at the latest after this many blocks of its line.
const SEGMENT_BLOCKS: usize = 64;

pub(super) fn decode(parameters: &[u32], mut input: &[u8]) -> Decoded {
    let &[
        options,
        block_len @ 2..=64,
        bits @ (1..=32 | 64),
        line_len @ 1..=4096,
    ] = parameters
    else {
        return Err(damaged());
    };
    let mut output = buffer(u32::from_le_bytes(take_array(&mut input)?).into())?;
    // Values of 32 and 64 bits are shuffled, and coded byte by byte.
    let is_shuffled = bits >= 32;
    let mut decoder = Decoder {
        input,
        position: 0,
        bits: if is_shuffled { 8 } else { bits },
        block_len: block_len as usize,
        line_blocks: line_len.div_ceil(block_len) as usize,
        has_differences: options & NEAREST_NEIGHBOR != 0,
    };
    let sample_len = decoder.bits.div_ceil(8).next_power_of_two() as usize;
    let mut samples = Vec::new();
    for line in output.chunks_mut(line_len as usize * sample_len) {
        decoder
            .line(line.len() / sample_len, &mut samples)
            .ok_or_else(damaged)?;
        for (bytes, sample) in line.chunks_exact_mut(sample_len).zip(&samples) {
            bytes.copy_from_slice(&sample.to_le_bytes()[..sample_len]);
            if options & BIG_ENDIAN != 0 {
                bytes.reverse();
            }
        }
    }
    if is_shuffled {
        shuffle::restore_bytes(&output.clone(), &mut output, bits as usize / 8);
    }
    Ok(output)
}

struct Decoder<'a> {
    input: &'a [u8],
    /// In bits, counted from the highest of each byte.
    position: usize,
    /// The bits in a sample.
    bits: u32,
    block_len: usize,
    line_blocks: usize,
    has_differences: bool,
}

impl Decoder<'_> {
    /// Decodes the next line into `samples`, which gets at least `count` of them.
    fn line(&mut self, count: usize, samples: &mut Vec<u64>) -> Option<()> {
        samples.clear();
        while samples.len() < count {
            self.block(samples)?;
        }
        let largest = (1 << self.bits) - 1;
        if samples.iter().any(|&sample| sample > largest) {
            return None;
        }
        for index in (1..samples.len()).filter(|_| self.has_differences) {
            // Differences of either sign alternate as long as both are possible.
            let (last, coded) = (samples[index - 1], samples[index]);
            samples[index] = match coded {
                _ if coded > 2 * last => coded,
                _ if coded > 2 * (largest - last) => largest - coded,
                _ if coded % 2 == 0 => last + coded / 2,
                _ => last - coded.div_ceil(2),
            };
        }
        Some(())
    }

    /// Appends a block, or a run of blocks of zeros.
    fn block(&mut self, samples: &mut Vec<u64>) -> Option<()> {
        let (start, end) = (samples.len(), samples.len() + self.block_len);
        let option_bits = match self.bits {
            ..=8 => 3,
            9..=16 => 4,
            _ => 5,
        };
        let option = self.read(option_bits)? as u32;
        let has_pairs = option == 0 && self.read(1)? == 1;
        // The first sample of a line of differences is stored as it is.
        if self.has_differences && start == 0 {
            samples.push(self.read(self.bits)?);
        }
        if has_pairs {
            // The "second extension" codes a and b as (a + b)(a + b + 1) / 2 + b.
            while samples.len() < end {
                let coded = self.unary()?;
                let sum = ((8 * coded + 1).isqrt() - 1) / 2;
                let second = coded - sum * (sum + 1) / 2;
                samples.extend(samples.len().is_multiple_of(2).then_some(sum - second));
                samples.push(second);
            }
        } else if option == 0 {
            let done = start / self.block_len;
            let left = (self.line_blocks - done).min(SEGMENT_BLOCKS - done % SEGMENT_BLOCKS);
            let blocks = match self.unary()? as usize {
                short @ ..4 => short + 1,
                4 => left,
                long => long,
            };
            (blocks <= left).then(|| samples.resize(start + blocks * self.block_len, 0))?;
        } else if option == (1 << option_bits) - 1 {
            while samples.len() < end {
                samples.push(self.read(self.bits)?);
            }
        } else {
            // The high bits of all samples come first, in unary, and then their low bits.
            let (first, low_bits) = (samples.len(), option - 1);
            while samples.len() < end {
                samples.push(self.unary()? << low_bits);
            }
            for sample in &mut samples[first..] {
                *sample |= self.read(low_bits)?;
            }
        }
        Some(())
    }

    /// The next 57 bits or more, at the top of a word. Past the end they are zeros.
    fn peek(&self) -> Option<u64> {
        let rest = self.input.get(self.position / 8..)?;
        let bytes = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
        Some(u64::from_be_bytes(bytes) << (self.position % 8))
    }

    fn read(&mut self, bits: u32) -> Option<u64> {
        let value = self.peek()?.unbounded_shr(64 - bits);
        self.position += bits as usize;
        (self.position <= 8 * self.input.len()).then_some(value)
    }

    /// The number of zeros before the next one.
    fn unary(&mut self) -> Option<u64> {
        let start = self.position;
        while self.peek()? == 0 {
            self.position += 56;
        }
        self.position += self.peek()?.leading_zeros() as usize + 1;
        Some((self.position - start - 1) as u64)
    }
}
