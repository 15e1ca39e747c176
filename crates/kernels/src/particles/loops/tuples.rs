//! Implements a trait for tuples of every length that a kernel may use.

/// Calls the macro `$implement` once for each length from 0 to 16. For each element it passes two
/// names for type parameters, and the index.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $crate::for_each_tuple!($implement []
            A0 B0 0 A1 B1 1 A2 B2 2 A3 B3 3 A4 B4 4 A5 B5 5 A6 B6 6 A7 B7 7
            A8 B8 8 A9 B9 9 A10 B10 10 A11 B11 11 A12 B12 12 A13 B13 13 A14 B14 14 A15 B15 15
        );
    };
    ($implement:ident [$($done:tt)*]) => {
        $implement!($($done)*);
    };
    ($implement:ident [$($done:tt)*] $a:ident $b:ident $index:tt $($rest:tt)*) => {
        $implement!($($done)*);
        $crate::for_each_tuple!($implement [$($done)* $a $b $index] $($rest)*);
    };
}
