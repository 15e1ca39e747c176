pub mod direct;
pub mod extremes;
pub mod mesh_gravity;
pub mod methods;
pub mod reference;
pub mod shapes;
pub mod tree;
pub mod tree_extremes;
