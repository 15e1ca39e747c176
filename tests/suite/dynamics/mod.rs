pub mod forces;
pub mod leapfrog;
