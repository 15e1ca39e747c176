//! What each rank needs of the others' trees.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::gravity::Sources;
use corpuscle_kernels::gravity::multipole::{EXPORT_RUN, Export};

use crate::device::BUILTIN;
use crate::distributed::Messenger;
use crate::gravity::multipole::{Summarized, Summarizer};
use crate::gravity::plan::{Job, Shape};
use crate::primitives::scan::ScanPlan;
use crate::{Body, Buffer, Real, Result};

/// An export's error is bounded at the nearest point of the other part, and against this rank's pull alone. So it
/// can be allowed more than a node of the walk: this many times as much leaves the errors of spheres and disks as they are.
const EXPORT_SLACK: f64 = 5.0;

pub(super) struct Exchange<T: Real> {
    pub messenger: Messenger,
    imports: Summarizer<T>,
}

impl<T: Real> Exchange<T> {
    pub fn new(messenger: Messenger) -> Result<Self> {
        Ok(Self {
            imports: Summarizer::frugal(&messenger.device)?,
            messenger,
        })
    }

    /// Sends the others what they need of this rank's `own` tree. Returns the tree of what they have sent, which is
    /// live until the next call. Collective.
    ///
    /// # Safety
    /// The job's units are live on this device, the tree is its own, and there are `parts` for all ranks.
    pub unsafe fn import(
        &mut self,
        job: &Job<T>,
        own: Option<&Summarized<T>>,
        share_per_node: f64,
        parts: Ptr<[[f64; 2]; 3]>,
    ) -> Result<Option<Summarized<T>>> {
        let (device, ranks) = (
            &self.messenger.device.clone(),
            &self.messenger.ranks.clone(),
        );
        // SAFETY: the caller's promise, and the buffers have the rows that are sent and received.
        unsafe {
            let (exports, sent) = match own {
                Some(own) => self.export(job, own, EXPORT_SLACK * share_per_node, parts)?,
                None => (Buffer::scratch(device, 0)?, vec![0; ranks.size()]),
            };
            let received = ranks.all_to_all(&sent)?;
            let imports = Buffer::<Body<T>>::scratch(device, received.iter().sum())?;
            self.messenger.exchange_rows(
                [exports.ptr().address(), imports.ptr().address()],
                size_of::<Body<T>>(),
                [&sent, &received],
            )?;
            drop(exports);

            let imported = Job {
                shape: Shape {
                    sources: imports.len(),
                    ..job.shape
                },
                sources: Sources {
                    positions: imports.view().positions().ptr(),
                    masses: imports.view().masses().ptr(),
                },
                ..*job
            };
            self.imports.run(device, &imported)
        }
    }

    /// The bodies for the other ranks, and how many are for each. Waits.
    ///
    /// # Safety
    /// As for [`import`](Self::import).
    unsafe fn export(
        &self,
        job: &Job<T>,
        own: &Summarized<T>,
        share_per_node: f64,
        parts: Ptr<[[f64; 2]; 3]>,
    ) -> Result<(Buffer<Body<T>>, Vec<usize>)> {
        let (device, runs) = (
            &self.messenger.device,
            job.shape.sources.div_ceil(EXPORT_RUN),
        );
        let len = runs * parts.len();
        let (counts, starts) = (
            Buffer::scratch(device, len)?,
            Buffer::<u64>::scratch(device, len + 1)?,
        );
        let count = Export {
            cells: own.cells,
            top: own.top(),
            units: job.units,
            split: job.split,
            share_per_node,
            parts,
            own_rank: self.messenger.ranks.rank() as u64,
            counts: counts.ptr(),
            starts: Ptr::EMPTY,
            exports: Ptr::EMPTY,
        };
        // SAFETY: the caller's promise, and there is room for the bodies that were counted.
        device.stage("gravity/export", || unsafe {
            let (starts, mut firsts) = (starts.ptr(), vec![0u64; parts.len() + 1]);
            device.for_each(&BUILTIN, &count)?;
            ScanPlan::new(device, len)?.run_unchecked(
                count.counts,
                starts.part(0..len),
                starts.part(len..len + 1),
            )?;
            device.download(
                Ptr::new(starts.address(), firsts.len(), runs * size_of::<u64>()),
                &mut firsts,
            )?;
            let exports = Buffer::scratch(device, firsts[parts.len()] as usize)?;
            device.for_each(
                &BUILTIN,
                &Export {
                    starts,
                    exports: exports.ptr(),
                    ..count
                },
            )?;
            Ok((
                exports,
                firsts
                    .array_windows()
                    .map(|[start, end]| (end - start) as usize)
                    .collect(),
            ))
        })
    }
}
