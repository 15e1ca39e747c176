pub mod convert;
pub mod deposit;
pub mod gather;
pub mod power;
pub mod power_plans;
pub mod power_reference;
pub mod reference;
