//! Tests of CSV, NumPy and HDF5 output.

mod csv;
mod map;
mod npy;
