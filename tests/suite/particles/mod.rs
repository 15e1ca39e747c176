pub mod pair_loops;
pub mod refusals;
pub mod sets;
pub mod twins;
pub mod views;
