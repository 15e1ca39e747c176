//! Views of several of a set's columns at once.

use bytemuck::Pod;

use super::handles::Key;
use super::{Column, Lookup, ParticleSet};
use crate::error::require;
use crate::{Real, Result, View, ViewMut};

/// A column that [`ParticleSet::views`] gives write access to: see [`Column::mutable`].
#[derive(Clone, Copy, Debug)]
pub struct Mutable<V>(Column<V>);

impl<V> Column<V> {
    /// Asks [`ParticleSet::views`] for a [`ViewMut`] of this column in place of a [`View`].
    pub fn mutable(self) -> Mutable<V> {
        Mutable(self)
    }
}

/// What [`ParticleSet::views`] takes: a [`Column`], a [`Mutable`] column, a table, or a tuple of
/// them.
pub trait Viewable<'a>: Copy + sealed::Sealed {
    /// A view for each handle.
    type Views;

    /// Lists each handle, and whether it is to be written.
    #[doc(hidden)]
    fn list(self, to: &mut Vec<(Key, bool)>);

    /// # Safety
    /// The handles are `set`'s, none that is written is listed twice, and nothing else uses the set
    /// during `'a`.
    #[doc(hidden)]
    unsafe fn views<T: Real>(self, set: &'a ParticleSet<T>) -> Self::Views;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! viewable {
    ($handle:ident => $view:ident, $writes:literal, $($key:tt)*) => {
        impl<V> sealed::Sealed for $handle<V> {}
        impl<'a, V: Pod> Viewable<'a> for $handle<V> {
            type Views = $view<'a, V>;

            fn list(self, to: &mut Vec<(Key, bool)>) {
                to.push((self$($key)*, $writes));
            }

            unsafe fn views<T: Real>(self, set: &'a ParticleSet<T>) -> Self::Views {
                // SAFETY: the caller's promise, and a handle's type is that of its storage.
                unsafe { $view::from_ptr(&set.device, set.ptr(self$($key)*.index)) }
            }
        }
    };
}
viewable!(Column => View, false, .0);
viewable!(Lookup => View, false, .0);
viewable!(Mutable => ViewMut, true, .0.0);

macro_rules! viewable_for_tuple {
    ($($part:ident $_unused:ident $index:tt)*) => {
        impl<$($part),*> sealed::Sealed for ($($part,)*) {}
        #[allow(unused, clippy::unused_unit, reason = "the empty tuple")]
        impl<'a, $($part: Viewable<'a>),*> Viewable<'a> for ($($part,)*) {
            type Views = ($($part::Views,)*);

            fn list(self, to: &mut Vec<(Key, bool)>) {
                $(self.$index.list(to);)*
            }

            unsafe fn views<T: Real>(self, set: &'a ParticleSet<T>) -> Self::Views {
                // SAFETY: the caller's promise.
                unsafe { ($(self.$index.views(set),)*) }
            }
        }
    };
}
corpuscle_kernels::for_each_tuple!(viewable_for_tuple);

impl<T: Real> ParticleSet<T> {
    /// Views of several columns at once, to hand to any job. Rows are in the set's present order,
    /// which the view of [`ids`](Self::ids) shows. A column that is written may be listed only
    /// once. Waits.
    ///
    /// ```
    /// use corpuscle::{Device, Domain, Gravity, ParticleSet};
    ///
    /// let device = Device::auto()?;
    /// let mut set = ParticleSet::<f32>::new(&device, Domain::open())?;
    /// let (mass, pull) = (set.add_column("mass")?, set.add_column::<[f32; 3]>("pull")?);
    /// set.add(&[[0.0, 0.0, 0.0], [2.0, 0.0, 0.0]])?;
    /// set.write(mass, &[4.0f32, 1.0])?;
    ///
    /// let mut gravity = Gravity::direct().plan(&device, set.len())?;
    /// let (positions, masses, pulls) = set.views((set.positions(), mass, pull.mutable()))?;
    /// gravity.run((positions, masses), pulls)?;
    /// assert!((set.to_vec(pull)?[1][0] + 1.0).abs() < 1e-5);
    /// # Ok::<(), corpuscle::Error>(())
    /// ```
    pub fn views<'a, H: Viewable<'a>>(&'a mut self, handles: H) -> Result<H::Views> {
        self.wait()?;
        self.views_in_order(handles)
    }

    /// For work on the set's stream, which need not wait until the loops have run.
    pub(crate) fn views_in_order<'a, H: Viewable<'a>>(
        &'a mut self,
        handles: H,
    ) -> Result<H::Views> {
        let mut listed = Vec::new();
        handles.list(&mut listed);
        let mut written = Vec::new();
        for &(key, writes) in &listed {
            let index = if writes {
                self.writable(key)?
            } else {
                self.index(key)?
            };
            let times = listed.iter().filter(|(other, _)| *other == key).count();
            let name = &self.data[index].name;
            require(
                !writes || times == 1,
                "a column to write",
                name,
                "listed only once",
            )?;
            written.extend(writes.then_some(index));
        }
        self.settle()?;
        if !written.is_empty() {
            // Ranks that disagreed on what is stale would exchange different columns.
            self.ranks.max(&mut [])?;
        }
        for index in written {
            self.data[index].version += 1;
        }
        // SAFETY: the handles are checked above, and the set is borrowed exclusively.
        Ok(unsafe { handles.views(self) })
    }
}
