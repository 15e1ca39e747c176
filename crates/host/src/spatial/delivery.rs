//! Takes copies of bodies to the ranks that work on them.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::distributed::halo::{Destinations, PackPositions};
use corpuscle_kernels::primitives::rows::{PickRows, Rows};

use super::neighbors::ExtentPlan;
use crate::device::BUILTIN;
use crate::distributed::{Messenger, Partition, Route, Router};
use crate::error::require;
use crate::{Body, Buffer, Real, Result};

/// The bodies that have come to this rank, and the way back to their senders.
pub(crate) struct Delivery<T: Real> {
    /// The input that each copy from here is of.
    pub sources: Buffer<u32>,
    /// How many copies went to each rank, and came from it.
    counts: [Vec<usize>; 2],
    pub bodies: Buffer<Body<T>>,
}

impl<T: Real> Delivery<T> {
    /// On the device for each body, with the results, while the route is being found.
    pub const BYTES: u64 = 64 + 2 * size_of::<Body<T>>() as u64;

    /// The `destinations` are the partition's. Each copy is shifted to its image. Collective, and waits.
    ///
    /// # Safety
    /// The inputs are live on the messenger's device, and `masses` has one for each or none.
    pub unsafe fn new(
        messenger: &mut Messenger,
        partition: &Partition,
        destinations: Destinations<T>,
        masses: Ptr<T>,
    ) -> Result<Self> {
        let periods = [0, 1, 2].map(|axis| partition.domain.period(axis).into());
        // SAFETY: the caller's promise.
        unsafe { Self::shifted_by(periods, messenger, partition, destinations, masses) }
    }

    /// The same for massless copies that keep their positions.
    ///
    /// # Safety
    /// As for [`new`](Self::new).
    pub unsafe fn unshifted(
        messenger: &mut Messenger,
        partition: &Partition,
        destinations: Destinations<T>,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            Self::shifted_by(
                [[0.0; 3]; 3],
                messenger,
                partition,
                destinations,
                Ptr::EMPTY,
            )
        }
    }

    /// # Safety
    /// As for [`new`](Self::new).
    unsafe fn shifted_by(
        periods: [[f64; 3]; 3],
        messenger: &mut Messenger,
        partition: &Partition,
        destinations: Destinations<T>,
        masses: Ptr<T>,
    ) -> Result<Self> {
        let (device, domain) = (&messenger.device.clone(), partition.domain);
        // SAFETY: the caller's promise.
        let extent = unsafe { ExtentPlan::new(device)?.measure(&domain, &destinations.inputs)? };
        let turns = |axis: usize| {
            (destinations.offsets[axis] - extent.low[axis])
                .max(extent.high[axis] - destinations.offsets[axis])
        };
        let farthest = (0..3)
            .filter(|&axis| domain.periodic()[axis])
            .map(turns)
            .fold(0.0, f64::max);
        let most = f64::from(i32::MAX / 2) / messenger.ranks.size() as f64;
        require(
            farthest < most,
            "the boxes between a particle and the box",
            farthest,
            format_args!("under {most:.0}"),
        )?;
        let mut route = Route::new(device)?;
        // SAFETY: the caller's promise, and the buffers have a row for each entry and each arrival.
        unsafe {
            Router::new(device)?.plan(&messenger.ranks, destinations, &mut route)?;
            let (outbox, bodies) = (
                device.zeros::<Body<T>>(route.entries().len())?,
                Buffer::scratch(device, route.arrivals())?,
            );
            device.stage("ranks/pack", || {
                let pack = PackPositions {
                    inputs: destinations.inputs,
                    vectors: periods,
                    entries: route.entries(),
                    packed: outbox.view().positions().ptr(),
                };
                device.for_each(&BUILTIN, &pack)?;
                device.for_each(
                    &BUILTIN,
                    &PickRows::some(
                        Rows::of(masses),
                        Rows::of(outbox.view().masses().ptr()),
                        route.sources(),
                    ),
                )
            })?;
            messenger.exchange_rows(
                [outbox.ptr().address(), bodies.ptr().address()],
                size_of::<Body<T>>(),
                route.outward(),
            )?;
            drop(outbox);
            let sources = Buffer::scratch(device, route.entries().len())?;
            device.for_each(
                &BUILTIN,
                &PickRows::all(Rows::of(route.sources()), Rows::of(sources.ptr())),
            )?;
            Ok(Self {
                sources,
                counts: route.outward().map(<[usize]>::to_vec),
                bodies,
            })
        }
    }

    /// For messages between hosts: the input that each copy is of, and how many go to and come from each rank. Waits.
    pub fn into_route(self) -> Result<(Vec<u32>, [Vec<usize>; 2])> {
        Ok((self.sources.to_vec()?, self.counts))
    }

    pub fn arrivals(&self) -> usize {
        self.counts[1].iter().sum()
    }

    /// Returns a value for each of the sources, from one for each arrival. Collective, and waits.
    pub fn send_back<V: bytemuck::Pod>(
        &self,
        messenger: &mut Messenger,
        values: &Buffer<V>,
    ) -> Result<Buffer<V>> {
        assert_eq!(values.len(), self.arrivals());
        let (returned, [sent, received]) = (
            Buffer::scratch(&messenger.device, self.sources.len())?,
            &self.counts,
        );
        // SAFETY: the buffers have a row for each arrival and each source.
        unsafe {
            messenger.exchange_rows(
                [values.ptr().address(), returned.ptr().address()],
                size_of::<V>(),
                [received, sent],
            )?
        };
        Ok(returned)
    }

    /// Sends another column after the bodies. Collective, and waits.
    ///
    /// # Safety
    /// It is live, with a value of whole words for each of the inputs.
    pub unsafe fn send<V: bytemuck::Pod>(
        &self,
        messenger: &mut Messenger,
        column: Ptr<V>,
    ) -> Result<Buffer<V>> {
        let device = self.bodies.device();
        let (outbox, inbox) = (
            Buffer::<V>::scratch(device, self.sources.len())?,
            Buffer::scratch(device, self.bodies.len())?,
        );
        // SAFETY: the caller's promise, and the buffers have a row for each entry and each arrival.
        unsafe {
            device.for_each(
                &BUILTIN,
                &PickRows::some(Rows::of(column), Rows::of(outbox.ptr()), self.sources.ptr()),
            )?;
            messenger.exchange_rows(
                [outbox.ptr().address(), inbox.ptr().address()],
                size_of::<V>(),
                self.counts.each_ref().map(Vec::as_slice),
            )?;
        }
        Ok(inbox)
    }
}
