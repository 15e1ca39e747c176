//! Uploads `f64` numbers, as files have them, in the working precision.
//!
//! The device reads them from the host piece by piece, so it needs no room for the `f64` copy.
//!
//! ```
//! use corpuscle::Device;
//! use corpuscle::convert::{Converter, Recentering};
//!
//! let device = Device::auto()?;
//! let around = Recentering {
//!     center: [1e9, 0.0, 0.0],
//!     unit: 1.0,
//!     periods: [[0.0; 3]; 3],
//!     to_periods: [[0.0; 3]; 3],
//! };
//! let mut local = device.zeros::<[f32; 3]>(1)?;
//! let loss = Converter::new(&device)?.positions(&around, &[[1e9 + 0.5, 2.0, 0.0]], local.view_mut())?;
//! assert_eq!((local.to_vec()?, loss.rounding), (vec![[0.5, 2.0, 0.0]], 0.0));
//! # Ok::<(), corpuscle::Error>(())
//! ```

use std::fmt;

use corpuscle_kernels::Ptr;
pub use corpuscle_kernels::geometry::Recentering;
use corpuscle_kernels::geometry::{Conversion, Convert, Losses, Scaling};
pub use corpuscle_kernels::mesh::AxisMap;

use crate::primitives::reduce::Reducer;
use crate::{Buffer, Device, Real, Result, ViewMut};

/// What a conversion has lost, in the units of its results.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Loss {
    /// The largest change of a number by rounding.
    pub rounding: f64,
    /// The largest magnitude of a number.
    pub largest: f64,
    /// The index of the first result that is not finite.
    pub overflow: Option<usize>,
    /// How many particles spill over the edge of a mesh.
    pub outside: u64,
}

/// Converts host arrays into views of precision `T`.
pub struct Converter<T: Real> {
    of_values: Reducer<Convert<T, Scaling>>,
    of_positions: Reducer<Convert<T, Recentering>>,
    to_mesh: Reducer<Convert<T, [AxisMap; 3]>>,
    losses: Buffer<Losses>,
}

impl<T: Real> Converter<T> {
    /// The device memory that a converter holds.
    pub fn scratch_bytes(device: &Device) -> u64 {
        3 * Reducer::<Convert<T, Scaling>>::bytes(device) + size_of::<Losses>() as u64
    }

    /// A converter for arrays of any length.
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            of_values: Reducer::new(device)?,
            of_positions: Reducer::new(device)?,
            to_mesh: Reducer::new(device)?,
            losses: Buffer::scratch(device, 1)?,
        })
    }

    /// Stores the local coordinates of the positions `from`. Waits.
    pub fn positions(
        &mut self,
        recentering: &Recentering,
        from: &[[f64; 3]],
        to: ViewMut<'_, [T; 3]>,
    ) -> Result<Loss> {
        convert(
            &mut self.of_positions,
            &mut self.losses,
            *recentering,
            from,
            to,
        )
    }

    /// Stores the coordinates on a mesh of the positions `from`. Waits.
    pub fn positions_on_mesh(
        &mut self,
        axes: &[AxisMap; 3],
        from: &[[f64; 3]],
        to: ViewMut<'_, [T; 3]>,
    ) -> Result<Loss> {
        convert(&mut self.to_mesh, &mut self.losses, *axes, from, to)
    }

    /// Stores the values `from`, divided by `unit`. Waits.
    pub fn values(&mut self, unit: f64, from: &[f64], to: ViewMut<'_, T>) -> Result<Loss> {
        convert(
            &mut self.of_values,
            &mut self.losses,
            Scaling { unit },
            from,
            to,
        )
    }
}

fn convert<T: Real, C: Conversion<T>>(
    reducer: &mut Reducer<Convert<T, C>>,
    losses: &mut Buffer<Losses>,
    conversion: C,
    from: &[C::From],
    to: ViewMut<'_, C::To>,
) -> Result<Loss> {
    let device = &losses.device().clone();
    let to = to.view().checked("converted rows", device, from.len())?;
    losses.view_mut().write(&[Losses::NONE])?;
    let enqueue = |first: usize, piece: Ptr<C::From>| {
        let kernel = Convert {
            conversion,
            from: piece,
            to: to.part(first..first + piece.len()),
            first: first as u64,
            losses: losses.ptr(),
        };
        // SAFETY: the device can read the piece, and the view is checked and exclusive.
        unsafe { reducer.run(kernel) }
    };
    device.stage("convert", || device.stream_from_host(from, enqueue))?;
    let found = losses.to_vec()?[0];
    Ok(Loss {
        rounding: found.rounding,
        largest: found.largest,
        overflow: (found.first_overflow != u64::MAX).then_some(found.first_overflow as usize),
        outside: found.outside,
    })
}

impl<T: Real> fmt::Debug for Converter<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Converter(to {} on {})",
            T::NAME,
            self.losses.device()
        )
    }
}
