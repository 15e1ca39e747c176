//! Sends a device's memory to other ranks.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::primitives::sort::Duplicate;

use super::ranks::cut;
use crate::device::{BUILTIN, Staging};
use crate::{Device, Ranks, Result};

pub(crate) struct Messenger {
    pub device: Device,
    pub ranks: Ranks,
    /// Pinned memory for both directions, if MPI cannot reach the device's.
    staged: Option<[Staging; 2]>,
}

impl Messenger {
    pub fn new(device: &Device, ranks: &Ranks) -> Self {
        let is_staged = device.has_own_memory() && !ranks.takes_gpu_memory();
        Self {
            device: device.clone(),
            ranks: ranks.clone(),
            staged: is_staged.then(|| [Staging::new(device), Staging::new(device)]),
        }
    }

    /// Sends one part to each rank and receives one from it. If any rank passes `veto`, nothing is sent and all
    /// return `false`. `meanwhile` overlaps with the transfer. Collective, and waits for the work before it.
    ///
    /// # Safety
    /// The parts are live on the device, whole words, contiguous, and as long as the other rank's. Those that are
    /// received are exclusive, and `meanwhile` writes none.
    pub unsafe fn exchange(
        &mut self,
        [sent, received]: [&[Ptr<u8>]; 2],
        veto: bool,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<bool> {
        let Self {
            device,
            ranks,
            staged,
        } = self;
        let (own, mut worked) = (ranks.rank(), Ok(()));
        let work = &mut || worked = meanwhile();
        let words = |part: Ptr<u8>| Ptr::<u32>::new(part.address(), part.len() / 4, 4);
        // SAFETY: the caller's promise, and the staging memory has room for all that goes to or comes from others.
        unsafe {
            let is_done = match staged {
                None => {
                    device.drain()?;
                    // MPI needs the GPU's context to be current.
                    device.with_stream(|_| ranks.exchange(sent, received, veto, work))?
                }
                Some([outgoing, incoming]) => {
                    let [sent_lens, received_lens] =
                        [sent, received].map(|parts| lens_of_others(parts, own));
                    let outgoing = outgoing.reserve(sent_lens.iter().sum())?;
                    let incoming = incoming.reserve(received_lens.iter().sum())?;
                    for (start, run) in runs(sent, own) {
                        device.download(words(run), &mut outgoing[start / 4..][..run.len() / 4])?;
                    }
                    let from = cut(outgoing.as_ptr() as u64, 4, &sent_lens);
                    let to = cut(incoming.as_mut_ptr() as u64, 4, &received_lens);
                    let is_done = ranks.exchange(&from, &to, veto, work)?;
                    for (start, run) in runs(received, own).into_iter().filter(|_| is_done) {
                        device.stage("ranks/upload", || {
                            device.upload_to(words(run), &incoming[start / 4..][..run.len() / 4])
                        })?;
                    }
                    is_done
                }
            };
            if is_done {
                worked?;
                device.for_each(
                    &BUILTIN,
                    &Duplicate {
                        from: words(sent[own]),
                        to: words(received[own]),
                    },
                )?;
            }
            Ok(is_done)
        }
    }

    /// The same for parts that follow each other, with so many rows of `size` bytes each.
    ///
    /// # Safety
    /// As for [`exchange`](Self::exchange).
    pub unsafe fn exchange_rows(
        &mut self,
        [from, to]: [u64; 2],
        size: usize,
        [sent, received]: [&[usize]; 2],
    ) -> Result<()> {
        let parts = [&cut(from, size, sent)[..], &cut(to, size, received)];
        // SAFETY: the caller's promise.
        unsafe { self.exchange(parts, false, &mut || Ok(())).map(drop) }
    }
}

/// In words, and 0 for the `own` rank.
fn lens_of_others(parts: &[Ptr<u8>], own: usize) -> Vec<usize> {
    let len = |(rank, part): (usize, &Ptr<u8>)| if rank == own { 0 } else { part.len() / 4 };
    parts.iter().enumerate().map(len).collect()
}

/// Joins the others' parts where they follow each other, as each copy waits. Each comes with the bytes before it.
fn runs(parts: &[Ptr<u8>], own: usize) -> Vec<(usize, Ptr<u8>)> {
    let (mut runs, mut before) = (Vec::<(usize, Ptr<u8>)>::new(), 0);
    for (_, &part) in parts
        .iter()
        .enumerate()
        .filter(|(rank, part)| *rank != own && !part.is_empty())
    {
        match runs.last_mut() {
            Some((_, run)) if run.address() + run.len() as u64 == part.address() => {
                *run = Ptr::new(run.address(), run.len() + part.len(), 1);
            }
            _ => runs.push((before, part)),
        }
        before += part.len();
    }
    runs
}
