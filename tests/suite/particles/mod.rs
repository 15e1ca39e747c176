pub mod central_loop;
pub mod links;
pub mod neighbor_loops;
pub mod pair_loops;
pub mod refusals;
pub mod sets;
pub mod twins;
pub mod views;
