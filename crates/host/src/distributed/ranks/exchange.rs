//! All-to-all transfers.

use std::ops::Range;

use super::Ranks;
use super::status::Operation;
use crate::Result;
use crate::error::{require, require_len};

impl Ranks {
    /// Sends `counts[r]` to rank `r`, and returns what each rank sent here. Collective.
    pub(crate) fn all_to_all(&self, counts: &[u64]) -> Result<Vec<u64>> {
        require_len("counts", counts.len(), self.size()).map_err(|error| self.fail(error))?;
        let mut received = counts.to_vec();
        if let Some(connection) = &self.connection {
            let mut channel = connection.begin(Operation::AllToAll, 0, &mut [])?;
            channel.transport.all_to_all(counts, &mut received);
        }
        Ok(received)
    }

    /// Sends and receives words, and calls `meanwhile` during the transfer. Collective.
    ///
    /// Each buffer holds one part per rank, including this one, and is paired with the parts'
    /// lengths, on which sender and receiver must agree. If any rank passes `veto`, nothing is sent
    /// and all return `false`; that rank's buffers are ignored.
    pub(crate) fn exchange(
        &self,
        (sent, sent_counts): (&[u32], &[usize]),
        (received, received_counts): (&mut [u32], &[usize]),
        veto: bool,
        meanwhile: &mut dyn FnMut(),
    ) -> Result<bool> {
        let own_parts = || {
            let from = self.own_part(sent.len(), sent_counts)?;
            let to = self.own_part(received.len(), received_counts)?;
            require_len("words for this rank itself", from.len(), to.len())?;
            Ok((from, to))
        };
        let parts: Result<_> = if veto { Ok((0..0, 0..0)) } else { own_parts() };
        let (from, to) = parts.map_err(|error| self.fail(error))?;

        let mut vetoed = [f64::from(veto)];
        let channel = (self.connection.as_ref())
            .map(|connection| connection.begin(Operation::Exchange, 0, &mut vetoed))
            .transpose()?;
        if vetoed != [0.0] {
            return Ok(false);
        }
        received[to].copy_from_slice(&sent[from]);
        match channel {
            Some(mut channel) => {
                (channel.transport).exchange(
                    (sent, sent_counts),
                    (received, received_counts),
                    meanwhile,
                );
            }
            None => meanwhile(),
        }
        Ok(true)
    }

    /// This rank's part of a buffer of `len` words, if all the parts fit.
    fn own_part(&self, len: usize, counts: &[usize]) -> Result<Range<usize>> {
        require_len("counts", counts.len(), self.size())?;
        let total = counts.iter().copied().fold(0, usize::saturating_add);
        let requirement = format_args!("at most the buffer's {len}");
        require(total <= len, "the count of words", total, requirement)?;
        let start = counts[..self.rank()].iter().sum();
        Ok(start..start + counts[self.rank()])
    }
}
