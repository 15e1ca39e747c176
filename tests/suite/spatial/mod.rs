mod deforming_boxes;
mod groups;
pub mod nearest;
pub mod nearest_plans;
pub mod nearest_reference;
mod neighbor_batches;
pub mod neighbor_cases;
pub mod neighbor_plans;
pub mod neighbor_reference;
