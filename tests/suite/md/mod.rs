pub mod errors;
pub mod examples;
pub mod forces;
pub mod motion;
pub mod nist;
pub mod reference;
