mod block_steps;
pub mod forces;
pub mod leapfrog;
