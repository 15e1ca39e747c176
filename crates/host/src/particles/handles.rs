//! Handles to a set's columns, global values and tables. They are small, can be copied, and work only with their own set.

use std::fmt;
use std::marker::PhantomData;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub(super) set: u64,
    pub(super) index: usize,
}

macro_rules! handle {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        pub struct $name<V>(pub(super) Key, PhantomData<fn(V) -> V>);

        impl<V> $name<V> {
            pub(super) fn new(key: Key) -> Self {
                Self(key, PhantomData)
            }
        }

        impl<V> Clone for $name<V> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<V> Copy for $name<V> {}

        impl<V> PartialEq for $name<V> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<V> fmt::Debug for $name<V> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(formatter, "{}<{}>({})", stringify!($name), std::any::type_name::<V>(), self.0.index)
            }
        }
    };
}

handle! {
    /// A `V` for each particle.
    Column
}

handle! {
    /// One `V` for the whole set.
    Global
}

handle! {
    /// A table of `V`.
    Lookup
}

handle! {
    /// A `V` for each particle and each of its neighbors in one search.
    PairColumn
}

/// Cells, ghosts and lists that a set keeps up to date. Any number of pair loops can share them.
#[derive(Clone, Copy, Debug)]
pub struct NeighborSearch(pub(super) Key);

/// A list of links, each among `N` particles.
#[derive(Clone, Copy, Debug)]
pub struct Links<const N: usize>(pub(super) Key);
