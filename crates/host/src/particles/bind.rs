//! Which handle goes with which of a kernel's declared types.

use corpuscle_kernels::loops::{
    Add, Bins, Constant, Least, PairState, Read, Scatter, Table, Total, Update, Write, Zeroed,
};

use super::handles::Key;
use super::{Column, Global, Lookup, PairColumn};
use crate::Real;

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Reads,
    Changes,
    /// Adds to other particles too: `f64`s, or else `f32`s.
    Scatters {
        is_double: bool,
    },
    /// Changes a pair column.
    ByPair,
    /// Zeroed before the loop.
    Totals,
    Bins,
    Least,
}

mod sealed {
    pub trait Sealed<A> {
        fn list(self, to: &mut Vec<(super::Key, super::Use)>);
    }
}

/// Handles that fit a kernel's declared access `A`: a [`Column`], [`Global`], [`Lookup`] or
/// [`PairColumn`] of the same element, or a tuple of them in the same order.
#[diagnostic::on_unimplemented(
    message = "the kernel declares `{A}`, but is given `{Self}`",
    note = "each declared type takes a handle of the same element, in the same order"
)]
pub trait Bind<A>: sealed::Sealed<A> {}

pub(super) fn list<A>(handles: impl Bind<A>) -> Vec<(Key, Use)> {
    let mut all = Vec::new();
    handles.list(&mut all);
    all
}

macro_rules! bind {
    ($($handle:ident => $access:ident, $use:ident;)*) => {$(
        impl<V> Bind<$access<V>> for $handle<V> {}
        impl<V> sealed::Sealed<$access<V>> for $handle<V> {
            fn list(self, to: &mut Vec<(Key, Use)>) {
                to.push((self.0, Use::$use));
            }
        }
    )*};
}
bind! {
    Column => Read, Reads;
    Column => Write, Changes;
    Column => Update, Changes;
    Column => Add, Changes;
    Column => Zeroed, Changes;
    PairColumn => PairState, ByPair;
    Global => Constant, Reads;
    Global => Total, Totals;
    Lookup => Table, Reads;
}

impl<R: Real, const N: usize> Bind<Scatter<[R; N]>> for Column<[R; N]> {}
impl<R: Real, const N: usize> sealed::Sealed<Scatter<[R; N]>> for Column<[R; N]> {
    fn list(self, to: &mut Vec<(Key, Use)>) {
        to.push((
            self.0,
            Use::Scatters {
                is_double: size_of::<R>() == 8,
            },
        ));
    }
}

impl Bind<Bins> for Lookup<f64> {}
impl sealed::Sealed<Bins> for Lookup<f64> {
    fn list(self, to: &mut Vec<(Key, Use)>) {
        to.push((self.0, Use::Bins));
    }
}

impl Bind<Least> for Global<u64> {}
impl sealed::Sealed<Least> for Global<u64> {
    fn list(self, to: &mut Vec<(Key, Use)>) {
        to.push((self.0, Use::Least));
    }
}

macro_rules! bind_for_tuple {
    ($($access:ident $handle:ident $index:tt)*) => {
        impl<$($access, $handle: Bind<$access>),*> Bind<($($access,)*)> for ($($handle,)*) {}
        impl<$($access, $handle: Bind<$access>),*> sealed::Sealed<($($access,)*)> for ($($handle,)*) {
            fn list(self, _to: &mut Vec<(Key, Use)>) {
                $(self.$index.list(_to);)*
            }
        }
    };
}
corpuscle_kernels::for_each_tuple!(bind_for_tuple);
