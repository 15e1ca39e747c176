#[cfg(feature = "cuda")]
pub mod borrowing;
pub mod devices;
pub mod embedding;
pub mod emulator;
