//! Sums, maxima and gathers over all ranks.

use bytemuck::Pod;

use super::status::{Operation, PAYLOAD, from_ordered, to_ordered};
use super::{Ranks, Reduction};
use crate::device::{Staging, host_memory};
use crate::{Real, Result, ViewMut};

/// How much device memory is staged at a time.
const STAGED_BYTES: usize = 16 << 20;

/// The types that [`Ranks::sum`] can add: `f32`, `f64`, and `u64` (which wraps on overflow).
pub trait Summand: Pod + sealed::Sealed {}

mod sealed {
    pub trait Sealed {
        const SUM: super::Reduction;
    }
}

macro_rules! summands {
    ($($type:ty => $sum:ident),*) => {$(
        impl Summand for $type {}
        impl sealed::Sealed for $type {
            const SUM: Reduction = Reduction::$sum;
        }
    )*};
}

summands!(f32 => SumF32, f64 => SumF64, u64 => SumU64);

impl Reduction {
    fn operation(self) -> Operation {
        match self {
            Self::SumF32 => Operation::SumF32,
            Self::SumF64 => Operation::SumF64,
            Self::SumU64 => Operation::SumU64,
            Self::MaxI64 => Operation::Max,
        }
    }
}

impl Ranks {
    /// Replaces each value by its sum over the ranks, bitwise identical on all of them. Collective.
    pub fn sum<V: Summand>(&self, values: &mut [V]) -> Result<()> {
        if let Some(connection) = &self.connection {
            let mut channel = connection.begin(V::SUM.operation(), values.len(), &mut [])?;
            channel.transport.reduce(V::SUM, values);
        }
        Ok(())
    }

    /// Like [`sum`](Self::sum), for device memory. Collective. With several ranks it waits, but
    /// errors in earlier work are still reported by the call that fetches results.
    pub fn sum_view<T: Real>(&self, values: ViewMut<'_, T>) -> Result<()> {
        let mut staging = Staging::new(values.view().device());
        self.sum_view_through::<T, T>(values, &mut staging)
    }

    /// Like `sum_view`, but reuses `staging`, because pinning memory is slow. `V` consists of `T`s.
    pub(crate) fn sum_view_through<T: Real, V: Pod>(
        &self,
        mut values: ViewMut<'_, V>,
        staging: &mut Staging,
    ) -> Result<()> {
        let Some(connection) = &self.connection else {
            return Ok(());
        };
        let sum = match size_of::<T>() {
            4 => Reduction::SumF32,
            _ => Reduction::SumF64,
        };
        let (len, step) = (values.len(), STAGED_BYTES / size_of::<V>());
        let numbers = len * size_of::<V>() / size_of::<T>();
        // An empty view still makes one call, so that a length mismatch between ranks is detected.
        for start in (0..len.max(1)).step_by(step) {
            let mut chunk = values.view_mut().slice(start..len.min(start + step))?;
            let staged = (staging.download(chunk.view())).map_err(|error| self.fail(error))?;
            (connection
                .begin(sum.operation(), numbers, &mut [])?
                .transport)
                .reduce(sum, staged);
            chunk.write(staged).map_err(|error| self.fail(error))?;
        }
        Ok(())
    }

    /// Replaces each value by its maximum over the ranks, or by NaN if it is NaN on any.
    /// Collective. Up to 8 values cost no more than [`agree`](Self::agree).
    pub fn max(&self, values: &mut [f64]) -> Result<()> {
        let Some(connection) = &self.connection else {
            return Ok(());
        };
        let len = values.len();
        let (first, rest) = values.split_at_mut(len.min(PAYLOAD));
        let mut channel = connection.begin(Operation::Max, len, first)?;
        for value in &mut *rest {
            *value = bytemuck::cast(to_ordered(*value));
        }
        channel.transport.reduce(Reduction::MaxI64, rest);
        for value in rest {
            *value = from_ordered(bytemuck::cast(*value));
        }
        Ok(())
    }

    /// The least of all ranks' values, found half by half, as an `f64` cannot hold it. Collective.
    pub(crate) fn least(&self, value: u64) -> Result<u64> {
        let least = |half: u64| {
            let mut negative = [-(half as f64)];
            self.max(&mut negative).map(|()| -negative[0] as u64)
        };
        let high = least(value >> 32)? << 32;
        Ok(high | least((value - high).min(u32::MAX.into()))?)
    }

    /// Concatenates all ranks' `values` in rank order. Their lengths may differ. Collective.
    pub fn all_gather<V: Pod>(&self, values: &[V]) -> Result<Vec<V>> {
        let Some(connection) = &self.connection else {
            return host_memory::collect(values.iter().copied());
        };
        let begin = || connection.begin(Operation::AllGather, size_of::<V>(), &mut []);
        let mut lens = vec![0; self.size()];
        (begin()?.transport).gather(&[values.len()], &vec![1; self.size()], &mut lens);
        let total = lens.iter().copied().fold(0, usize::saturating_add);
        let mut all = host_memory::zeros(total).map_err(|error| self.fail(error))?;
        begin()?.transport.gather(values, &lens, &mut all);
        Ok(all)
    }
}
